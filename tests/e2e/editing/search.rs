//! Listing and searching.

use serde_json::json;

use super::Desk;
use crate::support::{Yard, assert_has, repo};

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

#[tokio::test]
async fn a_search_can_give_only_files_or_counts() {
    let desk = Desk::new(&[("a", "x x\ny\nx\n"), ("b", "y\n"), ("c", "x")]).await;
    let search = |output, limit| {
        desk.ok(
            "search_files",
            json!({ "pattern": "x", "output": output, "limit": limit, "context": 1 }),
        )
    };
    assert_eq!(search("files", 2).await, "a\nc\n");
    assert_eq!(search("count", 2).await, "a:2\nc:1\n");
    assert_has(&search("count", 1).await, &["a:2\n[1 file shown. For more, raise `limit`"]);
}

#[tokio::test]
async fn a_multiline_search_spans_any_line_ending() {
    let desk = Desk::new(&[("a", "f(\n  1)\nf(\n  2)\nend\n"), ("b", "-\r\nf(\r\n3)\r\n")]).await;
    let search = |output| {
        let pattern = r"^f\(\n\s*\d\)$";
        desk.ok("search_files", json!({ "pattern": pattern, "multiline": true, "output": output }))
    };
    assert_eq!(search("lines").await, "a:1:f(\na:2:  1)\na:3:f(\na:4:  2)\nb:2:f(\nb:3:3)\n");
    assert_eq!(search("count").await, "a:2\nb:1\n");
}

#[tokio::test]
async fn a_pattern_that_names_cr_sees_the_endings_as_they_are_stored() {
    let desk = Desk::new(&[("unix", "one\ntwo\n"), ("windows", "one\r\ntwo\r\n")]).await;
    for (pattern, multiline, counts) in [
        (r"\r", false, "windows:2\n"),
        (r"\r$", false, "windows:2\n"),
        (r"e\x0D", false, "windows:1\n"),
        (r"[ \r]$", true, "windows:2\n"),
        (r"one\r\ntwo", true, "windows:1\n"),
        (r"[^\r]\n", true, "unix:2\n"),
        (r"^one\r?\ntwo$", true, "unix:1\nwindows:1\n"),
        (r"^t[^\r\n]*$", false, "unix:1\nwindows:1\n"),
    ] {
        let arguments = json!({ "pattern": pattern, "multiline": multiline, "output": "count" });
        assert_eq!(desk.ok("search_files", arguments).await, counts, "{pattern}");
    }
    desk.ok("replace_in_files", json!({ "pattern": r"\x0D$", "replacement": "" })).await;
    assert_eq!(desk.bytes("windows"), b"one\ntwo\n");
}

#[tokio::test]
async fn a_depth_stops_the_listing_and_shows_folders() {
    let desk = Desk::new(PROJECT).await;
    std::fs::create_dir(desk.path("src/empty")).unwrap();
    for (arguments, listed) in [
        (json!({ "depth": 1 }), ".gitignore\ndata.bin\nsrc/\n"),
        (json!({ "depth": 2 }), ".gitignore\ndata.bin\nsrc/\nsrc/a/\nsrc/b.rs\nsrc/empty/\n"),
        (json!({ "depth": 1, "path": "src/a" }), "src/a/deep.rs\n"),
        (json!({ "depth": 2, "glob": "*.rs" }), "src/b.rs\n"),
        (json!({ "path": "src" }), "src/a/deep.rs\nsrc/b.rs\n[1 empty folder: src/empty.]\n"),
    ] {
        assert_eq!(desk.ok("list_workspace_files", arguments).await, listed);
    }
}

#[tokio::test]
async fn brackets_and_braces_in_a_glob_also_match_themselves() {
    let names = ["app/[id]/a", "app/[user-id]/b", "app/[[...all]]/c", "{{name}}/d", "e.c", "e.h"];
    let desk = Desk::new(&names.map(|name| (name, ""))).await;
    for (glob, listed) in [
        ("app/[id]/*", "app/[id]/a\n"),
        ("**/[user-id]/{a,b}", "app/[user-id]/b\n"),
        ("app/[[...all]]/*", "app/[[...all]]/c\n"),
        ("{{name}}/*", "{{name}}/d\n"),
        ("*.[ch]", "e.c\ne.h\n"),
    ] {
        assert_eq!(desk.ok("list_workspace_files", json!({ "glob": glob })).await, listed);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_that_was_not_followed_is_named() {
    let desk =
        Desk::new(&[(".gitignore", "vendor"), ("vendor/a.rs", "x\n"), ("b.rs", "x\n")]).await;
    std::os::unix::fs::symlink("vendor", desk.path("lib")).unwrap();
    std::os::unix::fs::symlink("b.rs", desk.path("c.txt")).unwrap();
    for (tool, arguments) in [
        ("search_files", json!({ "pattern": "x", "glob": "*.rs" })),
        ("search_files", json!({ "pattern": "absent", "glob": "*.rs" })),
        ("list_workspace_files", json!({})),
        ("replace_in_files", json!({ "pattern": "x", "replacement": "y", "glob": "*.rs" })),
    ] {
        assert_has(&desk.ok(tool, arguments).await, &["given as `path`: 1 link: lib.]"]);
    }
    let inside = desk.ok("search_files", json!({ "pattern": "x", "path": "lib" })).await;
    assert_eq!(inside, "vendor/a.rs:1:x\n");
}

#[tokio::test]
async fn a_file_that_is_taken_for_a_key_is_not_left_out_in_silence() {
    let desk = Desk::new(&[("Pitch deck.key", "slides"), ("modules/test/key.pem", "")]).await;
    let listed = desk.ok("list_workspace_files", json!({})).await;
    assert_has(&listed, &["2 files hidden by the default rule for keys", "`expose`"]);
    assert!(!listed.contains("Pitch"), "{listed}");
    let read = desk.err("read_file", json!({ "path": "Pitch deck.key" })).await;
    assert_has(&read, &["default hide rule for `pitch deck.key`", "`expose`"]);
    let deleted = desk.err("delete_file", json!({ "path": "modules", "recursive": true })).await;
    assert_has(&deleted, &["default hide rule for `key.pem`", "`expose`"]);
}

#[tokio::test]
async fn zero_stands_for_a_number_that_was_left_out() {
    let desk = Desk::new(&[("a/b", "1\n2\n")]).await;
    for (tool, arguments, expected) in [
        ("read_file", json!({ "path": "a/b", "offset": 0, "limit": 0 }), "1\n2\n"),
        ("list_workspace_files", json!({ "limit": 0, "depth": 0 }), "a/b\n"),
        ("search_files", json!({ "pattern": ".", "limit": 0 }), "a/b:1:1\na/b:2:2\n"),
    ] {
        assert_eq!(desk.ok(tool, arguments).await, expected);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_name_cannot_forge_a_line() {
    let (name, shown) = ("a\nb\u{1b}\"", r#""a\nb\u001b\"""#);
    assert_eq!(serde_json::from_str::<String>(shown).unwrap(), name);
    let desk = Desk::new(&[(name, "x\n")]).await;
    let search = |output| json!({ "pattern": "x", "output": output });
    for (tool, arguments, rest) in [
        ("list_workspace_files", json!({}), ""),
        ("search_files", search("lines"), ":1:x"),
        ("search_files", search("files"), ""),
        ("search_files", search("count"), ":1"),
    ] {
        assert_eq!(desk.ok(tool, arguments).await, format!("{shown}{rest}\n"));
    }
    std::fs::create_dir(desk.path("c\nd")).unwrap();
    assert_has(&desk.ok("list_workspace_files", json!({})).await, &[r#"folder: "c\nd""#]);
    let replaced = desk.ok("replace_in_files", json!({ "pattern": "x", "replacement": "y" })).await;
    assert_has(&replaced, &[&format!("--- {shown}\n")]);
}

#[test]
#[ignore = "needs zstd"]
fn the_bundled_component_is_inspected_and_loaded_without_a_warning() {
    let (yard, packed) = (Yard::new(), repo().join("plugins/bundled/data/editing.wasm.zst"));
    let component = std::process::Command::new("zstd").arg("-dc").arg(packed).output().unwrap();
    yard.write("../e.wasm", component.stdout);
    let ran = yard.run(&["inspect", "../e.wasm"]);
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    assert_has(&yard.run(&["tools", "--plugin", "e=../e.wasm"]).stdout, &["e_read_file"]);
}

#[tokio::test]
async fn a_negated_glob_leaves_out_what_it_names() {
    let desk = Desk::new(&[("a.rs", ""), ("b.md", ""), ("src/tests/c.md", "")]).await;
    for (glob, files) in [("!*.rs", "b.md\nsrc/tests/c.md\n"), ("!tests/", "a.rs\nb.md\n")] {
        assert_eq!(desk.ok("list_workspace_files", json!({ "glob": glob })).await, files);
    }
}
