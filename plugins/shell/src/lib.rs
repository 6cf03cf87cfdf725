//! The `run_shell` tool: bashkit's interpreter, on the files that the host lets the call see.

mod allowlist;
mod commands;
mod disk;
mod escape;
mod expected;
mod files;
mod programs;
mod script;
mod shell;
mod transcript;
mod windows;

use self::toolyard::coding::{modes, names};

toolyard_sdk::plugin!("coding.wit", Shell);

struct Shell;

impl exports::toolyard::coding::coding::Guest for Shell {
    fn run_shell(command: String) -> Result<String, String> {
        shell::run(&command, toolyard_sdk::output_limit().unwrap_or(64 << 10))
    }
}
