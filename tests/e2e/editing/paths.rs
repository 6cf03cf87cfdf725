//! What a typed path is taken to mean.

use std::fs;

use serde_json::json;

use super::Desk;
use crate::support::{Ran, Yard, assert_has};

#[test]
fn a_tilde_is_the_home_folder_as_far_as_that_is_in_reach() {
    let yard = Yard::new();
    let call = |home: &std::path::Path, args: &[&str]| {
        let ran =
            Ran::from(yard.command().env("HOME", home).arg("call").args(args).output().unwrap());
        (ran.code == Some(0), ran.stdout + &ran.stderr)
    };
    let inside = format!("path=~/{}", yard.workspace.file_name().unwrap().display());
    assert!(call(&yard.root, &["save_to_file", &format!("{inside}/a"), "content=x"]).0);
    assert_eq!(yard.read("a"), "x");
    assert_eq!(call(&yard.root, &["read_file", &format!("{inside}/a")]).1.trim(), "x");
    assert_eq!(call(&yard.root, &["list_workspace_files", &inside]).1.trim(), "a");

    let elsewhere = tempfile::tempdir().unwrap();
    for (home, cause) in [(&*yard.root, "Refused: write"), (elsewhere.path(), "the home folder")] {
        for args in [
            ["save_to_file", "path=~/b", "content=x"],
            ["move_file", "source=a", "destination=~/b"],
        ] {
            let (succeeded, text) = call(home, &args);
            assert!(!succeeded && !yard.path("~").exists() && !home.join("b").exists(), "{text}");
            assert_has(&text.replace("move to", "write"), &[cause]);
        }
    }
    assert!(call(&yard.root, &["save_to_file", "path=./~/b", "content=y"]).0);
    assert_eq!(call(&yard.root, &["read_file", "path=~/b"]).1.trim(), "y");
}

#[tokio::test]
async fn every_tool_finds_a_folder_by_its_look_alike() {
    let desk = Desk::new(&[("Bob’s/a", "x\n")]).await;
    assert_eq!(desk.ok("list_workspace_files", json!({ "path": "Bob's" })).await, "Bob’s/a\n");
    let found = desk.ok("search_files", json!({ "pattern": "x", "path": "Bob's" })).await;
    assert_eq!(found, "Bob’s/a:1:x\n");
    desk.ok("move_file", json!({ "source": "Bob's/a", "destination": "Bob's/b" })).await;
    assert_eq!(desk.bytes("Bob’s/b"), b"x\n");
}

#[tokio::test]
async fn a_folder_that_a_path_only_passes_through_is_not_made() {
    let desk = Desk::new(&[]).await;
    desk.ok("save_to_file", json!({ "path": "new/../a", "content": "x" })).await;
    desk.ok("move_file", json!({ "source": "a", "destination": "x/new/../b" })).await;
    assert_eq!(desk.ok("list_workspace_files", json!({ "depth": 9 })).await, "x/\nx/b\n");
}

#[tokio::test]
async fn a_save_finds_the_usual_look_alikes_in_a_huge_folder_too() {
    let names = [("big/at 1\u{202F}AM", "big/at 1 AM"), ("big/Zoe\u{308}’s", "big/Zoë's")];
    let desk = Desk::new(&names.map(|(real, _)| (real, "old"))).await;
    for number in 0..2000 {
        fs::write(desk.path(&format!("big/{number:0>120}")), "").unwrap();
    }
    for (real, typed) in names {
        desk.ok("save_to_file", json!({ "path": typed, "content": "new" })).await;
        assert_eq!(desk.bytes(real), b"new");
    }
}
