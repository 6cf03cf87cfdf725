//! `toolyard log`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{at_a_terminal, printed, save, state_file};
use crate::mcp::client::{Client, Generation};
use crate::support::{Ran, Yard, assert_has};

fn logged(yard: &Yard, flags: &[&str], field: &str) -> Vec<String> {
    let lines = printed(yard, &[&["log", "--json"], flags].concat());
    let field =
        |line: &str| line.parse::<Value>().unwrap()[field].as_str().unwrap_or("").to_owned();
    lines.lines().map(field).collect()
}

#[test]
#[ignore = "needs script(1), for a terminal"]
fn it_tells_each_sessions_story() {
    let yard = Yard::new();
    let mut client = Client::serve(&yard, Generation::Old, &[]);
    client.call("save_to_file", json!({ "path": "a.txt", "content": "1\n2\n" }));
    client.call("run_shell", json!({ "command": "npm test" }));
    client.close();
    printed(&yard, &["undo"]);
    let (sessions, changes) = (logged(&yard, &[], "session"), logged(&yard, &[], "change"));
    let story = at_a_terminal(&yard, "log", &[("NO_COLOR", "1")]);
    let (newer, older) = story.split_once("\n\n").unwrap();
    assert_has(newer, &[&format!("session {}", sessions[0]), &format!("undoes {}", changes[2])]);
    assert_has(older, &["  test  2 calls  +2 -0", "run_shell  npm test  error"]);
    assert_has(older, &[&format!("a.txt  +2 -0  undone by {}", changes[0])]);
    assert_has(&logged(&yard, &[], "reason")[1], &["npm"]);
    assert_has(
        &printed(&yard, &["log"]),
        &["  error      run_shell ", "\n    subject: npm test\n    reason: "],
    );
}

#[tokio::test]
async fn a_subject_is_short_and_holds_no_secret() {
    let yard = Yard::new();
    let secret = toolyard::Secret::new("s3cr3t-value", "example.com");
    let host =
        yard.builder().bundled().grant("research", toolyard::Grant::Secret("key".into(), secret));
    let host = host.build().await.unwrap();
    let long = format!("{}s3cr3t-value and more", "é".repeat(195));
    let subjects = [
        ("https://me:pw@example.com/a?key=k#top", "https://example.com/a"),
        (
            "GH_TOKEN=abc x --password abc -H 'Authorization: Bearer abc",
            "GH_TOKEN=[removed] x --password [removed] -H 'Authorization: Bearer [removed]",
        ),
        (&long, ""),
    ];
    for (pattern, expected) in subjects {
        host.call("search_files", json!({ "pattern": pattern })).await.unwrap();
        let subject = host.log(1).await.unwrap().remove(0).subject.unwrap();
        assert!(subject.chars().count() <= 200 && !subject.contains("s3c"), "{subject}");
        assert!(expected.is_empty() || subject == expected, "{subject}");
    }

    yard.write("../home/config/toolyard.toml", "log_subjects = false");
    yard.run(&["call", "search_files", "pattern=(unclosed"]);
    assert_eq!(logged(&yard, &["-n1"], "outcome"), ["error"]);
    assert!(!printed(&yard, &["log", "--json"]).contains("unclosed"));
}

#[test]
fn a_command_that_exits_with_an_error_has_a_reason() {
    let yard = Yard::new();
    for command in ["command=echo fine", "command=echo first; echo broken >&2; exit 3"] {
        printed(&yard, &["call", "run_shell", command]);
    }
    assert_eq!(logged(&yard, &[], "reason"), ["exit status 3: broken", ""]);
}

#[test]
fn it_is_filtered_and_followed() {
    let yard = Yard::new();
    let first = save(&yard, "src/a", "a");
    let between = jiff::Timestamp::now().to_string();
    save(&yard, "srcs", "b");
    let session = logged(&yard, &[], "session").remove(1);
    assert_eq!(logged(&yard, &["--", "./src"], "subject"), ["src/a"]);
    assert_eq!(logged(&yard, &["--session", &session[..7]], "subject"), ["src/a"]);
    assert_eq!(logged(&yard, &["--session"], "subject"), ["srcs"]);
    assert_eq!(logged(&yard, &["--since", &between], "subject"), ["srcs"]);
    assert!(printed(&yard, &["log", "--changes", "--", "src"]).starts_with(&first));
    assert_has(&printed(&yard, &["log", &first[..7]]), &[&first, "+++ b/src/a"]);

    let mut command = yard.command();
    let mut follower =
        command.args(["log", "--follow", "--json", "-n1"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_has(&lines.next().unwrap(), &["srcs"]);
    save(&yard, "third", "c");
    fs::rename(state_file(&yard, "audit.jsonl"), state_file(&yard, "audit.1.jsonl")).unwrap();
    save(&yard, "fourth", "d");
    let followed = [lines.next().unwrap(), lines.next().unwrap()];
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert!(followed[0].contains("third") && followed[1].contains("fourth"), "{followed:?}");
}

#[test]
fn a_name_cannot_forge_a_line() {
    let yard = Yard::new();
    save(&yard, "a\n2026-01-01 forged\x1b[A", "a");
    for args in [&["log"][..], &["log", "--changes"]] {
        let shown = printed(&yard, args);
        assert!(
            shown.contains("forged") && !shown.contains("\n2026-01-01") && !shown.contains('\x1b'),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn damage_at_any_byte_costs_only_its_line() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    for tool in ["first", "second", "third"] {
        host.call(tool, json!({})).await.unwrap_err();
    }
    let file = state_file(&yard, "audit.jsonl");
    let whole = fs::read(&file).unwrap();
    let ends: Vec<_> = (0..whole.len()).filter(|at| whole[*at] == b'\n').collect();
    for at in ends[0] + 1..=ends[1] {
        let mut damaged = whole.clone();
        damaged[at] ^= 3;
        fs::write(&file, damaged).unwrap();
        let tools: Vec<_> =
            host.log(9).await.unwrap().into_iter().map(|entry| entry.tool).collect();
        let expected: &[_] =
            if at == ends[1] { &["third", "second", "first"] } else { &["third", "first"] };
        assert_eq!(tools, expected, "byte {at}");
    }
    fs::write(&file, String::from_utf8(whole).unwrap().replace("second", "fecund")).unwrap();
    assert_has(&yard.run(&["log"]).stderr, &["a damaged line of", "audit.jsonl"]);
}

#[test]
fn a_subfolder_names_the_workspace_that_has_a_record() {
    let yard = Yard::new();
    save(&yard, "src/a", "a");
    // Twice, since some leave state of their own behind.
    for command in ["log", "diff", "undo", "rewind --last 1", "checkpoint x", "log abc"].repeat(2) {
        let mut run = yard.command();
        let ran =
            Ran::from(run.args(command.split(' ')).current_dir(yard.path("src")).output().unwrap());
        assert_has(&ran.stderr, &[&format!("`--workspace {}`", yard.workspace.display())]);
    }
}

#[test]
fn a_workspace_with_its_own_record_names_no_other() {
    let yard = Yard::new();
    save(&yard, "src/a", "a");
    printed(&yard, &["call", "read_file", "path=a", "--workspace=src"]);
    assert_eq!(yard.run(&["log", "--workspace=src"]).stderr, "");
}

#[test]
fn a_path_finds_the_move_of_its_folder() {
    let yard = Yard::new();
    yard.write("d/a", "a");
    printed(&yard, &["call", "run_shell", "command=mv d e"]);
    for (path, count) in [("d/a", 1), ("e/a", 1), ("d", 1), ("ea", 0)] {
        assert_eq!(logged(&yard, &["--", path], "subject"), ["mv d e"].repeat(count), "{path}");
        assert_eq!(printed(&yard, &["log", "--changes", "--", path]).lines().count(), count);
    }
    assert_has(&yard.run(&["log", "e/a"]).stderr, &["`toolyard log -- e/a`"]);
    let none = yard.run(&["log", "-n0"]);
    assert_eq!((none.code, none.stdout + &none.stderr), (Some(0), String::new()));
}

#[test]
fn a_profile_lists_only_its_own_calls() {
    let yard = Yard::new();
    yard.write("../home/config/toolyard.toml", "[profiles.b]\n[profiles.bb]\n");
    for flag in ["--profile=b", "--profile=bb", "--json"] {
        yard.run(&["call", "missing", flag]);
    }
    assert_eq!(logged(&yard, &["--profile=b"], "scope"), ["b"]);
    assert_eq!(logged(&yard, &[], "scope"), ["host", "bb", "b"]);
}

#[test]
fn code_is_a_subject() {
    let yard = Yard::new();
    printed(&yard, &["call", "run_python", "code=print(1)", "--preliminary"]);
    assert_eq!(logged(&yard, &[], "subject"), ["print(1)"]);
}
