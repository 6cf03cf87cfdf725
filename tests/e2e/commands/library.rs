//! Commands in the library, approvals, and the flags that turn commands on.

use std::sync::{Arc, Mutex};

use serde_json::json;
use toolyard::{Approval, ApprovalRequest, Approver, Decision, Exec, Outcome};

use super::{Agent, Site, assert_lacks};
use crate::support::{Yard, assert_has};

/// Declines, and keeps the diff of each request.
#[derive(Clone, Default)]
struct Decliner(Arc<Mutex<Vec<Option<String>>>>);

impl Approver for Decliner {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        self.0.lock().unwrap().push(request.change().map(|change| change.diff()));
        Decision::Declined
    }
}

#[tokio::test]
#[ignore = "needs user namespaces or Landlock"]
async fn a_change_is_approved_after_its_command_and_a_network_before() {
    let (yard, decliner) = (Yard::new(), Decliner::default());
    let mut connected = Exec::default();
    connected.net.push("example.com".into());
    for (exec, has_run) in [(Exec::default(), true), (connected, false)] {
        let builder =
            yard.builder().exec(exec).approve(Approval::Writes).approver(decliner.clone());
        let host = builder.build().await.unwrap();
        let answer =
            host.scope().call("run_command", json!({ "command": "echo new | tee a" })).await;
        let text = answer.unwrap().text();
        assert_has(&text, &["declined"]);
        assert_eq!(text.starts_with("new\n[exit status 0]"), has_run, "{text}");
    }
    let asked = decliner.0.lock().unwrap();
    assert!(matches!(&asked[..], [Some(diff), None] if diff.contains("+new")), "{asked:?}");
    assert!(!yard.path("a").exists());
}

#[tokio::test]
#[ignore = "needs user namespaces or Landlock"]
async fn only_its_own_scope_waits_for_a_command() {
    let yard = Yard::new();
    let host = yard.builder().exec(Exec::default()).build().await.unwrap();
    let started =
        host.scope().call("run_command", json!({ "command": "sleep 600", "wait": 0 })).await;
    let stop = json!({ "id": started.unwrap().text().trim_end_matches(']').rsplit(' ').next(), "stop": true });
    let other = host.scope().child().build().unwrap();
    assert!(other.call("wait_command", stop.clone()).await.unwrap().is_error());
    assert!(!host.scope().call("wait_command", stop).await.unwrap().is_error());
    assert!(
        host.scope()
            .child()
            .read_only()
            .build()
            .unwrap()
            .call("run_command", json!({}))
            .await
            .is_err()
    );
}

#[test]
fn where_no_confinement_holds_nothing_runs() {
    let site = Site::new("neither");
    assert_has(&site.serve(&[]).run("touch a"), &["ERROR: Commands cannot be confined"]);
    assert!(!site.has("a"));
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn without_user_namespaces_it_falls_back_to_landlock() {
    let site = Site::new("");
    let mut command = site.program("bwrap");
    command.args([
        "--dev-bind",
        "/",
        "/",
        "--die-with-parent",
        "--unshare-user",
        "--disable-userns",
        "--uid",
        "1000",
    ]);
    command
        .args([env!("CARGO_BIN_EXE_toolyard"), "serve", "--exec"])
        .env_remove("TOOLYARD_CONFINEMENT");
    assert_has(
        &Agent::start(&mut command).ok("echo 1 > a; echo $TMPDIR"),
        &["cache/commands", "a (created)"],
    );
}

#[test]
fn commands_are_off_until_asked_for() {
    let yard = Yard::new();
    assert_lacks(&yard.run(&["tools"]).stdout, "run_command");
    assert_has(&yard.run(&["tools", "--exec"]).stdout, &["run_command", "wait_command"]);
    assert_has(&yard.run(&["connect", "cursor", "--exec"]).stdout, &["\"--exec\""]);
    assert_has(&yard.run(&["tools", "--grant", "exec:net=example.com"]).stderr, &["add `--exec`"]);
    let ran = yard.run(&["call", "run_shell", "command=git status"]);
    assert_has(&(ran.stdout + &ran.stderr), &["With `--exec`"]);
    yard.write("../home/config/toolyard.toml", "[exec]");
    assert_has(&yard.run(&["tools"]).stdout, &["run_command"]);
    yard.write("../home/config/toolyard.toml", "[exec]\ncaches = ['../out']");
    assert_has(&yard.run(&["tools"]).stderr, &["toolyard.toml:2", "no cache folder"]);
}

#[tokio::test]
#[ignore = "needs user namespaces or Landlock"]
async fn a_commands_time_out_and_refusal_have_their_outcomes() {
    let (yard, mut exec) = (Yard::new(), Exec::default());
    (exec.allow, exec.timeout) = (Some(vec!["sleep".into()]), std::time::Duration::from_secs(1));
    let host = yard.builder().exec(exec).build().await.unwrap();
    for (command, outcome) in [("sleep 600", Outcome::TimedOut), ("true", Outcome::Refused)] {
        let answer = host.call("run_command", json!({ "command": command })).await.unwrap();
        assert_eq!(answer.outcome(), outcome, "{}", answer.text());
    }
}
