//! What every run does, seen from a shell script that stands in for the CLI.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::Desk;
use crate::support::{Ran, assert_has, eventually};

const LOGIN: &str = "../user/.codex/auth.json";
const COPY: &str = "$CODEX_HOME/auth.json";

/// Unconfined, so that these run where there is no Landlock.
const CODEX: [&str; 4] = ["codex", "--mode", "mcp_only", "--unconfined"];

fn stand_in(desk: &Desk, script: &str) {
    desk.stand_in("codex", &format!("PATH=/usr/bin:/bin\n{script}"));
}

fn run(desk: &Desk, script: &str) -> Ran {
    stand_in(desk, script);
    desk.run(&CODEX)
}

/// Returns once the script has run. The stand-in then waits for its input to close.
fn start(desk: &Desk, script: &str) -> Child {
    stand_in(desk, &format!("{script}\necho ready\nread line"));
    let mut command = desk.agent(&CODEX);
    // In a group of its own, it is not in the foreground of the terminal that the tests run at.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    child
}

fn private_homes(desk: &Desk) -> usize {
    let entries = fs::read_dir(desk.home.join("state/agents")).unwrap();
    entries.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
}

#[test]
fn arguments_streams_and_exit_status_pass_through() {
    let desk = Desk::new();
    stand_in(&desk, r#"for last; do :; done; echo "$last $(cat)"; echo problem >&2; exit 7"#);
    let mut command = desk.agent(&CODEX);
    command.args(["--", "exec", "it's $HOME; `x`"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed").unwrap();

    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.code, &*ran.stdout), (Some(7), "it's $HOME; `x` typed\n"));
    assert_has(&ran.stderr, &["problem"]);
}

#[test]
fn signals_reach_the_cli_and_the_home_is_still_removed() {
    let desk = Desk::new();
    for (signal, script, code) in
        [(Signal::INT, "trap 'exit 9' INT", 9), (Signal::TERM, "", 143), (Signal::HUP, "", 129)]
    {
        let mut child = start(&desk, script);
        let _input = child.stdin.take();
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_eq!(private_homes(&desk), 0);
    }
}

#[test]
fn the_next_run_removes_an_abandoned_home_but_not_a_live_one() {
    let desk = Desk::new();
    let mut live = start(&desk, "");
    let mut killed = start(&desk, "");
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_eq!(private_homes(&desk), 2);
    run(&desk, "");
    assert_eq!(private_homes(&desk), 1);
    live.wait().unwrap();
}

#[test]
fn it_gets_its_own_login_and_nothing_else_of_the_users() {
    let desk = Desk::new();
    desk.write(LOGIN, r#"{"token": "own-login"}"#);
    desk.write("../user/.codex/config.toml", "# own-config");
    desk.write("../user/.claude/.credentials.json", "other-login");
    stand_in(&desk, "env; grep -r '' $HOME; echo changed > $CODEX_HOME/config.toml");
    let mut command = desk.agent(&CODEX);
    command.envs([
        ("OPENAI_API_KEY", "own-key"),
        ("NOTES_TOKEN", "other-key"),
        ("EXTRA", "asked-for"),
    ]);

    let seen = Ran::from(command.args(["--env", "EXTRA"]).output().unwrap()).stdout;
    assert_has(&seen, &["own-login", "own-key", "asked-for"]);
    for text in ["own-config", "other-login", "other-key"] {
        assert!(!seen.contains(text), "{seen}");
    }
    assert_eq!(desk.read("../user/.codex/config.toml"), "# own-config");
}

#[test]
fn the_token_is_in_no_argument_or_variable() {
    let desk = Desk::new();
    for (cli, program) in [
        ("claude", "claude"),
        ("codex", "codex"),
        ("pi", "pi"),
        ("cursor", "cursor-agent"),
        ("muse", "muse"),
    ] {
        let token = r#"/usr/bin/env PATH=/usr/bin:/bin grep -rhoE 'Bearer [^"]+' "$HOME""#;
        desk.stand_in(program, &format!("{token}\necho \"$@\"\n/usr/bin/env"));
        let ran = desk.run(&[cli, "--preliminary", "--unconfined"]);
        let (header, rest) = ran.stdout.split_once('\n').unwrap();
        let token = header.strip_prefix("Bearer ").unwrap();
        assert!(
            token.len() >= 32 && !rest.contains(token) && !ran.stderr.contains(token),
            "{ran:?}"
        );
    }
}

#[tokio::test]
async fn a_refreshed_login_is_saved_while_the_run_goes_on() {
    let desk = Desk::new();
    let real = desk.write("../dotfiles/auth.json", r#"{"token": "old"}"#);
    fs::create_dir(desk.path("../user/.codex")).unwrap();
    std::os::unix::fs::symlink(&real, desk.path(LOGIN)).unwrap();

    let mut child = start(&desk, &format!(r#"echo '{{"token": "new"}}' > {COPY}"#));
    eventually("the login is saved", async || desk.read(LOGIN).contains("new")).await;
    child.wait().unwrap();
    assert!(desk.path(LOGIN).is_symlink());
    assert_eq!(fs::metadata(real).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn only_a_whole_new_login_replaces_the_users() {
    let desk = Desk::new();
    let other = desk.write("../other/auth.json", r#"{"token": "another"}"#);
    desk.write(LOGIN, r#"{"token": "old"}"#);
    for damage in [
        format!(r#"echo '{{"token": "ha' > {COPY}"#),
        format!("rm {COPY}"),
        format!("ln -sf {} {COPY}", other.display()),
        format!("rm -r $CODEX_HOME; ln -s {} $CODEX_HOME", desk.absolute("../other")),
    ] {
        assert_eq!(run(&desk, &damage).code, Some(0));
        assert_eq!(desk.read(LOGIN), r#"{"token": "old"}"#, "{damage}");
    }
    run(&desk, &format!(r#"printf '{{"token": "new"}}' > {COPY}"#));
    assert_eq!(desk.read(LOGIN), r#"{"token": "new"}"#);
}

#[test]
fn a_login_that_changed_meanwhile_is_kept() {
    let desk = Desk::new();
    let original = desk.write(LOGIN, r#"{"token": "old"}"#);
    let elsewhere = format!(r#"printf '{{"token": "elsewhere"}}' > {}"#, original.display());
    let ran = run(&desk, &format!(r#"{elsewhere}; echo '{{"token": "here"}}' > {COPY}"#));
    assert_eq!(desk.read(LOGIN), r#"{"token": "elsewhere"}"#);
    assert_has(&ran.stderr, &["changed during the run"]);
}

#[test]
#[ignore = "needs Landlock"]
fn confinement_leaves_it_the_workspace_to_read_and_its_home_to_write() {
    let desk = Desk::new();
    desk.write("../user/.claude/.credentials.json", "other-login");
    let script = "cat inside.txt ../other/outside.txt ../user/.claude/.credentials.json
                  touch new; rm .env; mv .env.example moved; true > inside.txt
                  echo home-text > ~/file; cat ~/file";
    stand_in(&desk, script);
    assert_eq!(desk.run(&CODEX[..3]).stdout, "inside-texthome-text\n");
    assert_eq!(fs::read_dir(&desk.workspace).unwrap().count(), 3);
    assert!(desk.path(".env.example").exists() && desk.read("inside.txt") == "inside-text");

    let widened = desk.run(&[&CODEX[..3], &["--allow-read", "../other"]].concat());
    assert_eq!(widened.stdout, "inside-textoutside-texthome-text\n");

    desk.write("src/a.txt", "own-folder");
    desk.configure("profiles.narrow.dir = 'src'");
    stand_in(&desk, "cat a.txt ../inside.txt");
    assert_eq!(desk.run(&["codex", "--profile", "narrow"]).stdout, "own-folder");
}

#[test]
#[ignore = "needs python3"]
fn a_call_that_outlasts_the_cli_is_awaited_until_the_limit() {
    let desk = Desk::new();
    let client = crate::support::repo().join("tests/agents/leave_early.py");
    let leave_during = |command: &str, max_silence: &str| {
        desk.stand_in(
            "pi",
            &format!("PATH=/usr/bin:/bin exec python3 {} '{command}'", client.display()),
        );
        desk.run(&["pi", "--unconfined", "--max-silence", max_silence]).stderr
    };

    assert_has(&leave_during("sleep 4; echo late > late.txt", "5m"), &["waiting for the calls"]);
    assert_eq!(desk.read("late.txt"), "late\n");
    assert_has(
        &leave_during("echo x > never.txt; sleep 25", "1s"),
        &["gave up on a call after 1s"],
    );
    assert!(!desk.path("never.txt").exists());
}
