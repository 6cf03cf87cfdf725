//! Approvals through the library. The MCP tests cover asking a client.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolyard::{Approval, ApprovalRequest, Approver, Decision, Effect, Host, Limits};

use super::native::named;
use super::{fails, ok, probe};
use crate::support::{Yard, assert_has};

/// Keeps every request, and answers each in one way.
#[derive(Clone)]
struct Scripted(Decision, Arc<Mutex<Vec<ApprovalRequest>>>);

impl Scripted {
    fn new(decision: Decision) -> Self {
        Self(decision, Arc::default())
    }

    fn take(&self) -> Vec<ApprovalRequest> {
        std::mem::take(&mut self.1.lock().unwrap())
    }
}

impl Approver for Scripted {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        self.1.lock().unwrap().push(request.clone());
        self.0
    }
}

fn save(text: &str) -> serde_json::Value {
    json!({ "path": "a.txt", "content": text })
}

on_both_runtimes!(the_diff_that_is_shown_is_the_one_that_is_committed);
async fn the_diff_that_is_shown_is_the_one_that_is_committed() {
    let yard = Yard::new();
    yard.write("a.txt", "old\n");
    let approver = Scripted::new(Decision::Approved);
    let host = yard
        .builder()
        .bundled()
        .approve(Approval::Writes)
        .approver(approver.clone())
        .build()
        .await
        .unwrap();
    let answer = host.call("save_to_file", save("new\n")).await.unwrap();
    let [request] = &approver.take()[..] else { panic!("there should be one request") };
    assert_has(&request.to_string(), &["`save_to_file`", "a.txt (modified)", "-old\n+new\n"]);
    assert_eq!(request.change().unwrap().diff(), answer.change().diff());
    assert_eq!(yard.read("a.txt"), "new\n");

    ok(host.call("save_to_file", save("dry\n")).dry_run()).await;
    assert!(approver.take().is_empty());
    assert_eq!(yard.read("a.txt"), "new\n");
}

on_both_runtimes!(a_call_that_is_declined_unanswered_or_has_nobody_to_ask_changes_nothing);
async fn a_call_that_is_declined_unanswered_or_has_nobody_to_ask_changes_nothing() {
    struct Silent;
    impl Approver for Silent {
        async fn approve(&self, _: &ApprovalRequest) -> Decision {
            std::future::pending().await
        }
    }

    let yard = Yard::new();
    let mut limits = Limits::default();
    limits.approval = Duration::from_millis(20);
    let host =
        yard.builder().bundled().limits(limits).approve(Approval::Writes).build().await.unwrap();
    let call = || host.call("save_to_file", save("new"));
    fails(call().approver(Scripted::new(Decision::Declined)), &["declined"]).await;
    fails(call().approver(Silent), &["expired after 20ms"]).await;
    fails(call(), &["nobody can be asked"]).await;
    assert!(!yard.path("a.txt").exists());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn each_level_asks_for_its_calls_and_a_deletion_is_destructive_whatever_the_label() {
    let yard = Yard::new();
    let host = probe(&yard).build().await.unwrap();
    host.register(named("reader").effect(Effect::Read)).unwrap();
    host.register(named("writer")).unwrap();
    host.register(named("destroyer").effect(Effect::Destructive)).unwrap();
    let levels: [(_, &[_]); 4] = [
        (Approval::Never, &[]),
        (Approval::Destructive, &["remove", "destroyer"]),
        (Approval::Writes, &["write", "remove", "writer", "destroyer"]),
        (Approval::Always, &["write", "read", "count", "remove", "reader", "writer", "destroyer"]),
    ];
    for (level, expected) in levels {
        let approver = Scripted::new(Decision::Approved);
        let scope = host.scope().child().approve(level).approver(approver.clone()).build().unwrap();
        ok(scope.call("write", json!({ "path": "a", "text": "a" }))).await;
        ok(scope.call("read", json!({ "path": "a" }))).await;
        ok(scope.call("count", json!({}))).await;
        ok(scope.call("remove", json!({ "path": "a" }))).await;
        for native in ["reader", "writer", "destroyer"] {
            ok(scope.call(native, json!({}))).await;
        }
        let requests = approver.take();
        assert_eq!(requests.iter().map(ApprovalRequest::tool).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn a_native_tool_is_approved_before_it_runs() {
    let yard = Yard::new();
    let approver = Scripted::new(Decision::Declined);
    let host =
        yard.builder().approve(Approval::Writes).approver(approver.clone()).build().await.unwrap();
    let file = yard.path("ran");
    let touch = move |_: super::native::Nothing| tokio::fs::write(file.clone(), "");
    host.register(toolyard::NativeTool::new("touch", "Makes a file.", touch)).unwrap();
    fails(host.call("touch", json!({})), &["declined"]).await;
    assert!(approver.take()[0].change().is_none() && !yard.path("ran").exists());
}

#[tokio::test]
async fn a_child_cannot_approve_what_its_parent_wants_to_see() {
    let yard = Yard::new();
    let builder = yard.builder().bundled().approve(Approval::Writes);
    let host = builder.approver(Scripted::new(Decision::Declined)).build().await.unwrap();
    let lenient = Scripted::new(Decision::Approved);
    let child =
        host.scope().child().approve(Approval::Never).approver(lenient.clone()).build().unwrap();
    fails(child.call("save_to_file", save("new")).approver(lenient.clone()), &["declined"]).await;
    assert!(lenient.take().is_empty());
}

on_both_runtimes!(no_lock_is_held_while_asking_and_an_approved_call_does_not_run_again);
async fn no_lock_is_held_while_asking_and_an_approved_call_does_not_run_again() {
    /// Edits the same file through toolyard before it approves.
    struct Meddler(Host);
    impl Approver for Meddler {
        async fn approve(&self, _: &ApprovalRequest) -> Decision {
            ok(self.0.call("save_to_file", save("old, and more\n"))).await;
            Decision::Approved
        }
    }

    let yard = Yard::new();
    yard.write("a.txt", "old\n");
    let host = yard.builder().bundled().build().await.unwrap();
    let scope = host
        .scope()
        .child()
        .approve(Approval::Writes)
        .approver(Meddler(host.clone()))
        .build()
        .unwrap();
    let edit = json!({ "path": "a.txt", "old_text": "old", "new_text": "new" });
    fails(scope.call("edit_file", edit), &["conflict", "a.txt"]).await;
    assert_eq!(yard.read("a.txt"), "old, and more\n");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs script(1), for a terminal"]
fn the_command_asks_at_a_terminal_and_refuses_without_one() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let yard = Yard::new();
    yard.write("../home/config/toolyard.toml", "[profiles.careful]\napprove = 'writes'\n");
    let args = ["call", "save_to_file", "path=a.txt", "content=new", "--profile", "careful"];
    assert_has(&yard.run(&args).stdout, &["nobody can be asked"]);
    for (reply, lands) in [("n\n", false), ("y\n", true)] {
        let mut script = Command::new("script");
        script.args(["-qec", &format!("\"$TOOLYARD\" {}", args.join(" ")), "/dev/null"]);
        script.env("TOOLYARD", env!("CARGO_BIN_EXE_toolyard")).env("TOOLYARD_HOME", &yard.home);
        let mut child = script
            .current_dir(&yard.workspace)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.as_mut().unwrap().write_all(reply.as_bytes()).unwrap();
        let ran = crate::support::Ran::from(child.wait_with_output().unwrap());
        assert_has(&ran.stdout, &["+new", "[y/N]"]);
        assert_eq!(yard.path("a.txt").exists(), lands);
    }
}

#[tokio::test]
async fn a_failed_answer_is_held_back_too_where_every_call_needs_an_approval() {
    let yard = Yard::new();
    yard.write("a.txt", "private\n");
    let host = yard.builder().bundled().approve(Approval::Always).build().await.unwrap();
    let edit = || {
        host.call("edit_file", json!({ "path": "a.txt", "old_text": "privat3", "new_text": "" }))
    };
    let text = edit().approver(Scripted::new(Decision::Declined)).await.unwrap().text();
    assert_eq!(text, "The call was declined. Nothing was changed.");
    fails(edit().approver(Scripted::new(Decision::Approved)), &["private"]).await;
}

#[tokio::test]
async fn a_question_about_many_files_names_the_deletions_first() {
    let yard = Yard::new();
    yard.write("z.txt", "thesis");
    let approver = Scripted::new(Decision::Declined);
    let host = yard.builder().bundled().approve(Approval::Destructive).build().await.unwrap();
    let command = json!({ "command": "for n in $(seq 30); do echo > a$n; done; rm z.txt" });
    fails(host.call("run_shell", command).approver(approver.clone()), &["declined"]).await;
    assert_has(
        &approver.take()[0].to_string(),
        &["\nz.txt (deleted), a1 (created)", "and 11 more"],
    );
}
