//! The audit log.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use toolyard::CallOutcome;

use super::{ok, probe, started};
use crate::support::{Yard, assert_has};

fn log_file(yard: &Yard) -> PathBuf {
    let files = ignore::WalkBuilder::new(yard.home.join("state")).standard_filters(false).build();
    files
        .map(|entry| entry.unwrap().into_path())
        .find(|path| path.ends_with("audit.jsonl"))
        .unwrap()
}

on_both_runtimes!(
    #[ignore = "needs the test guests"]
    every_call_and_refusal_is_logged_without_its_contents
);
async fn every_call_and_refusal_is_logged_without_its_contents() {
    let yard = Yard::new();
    let host = probe(&yard).build().await.unwrap();
    let scope = host.scope().child().name("helper").build().unwrap();
    let saved =
        scope.call("write", json!({ "path": "a.txt", "text": "private words" })).await.unwrap();
    ok(scope.call("read", json!({ "path": "a.txt" }))).await;
    scope.call("write", json!({ "path": ".env", "text": "private words" })).await.unwrap();
    scope.call("count", json!({ "private words": 1 })).await.unwrap();
    scope.call("missing", json!({})).await.unwrap_err();
    ok(scope.call("remove", json!({ "path": "a.txt" })).dry_run()).await;
    started(scope.call("spin", json!({}))).await.abort();
    scope.idle().await;

    let mut log = host.log(100).await.unwrap();
    log.reverse();
    let outcomes: Vec<_> = log.iter().map(|entry| (entry.tool.as_str(), entry.outcome)).collect();
    let expected = [
        ("write", CallOutcome::Ok),
        ("read", CallOutcome::Ok),
        ("write", CallOutcome::Refused),
        ("count", CallOutcome::Error),
        ("missing", CallOutcome::Refused),
        ("remove", CallOutcome::DryRun),
        ("spin", CallOutcome::Cancelled),
    ];
    assert_eq!(outcomes, expected);
    assert_eq!((log[0].scope.as_str(), log[0].change.as_deref()), ("helper", saved.change().id()));
    assert!(log[0].digest.as_ref().unwrap().starts_with("sha256:"));
    assert_eq!([&log[0].files, &log[1].read], [&["a.txt"]; 2]);
    assert_has(&log[2].refusals[0], &[".env"]);
    assert!(!fs::read_to_string(log_file(&yard)).unwrap().contains("private words"));
}

#[tokio::test]
async fn the_log_is_bounded_and_survives_a_torn_line() {
    let yard = Yard::new();
    let call = async |tool: &str| {
        let host = yard.builder().build().await.unwrap();
        host.call(tool, json!({})).await.unwrap_err();
        host.log(3).await.unwrap().into_iter().map(|entry| entry.tool).collect::<Vec<_>>()
    };
    call("first").await;
    let file = log_file(&yard);
    let line = fs::read_to_string(&file).unwrap();
    fs::write(&file, format!("{line}{}", &line[..20])).unwrap();
    assert_eq!(call("second").await, ["second", "first"]);

    for tool in ["third", "fourth"] {
        fs::write(&file, line.repeat((8 << 20) / line.len() + 1)).unwrap();
        assert_eq!(call(tool).await, [tool, "first", "first"]);
        assert_eq!(fs::read_to_string(&file).unwrap().lines().count(), 1);
    }
    let names =
        fs::read_dir(file.parent().unwrap()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("audit")).count(), 2);
}

#[test]
fn a_line_of_format_version_1_is_read() {
    let yard = Yard::new();
    yard.run(&["call", "missing"]);
    let line = r#"{"version":1,"time":"2026-01-02T03:04:05Z","scope":"host","tool":"fetch_url","digest":"sha256:00","outcome":"ok","micros":1500,"change":"abc","files":["a.txt"],"read":["b.txt"],"hosts":["example.com:443"],"refusals":["No."]}"#;
    fs::write(log_file(&yard), format!("{line}\n")).unwrap();
    assert_eq!(yard.run(&["log", "--json"]).stdout.trim_end(), line);
    assert_has(
        &yard.run(&["log"]).stdout,
        &["fetch_url", "1.5 ms", "change abc: a.txt", "contacted example.com:443", "No."],
    );
}
