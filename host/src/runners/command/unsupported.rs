//! Where there is no confinement, the tools say so.

use std::path::Path;

use toolyard_files::Transaction;

use super::CommandSetup;
use crate::tool::{Run, RunOutput};

const WHY: &str = "Commands cannot be confined on this machine, so none is run. \
    They need Linux on x86-64 or Arm64; on Windows, WSL2 will do.";

pub(super) use self::NoCommands as CommandJobs;

pub(crate) struct NoCommands;

impl NoCommands {
    pub fn new(_: CommandSetup) -> Self {
        Self
    }

    pub async fn run_command(&self, _: Run, _: Transaction) -> Result<RunOutput, String> {
        Err(WHY.into())
    }

    pub async fn wait_command(&self, _: Run, _: Transaction) -> Result<RunOutput, String> {
        Err(WHY.into())
    }
}

pub(crate) fn confinement_here(_: &Path) -> Result<&'static str, String> {
    Err(WHY.into())
}

pub(crate) fn empty_idle_slots(_: &Path) -> std::io::Result<()> {
    Ok(())
}
