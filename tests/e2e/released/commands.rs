//! Commands, flags, positional arguments and their values.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{printed, recorded};
use crate::support::Yard;

#[derive(Deserialize)]
struct RecordedCommand {
    usage: String,
    accepts: Vec<String>,
}

fn commands() -> BTreeMap<String, RecordedCommand> {
    recorded("commands.json")
}

/// The flags that a usage line demands, and `VALUE` for each value that it demands.
fn required(usage: &str) -> Vec<&str> {
    let words = usage.split(" [-- ").next().unwrap().split(' ');
    let words = words.filter(|word| word.starts_with(['-', '<']));
    words.map(|word| if word.starts_with('<') { "VALUE" } else { word }).collect()
}

#[test]
fn every_command_line_is_still_accepted() {
    let yard = Yard::new();
    // What stands before `--help` is parsed, and nothing is run.
    let is_accepted = |line: &str| {
        let words = line.split_whitespace().take_while(|word| *word != "--");
        yard.command().args(words).arg("--help").output().unwrap().status.success()
    };
    for wrong in ["absent", "log --absent", "log -n many", "log -n", "connect absent", "undo a b"] {
        assert!(!is_accepted(wrong), "`--help` hides the mistake in `{wrong}`");
    }
    let mut lines = Vec::new();
    for (name, command) in commands() {
        lines.extend(command.accepts.iter().map(|rest| format!("{name} {rest}")));
    }
    lines.retain(|line| !is_accepted(line));
    assert_eq!(lines, [""; 0], "these are refused now");
}

#[test]
fn no_command_demands_more_than_it_did() {
    let yard = Yard::new();
    for (name, RecordedCommand { usage: old, .. }) in commands() {
        let help = printed(&yard, &Vec::from_iter(name.split_whitespace().chain(["-h"])));
        let new = help.lines().find(|line| line.starts_with("Usage: ")).unwrap();
        let mut given = required(&old);
        for word in required(new) {
            let at = given.iter().position(|it| *it == word);
            given.remove(at.unwrap_or_else(|| panic!("`{old}` has become `{new}`")));
        }
        assert!(!old.contains("[-- <") || new.contains("[-- <"), "`{old}` has become `{new}`");
    }
}
