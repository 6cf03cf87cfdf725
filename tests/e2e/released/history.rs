//! A history, and commits that were killed half done.

use serde::Deserialize;
use serde_json::json;
use toolyard::{Access, Change, Grant, Host, Plugin};

use super::disk::{Tree, histories, transplant, tree};
use super::format_1::HistoryFile;
use super::{printed, recorded};
use crate::support::{Yard, assert_has, guest};

#[derive(Deserialize)]
struct RecordedChange {
    id: String,
    tool: String,
    files: String,
    diff: String,
    before: Tree,
}

/// How the release itself settled an interrupted commit.
#[derive(Deserialize)]
struct Settlement {
    lands: bool,
    before: Tree,
    settled: Tree,
}

/// Newest first.
fn changes() -> Vec<RecordedChange> {
    recorded::<Vec<_>>("history/changes.json").into_iter().rev().collect()
}

/// Each fixture's folder, the number of its phase, and its settlement.
fn interrupted() -> Vec<(String, u64, Settlement)> {
    let mut all = Vec::new();
    for (number, phase) in (0..).zip(["preparing", "attaching", "reverting"]) {
        for when in ["early", "midway", "late"] {
            let folder = format!("interrupted/{phase}-{when}");
            let settlement = recorded(format!("{folder}/outcome.json"));
            all.push((folder, number, settlement));
        }
    }
    all
}

fn files(change: &Change) -> String {
    let files = change.files().iter().map(|it| format!("{} {}", it.path.display(), it.kind));
    files.collect::<Vec<_>>().join(", ")
}

async fn with_files_guest(yard: &Yard) -> Host {
    let plugin = Plugin::file(guest("files")).name("files").grant(Grant::State);
    yard.builder().plugin(plugin.grant(Grant::Workspace(Access::Write))).build().await.unwrap()
}

async fn private_count(host: &Host) -> String {
    host.call("files_look", json!({ "script": "read $STATE/count" })).await.unwrap().text()
}

#[test]
fn the_tests_own_reader_and_writer_reproduce_each_file() {
    let settled = histories("history");
    assert_eq!(settled.len(), 2, "one file is an older segment");
    for bytes in settled.values() {
        assert_eq!(HistoryFile::read(bytes).write(), *bytes);
    }
    for (folder, phase, _) in interrupted() {
        let bytes = &histories(&folder)["history"];
        let file = HistoryFile::read(bytes);
        assert_eq!((file.phase, file.settled, file.records.len()), (phase, 1, 2), "{folder}");
        assert_eq!(file.write(), *bytes, "{folder}");
    }
}

#[tokio::test]
async fn the_library_lists_every_change_and_undoes_each() {
    let yard = transplant("history");
    let scope = yard.builder().build().await.unwrap().scope();
    let (listed, changes) = (scope.history().await.unwrap(), changes());
    assert_eq!(listed.len(), changes.len());
    for (change, expected) in listed.iter().zip(&changes) {
        assert_eq!((change.id(), change.tool()), (Some(&*expected.id), Some(&*expected.tool)));
        assert_eq!(files(change), expected.files);
        assert_eq!(change.diff().trim_end(), expected.diff.trim_end());
    }
    let age = listed.last().unwrap().time().unwrap().elapsed().unwrap();
    assert_eq!(age.as_secs() / (24 * 60 * 60), 2, "the first change was made two days earlier");

    for change in &changes {
        scope.undo(Some(&change.id)).await.unwrap();
        assert_eq!(tree(&yard), change.before, "after undoing {}", change.files);
    }
}

#[test]
fn a_rewind_reaches_them_by_every_point_but_a_session() {
    let changes = changes();
    let (oldest, count) = (changes.last().unwrap(), changes.len().to_string());
    for point in [["--last", &count], ["--to", &oldest.id], ["--since", "20d"]] {
        let yard = transplant("history");
        let at_first = tree(&yard);
        assert_has(&yard.run(&["rewind", "--session"]).stderr, &["recorded no sessions"]);
        printed(&yard, &["rewind", point[0], point[1]]);
        assert_eq!(tree(&yard), oldest.before, "{point:?}");
        printed(&yard, &["undo"]);
        assert_eq!(tree(&yard), at_first);
    }
}

#[test]
fn the_command_undoes_every_change_and_then_each_of_its_own_undos() {
    let (yard, changes) = (transplant("history"), changes());
    let at_first = tree(&yard);
    let ids = || -> Vec<String> {
        let lines = printed(&yard, &["log", "--changes"]);
        lines.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    };
    assert_eq!(ids(), Vec::from_iter(changes.iter().map(|change| change.id.clone())));
    for change in &changes {
        assert_has(&printed(&yard, &["log", &change.id]), &[change.diff.trim_end()]);
        printed(&yard, &["undo", &change.id]);
        assert_eq!(tree(&yard), change.before, "after undoing {}", change.files);
    }

    let old_and_new = ids();
    assert_eq!(old_and_new.len(), 2 * changes.len());
    for id in &old_and_new[..changes.len()] {
        printed(&yard, &["undo", id]);
    }
    assert_eq!(tree(&yard), at_first);
}

#[tokio::test]
async fn the_tools_list_a_change_and_undo_it_unless_its_file_has_changed_since() {
    let (yard, changes) = (transplant("history"), changes());
    let host = yard.builder().bundled().build().await.unwrap();
    let deletion = changes.iter().find(|it| it.files == "secret.txt deleted").unwrap();
    let listed = host.call("list_changes", json!({ "path": "secret.txt" })).await.unwrap();
    assert_has(&listed.text(), &[&deletion.id, "-mine"]);
    host.call("undo_change", json!({ "id": deletion.id })).await.unwrap();
    assert_eq!(yard.read("secret.txt"), "mine\n");

    let edit = changes.iter().find(|it| it.files == "notes.txt modified").unwrap();
    yard.write("notes.txt", "THIRD");
    assert!(host.call("undo_change", json!({ "id": edit.id })).await.unwrap().is_error());
    assert_eq!(yard.read("notes.txt"), "THIRD");
}

#[tokio::test]
async fn an_interrupted_commit_is_settled_as_the_release_settles_it() {
    for (folder, phase, Settlement { lands, before, settled }) in interrupted() {
        assert_eq!(lands, phase == 1, "{folder}");
        let yard = transplant(&folder);
        let scope = yard.builder().build().await.unwrap().scope();
        assert_eq!(tree(&yard), settled, "{folder}");
        assert_eq!(scope.history().await.unwrap().len(), 1 + usize::from(lands), "{folder}");
        if lands {
            scope.undo(None).await.unwrap();
        }
        assert_eq!(tree(&yard), before, "{folder}");

        let earlier = scope.history().await.unwrap().pop().unwrap();
        scope.undo(earlier.id()).await.unwrap();
        assert!(!yard.path("earlier.txt").exists(), "{folder}");
    }
}

#[test]
fn the_command_settles_an_interrupted_commit_too() {
    for (folder, _, Settlement { lands, settled, .. }) in interrupted() {
        let yard = transplant(&folder);
        let listed = printed(&yard, &["log", "--changes"]);
        assert_eq!(listed.lines().count(), 1 + usize::from(lands), "{folder}");
        assert_eq!(tree(&yard), settled, "{folder}");
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_plugins_state_is_settled_with_its_commit_and_is_not_undone() {
    for (folder, _, Settlement { lands, .. }) in interrupted() {
        let yard = transplant(&folder);
        let count = private_count(&with_files_guest(&yard).await).await;
        assert_eq!(count, if lands { "<after>" } else { "<before>" }, "{folder}");
    }
    let yard = transplant("history");
    let host = with_files_guest(&yard).await;
    host.scope().undo(Some(&changes()[1].id)).await.unwrap();
    assert_eq!([yard.read("notes.txt"), private_count(&host).await], ["second", "<1>"]);
}
