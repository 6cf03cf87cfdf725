//! `toolyard agent`.
//!
//! No test may reach a coding CLI or a login that is on the machine. Every command therefore starts
//! from `Desk::command`, with an emptied environment, a scratch home and a `PATH` of its own.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod claude;
#[cfg(target_os = "linux")]
mod codex;
#[cfg(target_os = "linux")]
mod offline;
#[cfg(target_os = "linux")]
mod pi;
#[cfg(target_os = "linux")]
mod plain;
mod run;
mod settings;

use std::ffi::OsStr;
use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Ran, Yard};

/// A workspace, with a user's home folder and another project beside it.
struct Desk(Yard);

impl Desk {
    fn new() -> Self {
        let yard = Yard::new();
        yard.write("inside.txt", "inside-text");
        yard.write(".env", "KEY=hidden-text");
        yard.write(".env.example", "KEY=example-text");
        yard.write("../other/outside.txt", "outside-text");
        yard.write("../user/.profile", "");
        Self(yard)
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).env_clear().env("TOOLYARD_HOME", &self.home);
        command.env("HOME", self.path("../user")).env("PATH", self.path("../bin"));
        command
    }

    fn agent(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_toolyard"));
        command.arg("agent").args(args);
        command
    }

    fn run(&self, args: &[&str]) -> Ran {
        self.agent(args).output().unwrap().into()
    }

    /// Puts a shell script on `PATH` under a CLI's name.
    fn stand_in(&self, name: &str, script: &str) {
        let file = self.write(format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn configure(&self, config: &str) {
        self.write("../home/config/toolyard.toml", config);
    }

    fn absolute(&self, path: &str) -> String {
        self.path(path).display().to_string()
    }
}

impl Deref for Desk {
    type Target = Yard;

    fn deref(&self) -> &Yard {
        &self.0
    }
}
