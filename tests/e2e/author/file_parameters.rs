//! `file` and `writable-file`, and arguments that name what does not exist yet.

use serde_json::{Value, json};
use toolyard::{Access, Answer, Grant, Host, Plugin};

use super::call_modules;
use crate::support::{Yard, assert_has, guest};

async fn host(yard: &Yard, access: Access) -> Host {
    yard.write("in/a.txt", "a\n");
    yard.write("in/b.txt", "b\n");
    let plugin = Plugin::file(guest("modules")).prefix("").grant(Grant::Workspace(access));
    yard.builder().plugin(plugin).build().await.unwrap()
}

async fn fails(host: &Host, tool: &str, arguments: Value, words: &str) {
    let answer: Answer = host.call(tool, arguments.clone()).await.unwrap();
    assert!(answer.is_error() && answer.change().files().is_empty(), "{arguments}: {answer:?}");
    assert_has(&answer.text(), &[words]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_file_is_read_without_its_siblings() {
    let yard = Yard::new();
    let host = host(&yard, Access::Write).await;
    let a = json!({ "file": "in/a.txt" });
    assert_eq!(host.call("file", a.clone()).await.unwrap().text(), "a\n");
    assert_eq!(host.call("siblings", a).await.unwrap().text(), r#"{"result":["a.txt"]}"#);
    fails(
        &host,
        "file",
        json!({ "file": "in/a.txt", "beside": "b.txt" }),
        "the call's file arguments",
    )
    .await;

    yard.write(".env", "KEY=1");
    yard.write("../outside.txt", "x");
    for file in ["in", "in/c.txt", "in/a.txt/", ".env", "../outside.txt", ""] {
        fails(&host, "file", json!({ "file": file }), &format!("Cannot open the file `{file}`"))
            .await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_writable_file_is_all_that_changes_and_may_be_new() {
    let yard = Yard::new();
    let host = host(&yard, Access::Write).await;
    for (to, expected) in [("in/b.txt", "b\na\n"), ("in/c.txt", "a\n"), ("new/deep/d.txt", "a\n")] {
        let answer = host.call("copy", json!({ "from": "in/a.txt", "to": to })).await.unwrap();
        assert!(!answer.is_error(), "{answer:?}");
        assert_eq!(yard.read(to), expected);
    }
    for (to, deed) in [
        ("in/b.txt", "write_source"),
        ("in/b.txt", "delete"),
        ("unmade/e.txt", "write_sibling"),
        ("unmade/e.txt", "make_folder"),
    ] {
        fails(&host, "copy", json!({ "from": "in/a.txt", "to": to, "deed": deed }), "Refused")
            .await;
    }
    for to in ["in", "unmade/", "unmade/../e.txt", "in/a.txt/e.txt", "../e.txt", ".git/hooks/x"] {
        fails(&host, "copy", json!({ "from": "in/a.txt", "to": to }), "Cannot open the file").await;
    }
    assert!(!yard.path("unmade").exists());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_new_folder_is_made_only_where_writing_is_granted() {
    let yard = Yard::new();
    let reader = host(&yard, Access::Read).await;
    fails(&reader, "stamp", json!({ "folder": "x/y" }), "Cannot open the folder").await;
    fails(&reader, "copy", json!({ "from": "in/a.txt", "to": "x/y" }), "Cannot open the file")
        .await;
    assert!(!yard.path("x").exists());
    host(&yard, Access::Write).await.call("stamp", json!({ "folder": "x/y/" })).await.unwrap();
    assert_eq!(yard.read("x/y/stamp"), "here");
}

#[test]
#[ignore = "needs the test guests"]
fn a_typed_file_grants_itself_alone_even_outside_the_workspace() {
    let yard = Yard::new();
    yard.write("../there/a.txt", "a\n");
    yard.write("../there/b.txt", "b\n");
    for to in ["c.txt", "new/c.txt", "../there/c.txt", "../new/deep/c.txt"] {
        let ran = call_modules(&yard, "copy", &["from=../there/a.txt", &format!("to={to}")]);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_eq!(yard.read(to), "a\n");
    }
    let beside = call_modules(&yard, "file", &["file=../there/a.txt", "beside=b.txt"]);
    assert_eq!(beside.code, Some(1), "{beside:?}");
    assert_eq!(call_modules(&yard, "stamp", &["folder=made"]).code, Some(0));
    assert_eq!(yard.read("made/stamp"), "here");

    #[cfg(unix)]
    for (link, target, to) in [("link", "there/b.txt", "link"), ("out", "there", "out/d.txt")] {
        std::os::unix::fs::symlink(yard.root.join(target), yard.path(link)).unwrap();
        let ran = call_modules(&yard, "copy", &["from=c.txt", &format!("to={to}")]);
        assert_has(&ran.stdout, &["is a link"]);
    }
}
