use serde_json::json;

use super::Desk;
use crate::support::assert_has;

#[tokio::test]
async fn replaces_in_every_matching_file() {
    let files = [
        (".gitignore", "c.rs"),
        ("a.rs", "old old\n"),
        ("b/b.rs", "old\n"),
        ("c.rs", "old"),
        ("d.md", "old"),
    ];
    let desk = Desk::new(&files).await;
    let arguments =
        json!({ "pattern": "old", "replacement": "new", "glob": "*.rs", "expected_count": 3 });
    let text = desk.ok("replace_in_files", arguments).await;
    assert_has(
        &text,
        &[
            "Replaced 3 matches in 2 files.\n--- a.rs\n+++ a.rs\n@@ -1,1 +1,1 @@\n-old old\n+new new\n",
        ],
    );
    let contents = ["a.rs", "b/b.rs", "c.rs", "d.md"].map(|path| desk.yard.read(path));
    assert_eq!(contents, ["new new\n", "new\n", "old", "old"]);
}

#[tokio::test]
async fn patterns_and_replacements_mean_what_they_say() {
    let desk = Desk::new(&[]).await;
    for (before, pattern, replacement, after) in [
        ("X", "X", "$$ $& $1", "$$ $& $1"),
        (
            "ab",
            "(a)(?<rest>b)",
            "$2_$1x ${rest} $rest $$1 $HOME ${x} $",
            "b_ax b b $1 $HOME ${x} $",
        ),
        ("a\r\nb\r\nc\r\n", r"a\nb", "x\ny", "x\r\ny\r\nc\r\n"),
        ("a \r\nb\r\n", r"[^\n]+$", "x", "x\r\nx\r\n"),
        ("a\r\nb\r\n", r"\r\n", "\n", "a\nb\n"),
        ("a\nb\n", "^", "> ", "> a\n> b\n"),
        ("a\n", r"\z", "b\n", "a\nb\n"),
        ("éé", "x*", "-", "-é-é-"),
    ] {
        desk.yard.write("f", before);
        desk.ok("replace_in_files", json!({ "pattern": pattern, "replacement": replacement }))
            .await;
        assert_eq!(desk.yard.read("f"), after, "{pattern}");
    }
}

#[tokio::test]
async fn changes_every_file_or_none() {
    let desk = Desk::new(&[("a", "old"), ("z/.mcp.json", "old protected")]).await;
    desk.yard.write("m", b"old caf\xe9");
    for (arguments, cause) in [
        (json!({ "pattern": "old", "replacement": "new" }), "Refused"),
        (json!({ "pattern": "old", "replacement": "→" }), "has no `→`"),
        (
            json!({ "pattern": "old", "replacement": "x", "glob": "?", "expected_count": 1 }),
            "not 1, so no file was changed:\na: 1\nm: 1",
        ),
        (json!({ "pattern": "(old)", "replacement": "$2" }), "no group 2"),
        (json!({ "pattern": "absent", "replacement": "" }), "No matches in 3 files"),
    ] {
        assert_has(&desk.err("replace_in_files", arguments).await, &[cause]);
        assert_eq!(desk.bytes("a"), b"old");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_with_a_link_to_it_is_changed_once() {
    let desk = Desk::new(&[("a", "x")]).await;
    std::os::unix::fs::symlink("a", desk.path("link")).unwrap();
    desk.ok("replace_in_files", json!({ "pattern": "x", "replacement": "xx" })).await;
    assert_eq!(desk.bytes("a"), b"xx");
}

#[tokio::test]
async fn a_group_written_as_in_sed_or_python_is_refused() {
    let desk = Desk::new(&[("a", "v12\n")]).await;
    let replace = |pattern, new| json!({ "pattern": pattern, "replacement": new });
    for new in [r"w\1", r"w\\1", r"w\g<1>", r"w\g<n>"] {
        assert_has(&desk.err("replace_in_files", replace(r"v(?<n>\d+)", new)).await, &["`$1`"]);
    }
    desk.ok("replace_in_files", replace(r"v(?:\d+)", r"C:\1")).await;
    assert_eq!(desk.bytes("a"), b"C:\\1\n");
}
