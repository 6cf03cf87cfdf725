//! Edits that miss only by what a caller cannot see.

use super::{Desk, edit};
use crate::support::assert_has;

#[tokio::test]
async fn the_one_look_alike_is_edited_and_keeps_its_other_characters() {
    let desk = Desk::new(&[]).await;
    for (before, old, new, after) in [
        ("He said “it’s 5 – 6”.\n", "\"it's 5 - 6\"", "\"it's 7 - 8\"", "He said “it’s 7 – 8”.\n"),
        ("say \"a\"\n", "say “a”", "shout “a”", "shout \"a\"\n"),
        ("10\u{A0}kg of x", "10 kg of x", "10 kg of y", "10\u{A0}kg of y"),
        ("a  \r\nb\t\r\nc\r\n", "a\nb\nc", "a\nb2\nc\nd", "a  \r\nb2\t\r\nc\r\nd\r\n"),
        ("a\nb\n", "a \nb", "a \nc", "a\nc\n"),
        ("a\nb\n", "a \nb", "a z\nb", "a z\nb\n"),
        ("x = 1\ny\n", "x = 1 ", "x = 2 ", "x = 2\ny\n"),
        ("it’s a b", "it's a ", "it's ", "it’s b"),
        ("wait… no", "wait... no", "wait.. no", "wait.. no"),
        ("zero\u{200B}width 1", "zerowidth 1", "zerowidth 2", "zero\u{200B}width 2"),
        ("a\nit’s gone\nb\n", "it's gone\n", "", "a\nb\n"),
    ] {
        desk.yard.write("f", before);
        let text = desk.ok("edit_file", edit("f", old, new)).await;
        assert_has(&text, &["but for look-alike characters"]);
        assert_eq!(desk.yard.read("f"), after, "{old:?}");
    }
}

#[tokio::test]
async fn an_exact_match_wins_and_a_doubt_is_refused() {
    let desk = Desk::new(&[("a", "it’s\nit's\n"), ("b", "it’s\n\nit‘s\nx²\n  y\ncafé’s")]).await;
    assert!(!desk.ok("edit_file", edit("a", "it's", "x")).await.contains("look-alike"));
    assert_eq!(desk.yard.read("a"), "it’s\nx\n");
    assert_has(&desk.err("edit_file", edit("b", "it's", "x")).await, &["lines 1 and 3"]);
    for old in ["x2", "x²\ny", "cafe", " \n \n"] {
        assert_has(&desk.err("edit_file", edit("b", old, "z")).await, &["is not in b"]);
    }
}
