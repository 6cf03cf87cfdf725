//! What a person does with an agent's work: approve it, read about it, and take it back.

mod approvals;
mod log;
mod rewind;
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

/// What a terminal is sent by `toolyard ARGS`.
fn at_a_terminal(yard: &Yard, args: &str, env: &[(&str, &str)]) -> String {
    let mut script = Command::new("script");
    script.args(["-qec", &format!("\"$TOOLYARD\" {args}"), "/dev/null"]);
    script.env("TOOLYARD", env!("CARGO_BIN_EXE_toolyard")).env("TOOLYARD_HOME", &yard.home);
    script
        .env("TERM", "xterm")
        .env("PAGER", "cat")
        .env_remove("NO_COLOR")
        .envs(env.iter().copied());
    Ran::from(script.current_dir(&yard.workspace).output().unwrap()).stdout.replace("\r\n", "\n")
}
