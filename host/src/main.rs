//! The `toolyard` command.

fn main() -> std::process::ExitCode {
    toolyard::cli::main()
}
