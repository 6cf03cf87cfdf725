//! Listing and searching.

use serde_json::json;

use super::Desk;
use crate::support::assert_has;

const PROJECT: &[(&str, &str)] = &[
    (".env", "needle\n"),
    (".gitignore", "*.log\nbuild/\n"),
    ("build/out.rs", "needle\n"),
    ("data.bin", "needle\0\0\0\0"),
    ("src/b.rs", "Needle\nhay\nneedle\r\n"),
    ("src/a/deep.rs", "a needle\n"),
    ("src/run.log", "needle\n"),
];

#[tokio::test]
async fn listing_is_sorted_and_follows_gitignore() {
    let desk = Desk::new(PROJECT).await;
    for (arguments, files) in [
        (json!({}), ".gitignore\ndata.bin\nsrc/a/deep.rs\nsrc/b.rs\n"),
        (json!({ "path": "src" }), "src/a/deep.rs\nsrc/b.rs\n"),
        (json!({ "path": "build" }), "build/out.rs\n"),
        (json!({ "glob": "*.{rs,md}" }), "src/a/deep.rs\nsrc/b.rs\n"),
        (json!({ "glob": "src/*.rs" }), "src/b.rs\n"),
    ] {
        assert_eq!(desk.ok("list_workspace_files", arguments).await, files);
    }
    let cut = desk.ok("list_workspace_files", json!({ "limit": 2 })).await;
    assert_has(
        &cut,
        &["data.bin\n[2 files shown; the next is src/a/deep.rs. For more, raise `limit`"],
    );
}

#[tokio::test]
async fn search_prints_path_line_and_text() {
    let desk = Desk::new(PROJECT).await;
    for (arguments, lines) in [
        (json!({ "pattern": "needle$" }), "src/a/deep.rs:1:a needle\nsrc/b.rs:3:needle\n"),
        (
            json!({ "pattern": "^needle", "ignore_case": true }),
            "src/b.rs:1:Needle\nsrc/b.rs:3:needle\n",
        ),
        (json!({ "pattern": "needle", "glob": "d*" }), "src/a/deep.rs:1:a needle\n"),
        (json!({ "pattern": "needle", "path": "src/run.log" }), "src/run.log:1:needle\n"),
    ] {
        assert_eq!(desk.ok("search_files", arguments).await, lines);
    }
}

#[tokio::test]
async fn context_is_merged_and_groups_are_set_apart() {
    let desk = Desk::new(&[("a", "x\n2\nx\n4\n5\n6\nx\n8\n9\n")]).await;
    let search =
        |limit| desk.ok("search_files", json!({ "pattern": "x", "context": 1, "limit": limit }));
    assert_eq!(search(3).await, "a:1:x\na-2-2\na:3:x\na-4-4\n--\na-6-6\na:7:x\na-8-8\n");
    assert!(
        search(2)
            .await
            .starts_with("a:1:x\na-2-2\na:3:x\na-4-4\n[2 matches shown. For more, raise")
    );
}

#[tokio::test]
async fn a_result_too_large_is_cut_by_the_tool_at_a_whole_line() {
    let desk = Desk::new(&[("a", &"match\n".repeat(20_000))]).await;
    let text = desk.ok("search_files", json!({ "pattern": "match", "limit": 50_000 })).await;
    let shown = text.lines().count() - 1;
    assert_has(&text, &[&format!("a:{shown}:match\n[{shown} matches shown. For more, narrow")]);
}

#[tokio::test]
async fn an_empty_result_says_what_was_skipped() {
    let desk = Desk::new(PROJECT).await;
    let text = desk.ok("search_files", json!({ "pattern": "absent" })).await;
    for part in ["No matches in 3 files", "2 named by a .gitignore", "1 binary"] {
        assert_has(&text, &[part]);
    }
    assert_has(
        &desk.ok("list_workspace_files", json!({ "glob": "*.py" })).await,
        &["4 not matching"],
    );
}

#[tokio::test]
async fn bad_input_is_named() {
    let desk = Desk::new(PROJECT).await;
    for (arguments, cause) in [
        (
            json!({ "pattern": "main(" }),
            "`main(` is not a valid regular expression: unclosed group",
        ),
        (json!({ "pattern": r"a\nb" }), "within single lines"),
        (json!({ "pattern": "a", "path": "missing" }), "missing: no such file"),
        (json!({ "pattern": "a", "path": "data.bin" }), "binary file"),
        (json!({ "pattern": "a", "glob": "[" }), "glob"),
    ] {
        assert_has(&desk.err("search_files", arguments).await, &[cause]);
    }
}
