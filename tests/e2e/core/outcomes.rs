//! How a call ended, as a type; declining with a reason; and changes as data.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};
use toolyard::{
    Approval, ApprovalRequest, Approver, Call, Change, Decision, Effect, FileChangeKind, Limits,
    Outcome, Plugin, Point,
};

use super::loading::component;
use super::{ok, probe, started};
use crate::support::{Yard, assert_has};

/// Checks the outcome, and that the answer names none of the command's flags.
async fn ends(call: Call, outcome: Outcome) -> String {
    let answer = call.await.unwrap();
    assert_eq!(answer.outcome(), outcome, "{}", answer.text());
    assert_eq!(answer.is_error(), outcome != Outcome::Ok);
    assert!(!answer.text().contains("--"), "{}", answer.text());
    answer.text()
}

fn save(path: &str) -> Value {
    json!({ "path": path, "content": "new\n" })
}

struct NoDeletions;

impl Approver for NoDeletions {
    async fn approve(&self, request: &ApprovalRequest) -> Decision {
        let mut files = request.change().into_iter().flat_map(Change::files);
        match files.find(|file| file.kind == FileChangeKind::Deleted) {
            Some(file) => request.decline(format!("Keep {}.", file.path.display())),
            None => Decision::Approved,
        }
    }
}

/// Approves, once someone else has saved this file.
struct Meddler(PathBuf);

impl Approver for Meddler {
    async fn approve(&self, _: &ApprovalRequest) -> Decision {
        std::fs::write(&self.0, "someone else's\n").unwrap();
        Decision::Approved
    }
}

struct Silent;

impl Approver for Silent {
    async fn approve(&self, _: &ApprovalRequest) -> Decision {
        std::future::pending().await
    }
}

#[tokio::test]
async fn mistakes_refusals_approvals_and_conflicts_are_told_apart() {
    let yard = Yard::new();
    let file = yard.write("a.txt", "old\n");
    yard.write(".env", "KEY=1\n");
    let mut limits = Limits::default();
    limits.approval = Duration::from_millis(100);
    let host = yard.builder().bundled().limits(limits).build().await.unwrap();
    let asking = || host.scope().child().approve(Approval::Writes);

    ends(host.call("read_file", json!({ "path": "a.txt" })), Outcome::Ok).await;
    ends(host.call("save_to_file", save("b.txt")).dry_run(), Outcome::Ok).await;
    ends(host.call("read_file", json!({ "path": "none" })), Outcome::Failed).await;
    ends(host.call("read_file", json!({})), Outcome::InvalidArguments).await;
    ends(host.call("read_file", json!("{")), Outcome::InvalidArguments).await;
    ends(host.call("read_file", json!({ "path": ".env" })), Outcome::Refused).await;
    ends(host.call("save_to_file", save("../outside")), Outcome::Refused).await;
    ends(host.call("fetch_url", json!({ "url": "http://example.test/" })), Outcome::Refused).await;
    ends(host.call("capture_image", json!({})), Outcome::Refused).await;

    let unattended = asking().build().unwrap();
    ends(unattended.call("save_to_file", save("b.txt")), Outcome::Unapproved).await;
    ends(unattended.call("save_to_file", save("b.txt")).approver(Silent), Outcome::Unapproved)
        .await;
    let meddled = unattended.call("save_to_file", save("a.txt")).approver(Meddler(file));
    ends(meddled, Outcome::Conflict).await;
    // The host's own scope has read the old text.
    ends(host.call("save_to_file", save("a.txt")), Outcome::Conflict).await;

    let careful = asking().approver(NoDeletions).build().unwrap();
    let said = ends(careful.call("delete_file", json!({ "path": "a.txt" })), Outcome::Declined);
    assert_has(&said.await, &["declined", "Nothing was changed", "The reason: Keep a.txt."]);
    assert!(!format!("{:?}", host.log(1).await.unwrap()).contains("Keep"));
    assert_eq!(yard.read("a.txt"), "someone else's\n");

    let homeless = toolyard::Host::builder().home(&yard.home).bundled().build().await.unwrap();
    let said = ends(homeless.call("save_to_file", save("a.txt")), Outcome::Refused).await;
    assert_has(&said, &["without a workspace"]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn limits_crashes_and_cancelling_are_told_apart() {
    let yard = Yard::new();
    let mut limits = Limits::default();
    (limits.memory, limits.writes, limits.request) = (8 << 20, 10, 1 << 10);
    let crash = Plugin::bytes("crash", component("", "unreachable"));
    let host = probe(&yard).plugin(crash).limits(limits.clone()).build().await.unwrap();
    let write = |size| host.call("write", json!({ "path": "a", "text": "x".repeat(size) }));

    ends(host.call("crash_answer", json!({})), Outcome::Failed).await;
    ends(host.call("allocate", json!({ "mebibytes": 16 })), Outcome::LimitExceeded).await;
    ends(write(100), Outcome::LimitExceeded).await;
    ends(write(2000), Outcome::LimitExceeded).await;
    let spinning = started(host.call("spin", json!({}))).await;
    host.scope().cancel_all();
    assert_eq!(spinning.await.unwrap().outcome(), Outcome::Cancelled);

    limits.timeout = Duration::from_millis(100);
    let hasty = probe(&yard).limits(limits).build().await.unwrap();
    ends(hasty.call("spin", json!({})), Outcome::TimedOut).await;
    ends(hasty.call("sleep", json!({ "millis": 3_600_000 })), Outcome::TimedOut).await;
}

#[tokio::test]
async fn an_approver_is_tested_without_a_host() {
    let about = |kind: &str| {
        let change = json!({ "files": [{ "path": "a.txt", "kind": kind }] });
        ApprovalRequest::new("tidy", Effect::Write, Map::new())
            .with_scope("helper")
            .with_change(serde_json::from_value(change).unwrap())
    };
    assert_eq!(NoDeletions.approve(&about("modified")).await, Decision::Approved);
    let request = about("deleted");
    assert_eq!(NoDeletions.approve(&request).await, Decision::Declined);
    assert_eq!((request.scope(), request.reason()), ("helper", Some("Keep a.txt.")));
    assert_has(&request.to_string(), &["`tidy`", "a.txt (deleted)"]);
}

#[tokio::test]
async fn a_change_survives_serde() {
    let yard = Yard::new();
    yard.write("a.txt", "old\n");
    let host = yard.builder().bundled().build().await.unwrap();
    let moved = host.call("move_file", json!({ "source": "a.txt", "destination": "b.txt" }));
    let change = moved.await.unwrap().change().clone();

    let form = serde_json::to_value(&change).unwrap();
    assert_eq!(form["files"], json!([{ "path": "b.txt", "kind": "moved", "from": "a.txt" }]));
    assert_eq!((&form["version"], &form["tool"]), (&json!(1), &json!("move_file")));
    let back: Change = serde_json::from_value(form).unwrap();
    assert_eq!(
        (back.id(), back.files(), back.diff()),
        (change.id(), change.files(), change.diff())
    );
    assert!(change.time().unwrap().duration_since(back.time().unwrap()).unwrap().is_zero());

    for (wrong, cause) in [
        (json!({ "version": 2, "files": [] }), "newer toolyard"),
        (json!({ "id": "1", "files": [] }), "`id`, `tool` and `time`"),
        (json!({ "id": "1", "tool": "t", "time": "noon", "files": [] }), "`time`"),
        (json!({ "files": [{ "path": "a", "kind": "moved" }] }), "`from`"),
    ] {
        assert_has(&serde_json::from_value::<Change>(wrong).unwrap_err().to_string(), &[cause]);
    }

    ok(host.call("save_to_file", save("c.txt"))).await;
    yard.write("c.txt", "someone else's\n");
    let overlap = host.scope().rewind(Point::Last(1)).await.unwrap_err().to_string();
    assert!(overlap.contains("`force`") && !overlap.contains("--"), "{overlap}");
}
