//! Each limit stops a call that goes past it, with its own error, and lets one pass that does not.

use std::time::Duration;

use futures::FutureExt;
use serde_json::json;
use toolyard::{Host, Limits, Plugin};

use super::{fails, ok, plugin, probe, started};
use crate::support::{Yard, assert_has, eventually};

async fn limited(yard: &Yard, change: impl FnOnce(&mut Limits)) -> Host {
    let mut limits = Limits::default();
    change(&mut limits);
    probe(yard).limits(limits).build().await.unwrap()
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    loops_and_sleeps_end_at_the_deadline
);
async fn loops_and_sleeps_end_at_the_deadline() {
    let yard = Yard::new();
    let host =
        limited(&yard, |limits| (limits.timeout, limits.calls) = (Duration::from_secs(1), 1)).await;
    fails(host.call("spin", json!({})), &["timed out", "1s", "`timeout`"]).await;
    fails(host.call("sleep", json!({ "millis": 3_600_000 })), &["timed out"]).await;
    // With one slot, this runs only if both of those have really stopped.
    ok(host.call("sleep", json!({ "millis": 1 }))).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_plugins_own_limits_replace_the_hosts() {
    let yard = Yard::new();
    let mut own = Limits::default();
    own.memory = 8 << 20;
    let host = probe(&yard).plugin(plugin("probe").name("small").prefix("small").limits(own));
    let host = host.build().await.unwrap();
    ok(host.call("allocate", json!({ "mebibytes": 16 }))).await;
    ok(host.call("small_allocate", json!({ "mebibytes": 4 }))).await;
    fails(
        host.call("small_allocate", json!({ "mebibytes": 16 })),
        &["out of memory", "8 MiB", "`memory`"],
    )
    .await;
}

#[tokio::test]
async fn the_memory_limit_is_for_all_memories_together() {
    let two_of_4_mib = r#"(core module $big (memory 64)) (core instance (instantiate $big)) (core instance (instantiate $big))"#;
    let component = super::loading::component(two_of_4_mib, "i32.const 1");
    let yard = Yard::new();
    for (mebibytes, is_error) in [(6, true), (9, false)] {
        let mut limits = Limits::default();
        limits.memory = mebibytes << 20;
        let host = yard.builder().plugin(Plugin::bytes("p", component.clone()).limits(limits));
        let answer = host.build().await.unwrap().call("p_answer", json!({})).await.unwrap();
        assert_eq!(answer.text().contains("out of memory"), is_error, "{}", answer.text());
        assert_eq!(answer.is_error(), is_error);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn deep_recursion_meets_the_stack_limit() {
    let yard = Yard::new();
    let host = limited(&yard, |_| {}).await;
    assert_eq!(ok(host.call("recurse", json!({ "depth": 1000 }))).await, r#"{"result":1000}"#);
    fails(host.call("recurse", json!({ "depth": 10_000_000 })), &["stack", "2 MiB", "`stack`"])
        .await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn output_past_the_limit_is_cut_between_characters_with_a_note() {
    let yard = Yard::new();
    let host = limited(&yard, |limits| limits.output = 100).await;
    assert_eq!(
        ok(host.call("repeat", json!({ "text": "a", "times": 100 }))).await,
        "a".repeat(100)
    );
    let cut = ok(host.call("repeat", json!({ "text": "€", "times": 100 }))).await;
    assert!(cut.starts_with(&format!("{}\n[Cut here.", "€".repeat(33))), "{cut}");
    assert_has(&cut, &["300 bytes", "`output`"]);

    let numbers = host.call("numbers", json!({ "count": 100 })).await.unwrap();
    assert!(!numbers.is_error());
    assert_eq!(numbers.structured().unwrap()["result"], json!(Vec::from_iter(0..32)));
    assert_has(&numbers.text(), &[r#"{"result":[0,1,2"#, "[Cut here."]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn large_requests_and_attachments_are_refused() {
    let yard = Yard::new();
    let host = limited(&yard, |limits| limits.request = 16 << 10).await;
    ok(host.call("repeat", json!({ "text": "a".repeat(16_000), "times": 0 }))).await;
    let large = json!({ "text": "a".repeat(17_000), "times": 0 });
    fails(host.call("repeat", large), &["request is larger", "16 KiB", "`request`"]).await;
    ok(host.call("attach", json!({ "bytes": 4000, "times": 2 }))).await;
    fails(host.call("attach", json!({ "bytes": 0, "times": 1_000_000 })), &["attachments"]).await;
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    calls_queue_for_a_slot_until_the_queue_is_full
);
async fn calls_queue_for_a_slot_until_the_queue_is_full() {
    let yard = Yard::new();
    let host = limited(&yard, |limits| (limits.calls, limits.queue) = (1, 1)).await;
    let running = started(host.call("sleep", json!({ "millis": 3_600_000 }))).await;
    let mut queued = host.call("count", json!({})).into_future();
    assert!((&mut queued).now_or_never().is_none());
    fails(host.call("count", json!({})), &["Too many calls", "`queue`"]).await;

    running.abort();
    assert_eq!(queued.await.unwrap().text(), r#"{"result":1}"#);
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    a_cancelled_call_stops_frees_its_slot_and_changes_nothing
);
async fn a_cancelled_call_stops_frees_its_slot_and_changes_nothing() {
    let yard = Yard::new();
    let host =
        limited(&yard, |limits| (limits.calls, limits.timeout) = (1, Duration::from_secs(3600)))
            .await;
    started(host.call("write", json!({ "path": "a", "text": "a", "then": "spin" }))).await.abort();
    let next = tokio::time::timeout(Duration::from_secs(120), ok(host.call("count", json!({}))));
    next.await.expect("the slot is free");
    assert!(!yard.path("a").exists());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_read_is_answered_while_eight_endless_calls_run_to_their_deadline() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(4);
    let host =
        yard.builder().bundled().plugin(plugin("probe").limits(limits)).build().await.unwrap();
    let read = || ok(host.call("read_file", json!({ "path": "a.txt" })));
    read().await;

    let endless =
        futures::future::join_all((0..8).map(|_| started(host.call("spin", json!({}))))).await;
    assert_eq!(read().await, "text");
    assert!(endless.iter().all(|call| !call.is_finished()));
    eventually("all have ended", async || endless.iter().all(|call| call.is_finished())).await;
    for call in endless {
        assert_has(&call.await.unwrap().text(), &["timed out"]);
    }
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    one_call_cannot_spoil_the_next
);
async fn one_call_cannot_spoil_the_next() {
    let yard = Yard::new();
    let host = limited(&yard, |_| {}).await;
    for _ in 0..3 {
        fails(host.call("crash", json!({})), &["crashed", "as asked", "lib.rs:"]).await;
        assert_eq!(ok(host.call("count", json!({}))).await, r#"{"result":1}"#);
    }
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    a_call_that_does_not_succeed_names_the_changes_that_were_dropped
);
async fn a_call_that_does_not_succeed_names_the_changes_that_were_dropped() {
    let yard = Yard::new();
    let host = limited(&yard, |_| {}).await;
    for ending in ["fail", "crash"] {
        let call = host.call("write", json!({ "path": "a.txt", "text": "a", "then": ending }));
        fails(call, &["as asked", "dropped: a.txt (created)"]).await;
        assert!(!yard.path("a.txt").exists());
    }
}

#[tokio::test]
async fn limits_with_which_nothing_could_run_are_refused() {
    let mut limits = Limits::default();
    limits.calls = 0;
    let error = Yard::new().builder().limits(limits).build().await.unwrap_err();
    assert_has(&error.to_string(), &["`calls`", "1 to 1024"]);
}
