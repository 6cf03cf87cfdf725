//! No update is lost, within a process or between several.

use std::process::Stdio;

use futures::future::join_all;
use toolyard::{Approval, ApprovalRequest, Approver, Decision};

use super::*;

#[tokio::test]
#[ignore = "needs the test guests"]
async fn parallel_edits_of_one_file_all_land() {
    let yard = Yard::new();
    let (_host, scope) = start(writer(&yard)).await;
    let scripts: Vec<_> =
        (0..40).map(|call| format!("mkdirs new; count new/all; count new/{}", call % 4)).collect();
    for answer in join_all(scripts.iter().map(|script| run(&scope, script))).await {
        assert_steps(&answer, "ok; ok; ok");
    }
    assert_eq!(["new/all", "new/0", "new/3"].map(|path| yard.read(path)), ["40", "10", "10"]);
    assert_eq!(scope.history().await.unwrap().len(), 40);
}

#[test]
#[ignore = "needs the test guests"]
fn parallel_edits_from_several_processes_all_land() {
    let yard = Yard::new();
    fs::create_dir(yard.path("gate")).unwrap();
    let spawn =
        |_| command(&yard, "count n times 300 ls gate").stdout(Stdio::piped()).spawn().unwrap();
    for child in (0..12).map(spawn).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(yard.read("n"), "12");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_call_runs_again_if_another_process_got_there_first() {
    let yard = Yard::new();
    let (_host, scope) = start(writer(&yard)).await;
    // The file is missing when it is read, and then holds the very bytes that the call will write.
    for expected in ["2", "4"] {
        let paused = Paused::start(&yard, &scope, "count n wait gate").await;
        assert!(command(&yard, "count n").output().unwrap().status.success());
        assert_steps(&paused.finish().await, "ok");
        assert_eq!(yard.read("n"), expected);
        fs::remove_file(yard.path("gate/open")).unwrap();
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn an_outside_edit_is_seen_however_the_call_read_the_file() {
    for reading in ["read folder/a", "grep folder 99"] {
        let yard = yard_with(&["folder/a"]);
        let (_host, scope) = start(writer(&yard)).await;
        let paused =
            Paused::start(&yard, &scope, &format!("{reading}; wait gate; write folder/a mine"))
                .await;
        yard.write("folder/a", "theirs");
        assert_has(&paused.finish().await.text(), &["<theirs>", "changed folder/a meanwhile"]);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_file_that_a_walk_passed_over_counts_as_read() {
    let yard = yard_with(&["folder/a"]);
    let (_host, scope) = start(writer(&yard)).await;
    let script = "sift folder theirs; wait gate; write folder/a mine";
    let paused = Paused::start(&yard, &scope, script).await;
    yard.write("folder/a", "theirs");
    assert_has(
        &paused.finish().await.text(),
        &["[folder/a] 0 lacking", "changed folder/a meanwhile"],
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_save_that_races_a_delete_stays() {
    let yard = yard_with(&["a"]);
    let (_host, scope) = start(writer(&yard)).await;
    let paused = Paused::start(&yard, &scope, "rm a; wait gate").await;
    yard.write("a", "theirs");
    assert_has(&paused.finish().await.text(), &["A conflict: a changed", "Nothing was changed"]);
    assert_eq!(yard.read("a"), "theirs");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_folder_that_gains_a_file_is_not_deleted_with_it() {
    let yard = yard_with(&["folder/a"]);
    let (_host, scope) = start(writer(&yard)).await;
    let paused = Paused::start(&yard, &scope, "rm folder/a; rmdir folder; wait gate").await;
    yard.write("folder/b", "new");
    assert_steps(&paused.finish().await, "ok; DirectoryNotEmpty; ok");
    assert_eq!(yard.read("folder/b"), "new");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_call_that_holds_locks_delays_only_its_own_files() {
    let yard = Yard::new();
    fs::create_dir(yard.path("gate")).unwrap();
    let (_host, scope) = start(writer(&yard)).await;
    // The first run waits at `gate`, and the second, with the lock, at the folder that `next` then names.
    fs::create_dir(yard.path("second")).unwrap();
    link(&yard, "next", "gate");
    let (arrive, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let slow = scope.call("files_run", json!({ "script": "stat next; count n wait next" }));
    let slow = tokio::spawn(slow.on_progress(move |_| _ = arrive.send(())).into_future());
    arrivals.recv().await.unwrap();
    assert_steps(&run(&scope, "count n").await, "ok");
    fs::remove_file(yard.path("next")).unwrap();
    link(&yard, "next", "second");
    yard.write("gate/open", "");
    arrivals.recv().await.unwrap();

    let rival = tokio::spawn(scope.call("files_run", json!({ "script": "count n" })).into_future());
    assert_steps(&run(&scope, "count other").await, "ok");
    assert_eq!(yard.read("n"), "1");
    yard.write("second/open", "");
    assert_steps(&slow.await.unwrap().unwrap(), "folder; ok");
    assert_steps(&rival.await.unwrap().unwrap(), "ok");
    assert_eq!(yard.read("n"), "3");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn an_approved_change_is_not_run_again_and_holds_no_lock_while_it_waits() {
    struct Meddler(Scope);

    impl Approver for Meddler {
        async fn approve(&self, _: &ApprovalRequest) -> Decision {
            assert_steps(&run(&self.0, "write a theirs").await, "ok");
            Decision::Approved
        }
    }

    let yard = yard_with(&["a"]);
    let (_host, scope) = start(writer(&yard)).await;
    let asking =
        scope.child().approve(Approval::Writes).approver(Meddler(scope.clone())).build().unwrap();
    let answer = run(&asking, "write a mine; write b mine").await;
    assert!(answer.is_error());
    assert_has(&answer.text(), &["conflict: a changed"]);
    assert_eq!((yard.read("a"), yard.path("b").exists()), ("theirs".into(), false));
}
