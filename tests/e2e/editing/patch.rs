//! `apply_patch`, with patches as models write them.

use serde_json::{Value, json};

use super::Desk;
use crate::support::assert_has;

fn patch(text: &str) -> Value {
    json!({ "patch": text })
}

fn envelope(body: &str) -> String {
    format!("*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch")
}

fn unified(body: &str) -> String {
    format!("--- a/f\n+++ b/f\n{body}\n")
}

#[tokio::test]
async fn an_envelope_adds_changes_moves_and_deletes() {
    let desk = Desk::new(&[("a", "1\n2\n"), ("b", "x\n"), ("c", "")]).await;
    let text = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: new/d\n+one\n\n+two\n\n\
                *** Update File: a\n@@\n 1\n-2\n+3\n*** Update File: b\n*** Move to: new/b\n@@\n-x\n+y\n\
                *** Delete File: c\n*** End Patch\nEOF\n";
    let report = "Added new/d.\nChanged a: 1 hunk.\nMoved b to new/b.\nDeleted c.\n";
    assert_has(&desk.ok("apply_patch", patch(text)).await, &[report]);
    assert_eq!(desk.ok("list_workspace_files", json!({})).await, "a\nnew/b\nnew/d\n");
    assert_eq!(
        ["a", "new/b", "new/d"].map(|it| desk.yard.read(it)),
        ["1\n3\n", "y\n", "one\n\ntwo\n"]
    );
}

#[tokio::test]
async fn hunks_land_where_they_were_meant() {
    let desk = Desk::new(&[]).await;
    let twins = "class A:\n  def go():\n    pass\nclass AB:\n  def go():\n    pass\n";
    let second = "class A:\n  def go():\n    pass\nclass AB:\n  def go():\n    run\n";
    for (before, text, after) in [
        ("a\nb\nc\n", unified("@@ -40,9 +40,2 @@\n a\n-b\n+B\n c"), "a\nB\nc\n"),
        ("a\nb\nc\n", unified("@@ ... @@\n-c\n+C\n@@ @@\n-a\n+A\n\n"), "A\nb\nC\n"),
        ("a\n\nb\n", format!("```diff\n{}```", unified("@@\n a\n\n-b\n+B")), "a\n\nB\n"),
        ("a\nb\n", unified("@@ -1,2 +1,2 @@\n a\n-b\n+B\n   "), "a\nB\n"),
        ("a\nb\n", unified("@@\n a\n-b\n+B").replace('\n', "\r"), "a\nB\n"),
        ("x\nx\nx\n", unified("@@ -2 +2 @@\n-x\n+y"), "x\ny\nx\n"),
        ("a\nb\n", unified("@@ -1,0 +2 @@\n+new"), "a\nnew\nb\n"),
        ("-- a\nb\n", unified("@@ -1,2 +1,2 @@\n--- a\n+++ c\n b"), "++ c\nb\n"),
        (
            "a\nb\n",
            "--- f.orig\t2020-01-01\n+++ f\t2020-01-02\n@@ -1 +1 @@\n-a\n+A\n".into(),
            "A\nb\n",
        ),
        ("a\nb\n", unified("@@\n-a\n+A").replace('\n', "\r\n"), "A\nb\n"),
        (twins, envelope("@@ class AB:\n@@   def go():\n-    pass\n+    run"), second),
        (twins, envelope("@@ class AB\n-    pass\n+    run"), second),
        (twins, envelope("@@\n-    pass\n+    run\n*** End of File"), second),
        ("x\n-\nx\n", envelope("@@\n-x\n+1\n@@\n-x\n+2"), "1\n-\n2\n"),
        ("a\nb\n", envelope("@@ a\n+new"), "a\nnew\nb\n"),
        ("a\nb", envelope("@@\n+c"), "a\nb\nc"),
        ("a\nb", envelope(" a\n-b"), "a"),
        ("", envelope("+a"), "a\n"),
        ("it’s \nb\n", envelope(" it's\n-b\n+c"), "it’s \nc\n"),
    ] {
        desk.yard.write("f", before);
        let answer = desk.ok("apply_patch", patch(&text)).await;
        assert_eq!(desk.yard.read("f"), after, "{text}");
        assert_eq!(answer.contains("look-alike"), before.contains('’'), "{answer}");
    }
}

#[tokio::test]
async fn a_hunk_in_doubt_or_cut_short_changes_nothing() {
    let before = "def a():\n  x\ndef b():\n  y\ndef b():\n";
    let desk = Desk::new(&[("f", before)]).await;
    for (text, cause) in [
        (envelope("@@ def b():\n-  x\n+  z"), "only above line 3"),
        (unified("@@ -2 +2 @@ def b():\n-  x\n+  z"), "only above line 3"),
        (envelope("@@ def b():\n+  z"), "fits at lines 3, 5"),
        (unified("@@ -1,1 +1,3 @@\n def a():\n+  v\nw"), "is counted at `@@`"),
        (unified("@@ -1,2 +1,3 @@\n-def a():\n-  x\n+de").trim_end().into(), "ends the patch"),
    ] {
        let answer = desk.host.call("apply_patch", patch(&text)).await.unwrap();
        assert_has(&answer.text(), &["No file was changed", cause]);
        assert_eq!(desk.yard.read("f"), before);
    }
}

#[tokio::test]
async fn encodings_and_line_endings_are_kept() {
    let desk = Desk::new(&[]).await;
    let cases: &[(&[u8], &str, &[u8])] = &[
        (b"a\r\nb\r\n", "@@\n a\n-b\n+c\n+d", b"a\r\nc\r\nd\r\n"),
        (b"a\r\nb\r\n", "@@\n a\r\n-b\r\n+c\r", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", "@@\n-a\r\n-b\r\n+a\n+b", b"a\nb\n"),
        (b"a\rb\r", "@@\n a\n+c\n b", b"a\rc\rb\r"),
        (b"\xef\xbb\xbfa\n", "@@\n-\u{feff}a\n+\u{feff}b", b"\xef\xbb\xbfb\n"),
        (b"\xff\xfea\0\r\0\n\0", "@@\n-a\n+é", b"\xff\xfe\xe9\0\r\0\n\0"),
        (b"caf\xe9\nb\n", "@@\n café\n-b\n+à", b"caf\xe9\n\xe0\n"),
    ];
    for (before, body, after) in cases {
        desk.yard.write("f", before);
        desk.ok("apply_patch", patch(&unified(body))).await;
        assert_eq!(desk.bytes("f").escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[tokio::test]
async fn a_patch_that_is_wrong_anywhere_changes_nothing_and_says_why() {
    let before = "start\nx\nmiddle\nx\nend\n";
    let desk = Desk::new(&[("f", before), ("g", "1\n")]).await;
    let good = "--- a/g\n+++ b/g\n@@\n-1\n+2\n";
    let then = |bad: &str| format!("{good}{bad}");
    for (text, cause) in [
        (then(&unified("@@\n start\n-y\n middle")), "Hunk 1 of f is not in the file. The nearest"),
        (then(&unified("@@ -9 +9 @@\n-x\n+y")), "fits at lines 2, 4"),
        (then(&unified("@@\n-art\n+y")), "not in the file"),
        (then(&unified("@@\n-  start\n+y")), "not in the file"),
        (then(&unified("@@\n-start\n+a\n@@\n-start\n+b")), "the same lines"),
        (then(&unified("@@\n-start\nx\n+y")), "Line 11 of the patch, `+y`, is in no hunk"),
        (then(&unified("@@ -9,0 +9 @@\n+y")), "the last is 5"),
        (then("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+y\n"), "exists already"),
        (then("--- /dev/null\n+++ b/new/../f\n@@ -0,0 +1 @@\n+y\n"), "exists already"),
        (then("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-start\n"), "does not hold the text"),
        (then("--- a/none\n+++ b/none\n@@\n-a\n+b\n"), "no such file"),
        (then("--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+y\n"), "Refused"),
        (then("diff --git a/p b/p\nBinary files a/p and b/p differ\n"), "binary"),
        (then("diff --git a/f b/f\nold mode 100644\nnew mode 100755\n"), "mode of f"),
        (then("diff --git a/l b/l\nnew file mode 120000\n"), "a link"),
        (envelope("*** Move to: g"), "that file exists"),
        (envelope("@@\nstart\n-x"), "must start with a space"),
        (envelope("@@ nowhere\n+y"), "not there"),
        ("*** Begin Patch\n*** Update File: g\n-1\n+2".into(), "cut short"),
        ("@@\n-1\n+2\n".into(), "follows no"),
        (String::new(), "names no file"),
    ] {
        assert_has(&desk.err("apply_patch", patch(&text)).await, &["No file was changed", cause]);
    }
    assert_eq!(["f", "g"].map(|it| desk.yard.read(it)), [before, "1\n"]);
}

#[tokio::test]
async fn a_file_that_a_recursive_diff_only_names_is_reported() {
    let desk = Desk::new(&[("f", "1\n")]).await;
    let text = format!("Only in b: before\n{}Only in b/d: after\n", unified("@@ -1 +1 @@\n-1\n+2"));
    let notes = ["Not applied", "Only in b: before]", "Only in b/d: after]"];
    assert_has(&desk.ok("apply_patch", patch(&text)).await, &notes);
    assert_eq!(desk.yard.read("f"), "2\n");
}
