//! Huge files and lines. The memory limit is the measure: a call that passes it fails.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use serde_json::json;
use toolyard::Limits;

use super::{Desk, edit};
use crate::support::assert_has;

async fn desk_with_memory(mebibytes: u64) -> Desk {
    let mut limits = Limits::default();
    limits.memory = mebibytes << 20;
    limits.timeout = Duration::from_secs(300);
    Desk::configured(&[], |builder| builder.limits(limits)).await
}

/// Writes the file `big`: `lines` lines of 100 bytes, then `the end`.
fn write_lines(desk: &Desk, lines: usize, ending: &str) {
    let thousand = format!("{}{ending}", "x".repeat(100 - ending.len())).repeat(1000);
    let mut file = File::create(desk.path("big")).unwrap();
    (0..lines / 1000).for_each(|_| file.write_all(thousand.as_bytes()).unwrap());
    write!(file, "the end{ending}").unwrap();
}

#[tokio::test]
async fn reading_and_searching_128_mib_takes_under_8() {
    let desk = desk_with_memory(8).await;
    write_lines(&desk, 1_343_000, "\n");
    assert_has(
        &desk.ok("read_file", json!({ "path": "big", "limit": 1 })).await,
        &["x\n[Lines 1-1 shown"],
    );
    assert_eq!(
        desk.ok("read_file", json!({ "path": "big", "offset": 1_343_001 })).await,
        "the end\n"
    );
    assert_eq!(desk.ok("search_files", json!({ "pattern": "end" })).await, "big:1343001:the end\n");
    assert_has(&desk.err("edit_file", edit("big", "end", "x")).await, &["larger than 128 MiB"]);
}

#[tokio::test]
async fn a_100_mb_file_is_edited_within_the_default_memory() {
    let desk = desk_with_memory(256).await;
    write_lines(&desk, 1_000_000, "\r\n");
    assert_has(
        &desk.ok("edit_file", edit("big", "x\nthe end", "y\nthe\nend")).await,
        &["@@ -999997,5 +999997,6 @@"],
    );
    let bytes = desk.bytes("big");
    assert_eq!(bytes.len(), 100_000_010);
    assert!(bytes.ends_with(b"xy\r\nthe\r\nend\r\n"));
}

#[tokio::test]
async fn a_million_replacements_take_no_memory_of_their_own() {
    let desk = desk_with_memory(12).await;
    desk.yard.write("big", "a\n".repeat(1_000_000));
    let text =
        desk.ok("replace_in_files", json!({ "pattern": "a", "replacement": "0123456789" })).await;
    assert_has(&text, &["[The diff is cut; 1000000 replacements made."]);
    assert!(desk.bytes("big") == "0123456789\n".repeat(1_000_000).as_bytes());
}

#[tokio::test]
async fn a_long_line_is_cut_with_a_mark_and_a_way_on() {
    let half = "é".repeat(2_000_000);
    let desk = Desk::new(&[("long", &format!("{half}needle{half}\nnext\n"))]).await;

    let read = desk.ok("read_file", json!({ "path": "long" })).await;
    assert_has(&read, &["é…\n[Line 1 is cut after"]);
    assert!(read.ends_with("go on with offset=2.]"));
    assert_eq!(desk.ok("read_file", json!({ "path": "long", "offset": 2 })).await, "next\n");

    let found = desk.ok("search_files", json!({ "pattern": "needle" })).await;
    assert!(found.starts_with("long:1:…é") && found.len() < 600, "{found}");
    assert_has(&found, &["éneedleé"]);
    assert_has(&found, &["é…\n[Long lines are cut"]);

    let diff = desk.ok("edit_file", edit("long", "needle", "pin")).await;
    assert!(diff.contains("\n+…é") && diff.contains("épiné") && diff.len() < 5000, "{diff}");
}
