use futures::future::join_all;
use serde_json::json;

use super::{Desk, edit};
use crate::support::assert_has;

#[tokio::test]
async fn returns_its_diff() {
    let lines: String = (1..=20).map(|line| format!("line {line}\n")).collect();
    let desk = Desk::new(&[("a", &lines), ("b", "x\nend")]).await;
    let text = desk.ok("edit_file", edit("a", "line 9\nline 10", "line 9\nten\nmore")).await;
    let diff = "--- a\n+++ a\n@@ -7,7 +7,8 @@\n line 7\n line 8\n line 9\n-line 10\n+ten\n+more\n \
                line 11\n line 12\n line 13\n";
    assert!(text.starts_with(diff), "{text}");
    let text = desk.ok("edit_file", edit("b", "end", "end\n")).await;
    assert_has(&text, &["@@ -1,2 +1,2 @@\n x\n-end\n\\ No newline at end of file\n+end\n"]);
}

#[tokio::test]
async fn replace_all_numbers_each_hunk_after_those_above() {
    let desk = Desk::new(&[("a", &format!("X\n{}X\n", "-\n".repeat(20)))]).await;
    let arguments =
        json!({ "path": "a", "old_text": "X", "new_text": "Y\nZ", "replace_all": true });
    let text = desk.ok("edit_file", arguments).await;
    assert_has(&text, &["@@ -1,4 +1,5 @@"]);
    assert_has(&text, &["@@ -19,4 +20,5 @@"]);
}

#[tokio::test]
async fn changes_only_what_it_was_asked_to() {
    let desk = Desk::new(&[]).await;
    let cases: &[(&[u8], &str, &str, &[u8])] = &[
        (b"aXb", "X", "$$ $& $1", b"a$$ $& $1b"),
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "a\r\nb", "x\ny", b"x\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\nb\r\nc\n", "a\nb\nc", "x\ny\nz", b"x\ny\r\nz\n"),
        (b"a\rb\rc\r", "a\nb", "x\ny", b"x\ry\rc\r"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\n\x99\xe9\n", "a", "b", b"b\n\x99\xe9\n"),
        (b"\xc3\xa9\xc3\xa9 \xff a", "a", "é", b"\xc3\xa9\xc3\xa9 \xff \xc3\xa9"),
        (b"\xef\xbb\xbfa", "a", "b", b"\xef\xbb\xbfb"),
        (b"cafe\xcc\x81 noir", "café noir", "café crème", b"cafe\xcc\x81 cre\xcc\x80me"),
        (
            b"a field of fixed width, as exported\0\n",
            "a field",
            "A field",
            b"A field of fixed width, as exported\0\n",
        ),
        // An unpaired surrogate, which no decoder could give back.
        (b"\xff\xfe\x01\xd8 \0 \0a\0", "a", "b", b"\xff\xfe\x01\xd8 \0 \0b\0"),
    ];
    for (before, old, new, after) in cases {
        desk.yard.write("f", before);
        desk.ok("edit_file", edit("f", old, new)).await;
        assert_eq!(desk.bytes("f").escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[cfg(unix)]
#[tokio::test]
async fn keeps_the_mode_and_the_link() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let desk = Desk::new(&[("run", "echo a\n")]).await;
    fs::set_permissions(desk.path("run"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("run", desk.path("link")).unwrap();
    desk.ok("edit_file", edit("link", "echo", "exec")).await;
    assert_eq!(desk.bytes("run"), b"exec a\n");
    assert_eq!(fs::metadata(desk.path("run")).unwrap().permissions().mode() & 0o777, 0o755);
    assert!(desk.path("link").is_symlink());
}

#[tokio::test]
async fn text_that_occurs_twice_is_refused_with_its_lines() {
    let desk = Desk::new(&[("a", "x\ny\nx\naaa\n")]).await;
    assert_has(&desk.err("edit_file", edit("a", "x", "z")).await, &["2 times in a, at lines 1, 3"]);
    assert_has(&desk.err("edit_file", edit("a", "aa", "z")).await, &["at lines 4, 4"]);
    assert_eq!(desk.bytes("a"), b"x\ny\nx\naaa\n");
}

#[tokio::test]
async fn missing_text_is_refused_with_the_nearest_match() {
    let source = "use std::fs;\n\nfn total(items: &[u32]) -> u32 {\n\titems.iter().sum()\n}\n\nfn main() {}\n";
    let desk = Desk::new(&[("a", source)]).await;
    let old = "fn total(items: &[u32]) -> u32 {\n    items.iter().sum()";
    let text = desk.err("edit_file", edit("a", old, "")).await;
    assert!(
        text.ends_with("line 3:\nfn total(items: &[u32]) -> u32 {\n\titems.iter().sum()\n"),
        "{text}"
    );
    assert_has(
        &desk.err("edit_file", edit("a", "wholly different", "")).await,
        &["Nothing there comes close"],
    );
    assert_has(&desk.err("edit_file", edit("a", "", "x")).await, &["`old_text` is empty"]);
    assert_has(&desk.err("edit_file", edit("a", "use", "use")).await, &["the same"]);
}

#[tokio::test]
async fn twenty_edits_sent_together_all_land() {
    let lines = |state: &str| (0..20).map(|n| format!("<{n} {state}>\n")).collect::<String>();
    let desk = Desk::new(&[("a", &lines("old"))]).await;
    let edits = (0..20).map(|n| edit("a", &format!("<{n} old>"), &format!("<{n} new>")));
    join_all(edits.map(|arguments| desk.ok("edit_file", arguments))).await;
    assert_eq!(desk.bytes("a"), lines("new").as_bytes());
}
