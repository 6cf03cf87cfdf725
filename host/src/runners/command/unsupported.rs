//! Where there is no confinement, the tools say so.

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
