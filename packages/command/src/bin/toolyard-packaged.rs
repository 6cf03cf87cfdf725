//! The `toolyard` command of a package.

fn main() -> std::process::ExitCode {
    toolyard_command::use_precompiled();
    toolyard::cli::main()
}
