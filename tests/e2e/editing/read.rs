use serde_json::json;

use super::Desk;
use crate::support::{Yard, assert_has};

#[tokio::test]
async fn returns_the_text_as_it_is() {
    let desk = Desk::new(&[("a", "one\r\n\ttwo \nthree"), ("empty", "")]).await;
    assert_eq!(desk.ok("read_file", json!({ "path": "a" })).await, "one\r\n\ttwo \nthree");
    assert_eq!(desk.ok("read_file", json!({ "path": desk.path("a"), "offset": 3 })).await, "three");
    assert_eq!(desk.ok("read_file", json!({ "path": "empty" })).await, "");
}

#[tokio::test]
async fn a_cut_gives_the_next_offset() {
    let desk = Desk::new(&[("a", "1\n2\n3\n4\n")]).await;
    let read = |offset, limit| {
        desk.ok("read_file", json!({ "path": "a", "offset": offset, "limit": limit }))
    };
    assert_eq!(read(2, 2).await, "2\n3\n[Lines 2-3 shown. Go on with offset=4.]");
    assert_eq!(read(3, 2).await, "3\n4\n");
}

#[tokio::test]
async fn following_the_offsets_gives_the_whole_file() {
    let text: String = (0..20_000).map(|line| format!("línea {line}\n")).collect();
    let desk = Desk::new(&[("a", &text)]).await;
    let (mut whole, mut offset, mut pages) = (String::new(), 1, 1);
    loop {
        let page = desk.ok("read_file", json!({ "path": "a", "offset": offset })).await;
        let Some((lines, note)) = page.split_once("[Lines ") else {
            whole += &page;
            break;
        };
        whole += lines;
        offset = note.split_once("offset=").unwrap().1.trim_end_matches(".]").parse().unwrap();
        pages += 1;
    }
    assert!(pages > 3);
    assert!(whole == text);
}

#[tokio::test]
async fn says_why_it_cannot_read() {
    let desk = Desk::new(&[("a", "1\n2"), ("folder/b", ""), ("image", "\u{89}PNG\0\0\0\r")]).await;
    for (arguments, cause) in [
        (json!({ "path": "missing" }), "missing: no such file"),
        (json!({ "path": "folder" }), "it is a folder"),
        (json!({ "path": "a/b" }), "part of the path is a file"),
        (json!({ "path": "image" }), "it is a binary file"),
        (json!({ "path": "a", "offset": 3 }), "it has 2 lines"),
        (json!({ "path": "" }), "the path is empty"),
    ] {
        assert_has(&desk.err("read_file", arguments).await, &[cause]);
    }
}

#[tokio::test]
async fn finds_a_name_by_its_only_look_alike() {
    let files = [
        ("1\u{202F}AM.txt", "shot"),
        ("Re\u{301}sume\u{301}/Ann\u{2019}s.txt", "cv"),
        ("a\u{A0}b", "first"),
        ("a\u{202F}b", "second"),
        ("x\u{A0}y", "odd"),
        ("x y", "plain"),
    ];
    let desk = Desk::new(&files).await;
    for (typed, text) in [("1 AM.txt", "shot"), ("Résumé/Ann's.txt", "cv"), ("x y", "plain")] {
        assert_eq!(desk.ok("read_file", json!({ "path": typed })).await, text);
    }
    assert_has(&desk.err("read_file", json!({ "path": "a b" })).await, &[r"a\u{a0}b, a\u{202f}b"]);
    desk.err("read_file", json!({ "path": "1 am.txt" })).await;
}

#[tokio::test]
async fn a_sibling_whose_name_starts_alike_is_outside() {
    let desk = Desk::new(&[("../ws2/a", "private")]).await;
    let text = desk.err("read_file", json!({ "path": "../ws2/a" })).await;
    assert_has(&text, &["Refused"]);
}

#[test]
fn a_relative_path_starts_at_the_workspace_wherever_the_server_started() {
    let yard = Yard::new();
    yard.write("a", "inside");
    let mut command = yard.command();
    command
        .current_dir("/")
        .args(["call", "read_file", "path=a", "--workspace"])
        .arg(&yard.workspace);
    assert_eq!(String::from_utf8_lossy(&command.output().unwrap().stdout).trim(), "inside");
}

#[cfg(unix)]
#[tokio::test]
async fn follows_an_absolute_link_that_stays_inside() {
    let desk = Desk::new(&[("real", "text")]).await;
    std::os::unix::fs::symlink(desk.path("real"), desk.path("link")).unwrap();
    assert_eq!(desk.ok("read_file", json!({ "path": "link" })).await, "text");
}

#[cfg(unix)]
#[tokio::test]
async fn a_fifo_is_refused_and_not_waited_on() {
    let desk = Desk::new(&[("a", "text\n")]).await;
    assert!(
        std::process::Command::new("mkfifo").arg(desk.path("pipe")).status().unwrap().success()
    );
    assert_has(&desk.err("read_file", json!({ "path": "pipe" })).await, &["Cannot read pipe"]);
    let save = json!({ "path": "pipe", "content": "x" });
    assert_has(&desk.err("save_to_file", save).await, &["Cannot save pipe"]);
    assert!(desk.ok("search_files", json!({ "pattern": "text" })).await.starts_with("a:1:text\n"));
}

#[tokio::test]
async fn numbered_lines_page_without_a_gap() {
    let text: String = (1..=20_000).map(|line| format!("é{line}\n")).collect();
    let desk = Desk::new(&[("a", &text)]).await;
    let mut next = 1;
    while next <= 20_000 {
        let page =
            desk.ok("read_file", json!({ "path": "a", "offset": next, "numbered": true })).await;
        for line in page.lines() {
            if line.starts_with('[') {
                assert_has(line, &[&format!("offset={next}.")]);
            } else {
                assert_eq!(line, format!("{next}\té{next}"));
                next += 1;
            }
        }
    }
}
