use serde_json::json;

use super::Desk;
use crate::support::assert_has;

#[tokio::test]
async fn saving_writes_the_exact_text_and_creates_folders() {
    let desk = Desk::new(&[("old", "a long old text"), ("Re\u{301}sume\u{301}/a", "")]).await;
    for path in ["new/deep/a", "old"] {
        desk.ok("save_to_file", json!({ "path": path, "content": "é\r\n" })).await;
        assert_eq!(desk.bytes(path), "é\r\n".as_bytes());
    }
    desk.ok("save_to_file", json!({ "path": "Résumé/b", "content": "b" })).await;
    assert_eq!(desk.bytes("Re\u{301}sume\u{301}/b"), b"b");
    assert_has(
        &desk.err("save_to_file", json!({ "path": "new", "content": "" })).await,
        &["a folder"],
    );
}

#[tokio::test]
async fn moving_takes_files_and_folders_to_new_places() {
    let desk = Desk::new(&[("a", "1"), ("folder/b", "2")]).await;
    desk.ok("move_file", json!({ "source": "a", "destination": "folder/new/a" })).await;
    desk.ok("move_file", json!({ "source": "folder", "destination": "other" })).await;
    assert_eq!(desk.ok("list_workspace_files", json!({})).await, "other/b\nother/new/a\n");
    assert_eq!(desk.bytes("other/new/a"), b"1");
}

#[tokio::test]
async fn moving_never_overwrites() {
    let desk = Desk::new(&[("a", "1"), ("b", "2"), ("folder/c", "")]).await;
    for (source, destination, cause) in [
        ("a", "b", "that file exists"),
        ("a", "new/../b", "that file exists"),
        ("a", "new/deep/../../folder/./c", "that file exists"),
        ("a", "b/", "that file exists"),
        ("folder", "new/../folder/inner", "into itself"),
        ("a", "new/..", "that folder exists"),
        ("a", "folder", "that folder exists"),
        ("folder", "folder/inner", "into itself"),
        ("missing", "c", "no such file"),
    ] {
        let arguments = json!({ "source": source, "destination": destination });
        assert_has(&desk.err("move_file", arguments).await, &[cause]);
    }
    assert_eq!([desk.bytes("a"), desk.bytes("b")], [b"1", b"2"]);
}

#[tokio::test]
async fn deleting_a_full_folder_needs_recursive() {
    let desk = Desk::new(&[("a", ""), ("folder/deep/b", ""), ("kept", "")]).await;
    desk.ok("delete_file", json!({ "path": "a" })).await;
    assert_has(&desk.err("delete_file", json!({ "path": "folder" })).await, &["Set `recursive`"]);
    desk.ok("delete_file", json!({ "path": "folder", "recursive": true })).await;
    assert!(!desk.path("a").exists() && !desk.path("folder").exists());
    desk.err("delete_file", json!({ "path": ".", "recursive": true })).await;
    assert!(desk.path("kept").exists());
}

#[tokio::test]
async fn a_folder_with_a_hidden_file_is_not_deleted_in_part() {
    let desk = Desk::new(&[("folder/a", ""), ("folder/.env", "")]).await;
    desk.err("delete_file", json!({ "path": "folder", "recursive": true })).await;
    assert!(desk.path("folder/a").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn deleting_a_link_leaves_its_target() {
    let desk = Desk::new(&[("folder/a", "")]).await;
    std::os::unix::fs::symlink("folder", desk.path("link")).unwrap();
    desk.ok("delete_file", json!({ "path": "link", "recursive": true })).await;
    assert!(!desk.path("link").is_symlink() && desk.path("folder/a").exists());
}

#[tokio::test]
async fn saving_says_when_it_changes_the_encoding_or_the_line_endings() {
    let desk = Desk::new(&[]).await;
    let cases: &[(&[u8], &str, Option<&str>)] = &[
        (b"\xef\xbb\xbfa\n", "b\n", Some("from UTF-8 with a BOM to plain UTF-8.")),
        (b"\xff\xfea\0\n\0", "b\n", Some("from UTF-16LE with a BOM to plain UTF-8.")),
        (b"caf\xe9\n", "b\n", Some("from windows-1252 to plain UTF-8.")),
        (b"a\r\n", "b\n", Some("from CRLF to LF.")),
        (b"\xef\xbb\xbfa\r\n", "\u{feff}b\r\n", None),
        (b"a\n", "é\n", None),
    ];
    for (before, content, change) in cases {
        desk.yard.write("f", before);
        let text = desk.ok("save_to_file", json!({ "path": "f", "content": content })).await;
        assert!(change.map_or(!text.contains("changed from"), |it| text.contains(it)), "{text}");
        assert_eq!(desk.bytes("f"), content.as_bytes());
    }
}
