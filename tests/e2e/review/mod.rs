//! What a person does with an agent's work: approve it, read about it, and take it back.

mod approvals;
mod log;
mod rewind;
mod status;
mod upkeep;

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Ran, Yard};

/// What a command that must succeed prints.
#[track_caller]
fn printed(yard: &Yard, args: &[&str]) -> String {
    let ran = yard.run(args);
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout
}

/// Saves a file in a session of its own, and gives the change's id.
#[track_caller]
fn save(yard: &Yard, path: &str, content: &str) -> String {
    let (path, content) = (format!("path={path}"), format!("content={content}"));
    let answer = printed(yard, &["call", "save_to_file", &path, &content]);
    answer.split_once("Change ").unwrap().1[..10].to_owned()
}

fn state_file(yard: &Yard, name: &str) -> PathBuf {
    let mut folders = yard.home.join("state/workspaces").read_dir().unwrap();
    folders.next().unwrap().unwrap().path().join(name)
}

/// What takes the status line off the screen.
const ERASE: &str = "\r\x1b[2K";

/// Runs `toolyard ARGS` at a pseudo-terminal.
fn in_a_terminal(yard: &Yard, args: &str) -> Command {
    let mut script = Command::new("script");
    script.args(["-qec", &format!("\"$TOOLYARD\" {args}"), "/dev/null"]);
    script.env("TOOLYARD", env!("CARGO_BIN_EXE_toolyard")).env("TOOLYARD_HOME", &yard.home);
    script.env("TERM", "xterm").env("PAGER", "cat").env_remove("NO_COLOR");
    script.current_dir(&yard.workspace);
    script
}

/// What that terminal is sent, after any status line.
fn at_a_terminal(yard: &Yard, args: &str, env: &[(&str, &str)]) -> String {
    let ran = Ran::from(in_a_terminal(yard, args).envs(env.iter().copied()).output().unwrap());
    ran.stdout.rsplit(ERASE).next().unwrap().replace("\r\n", "\n")
}
