//! What reaches the disk, when, and within which limits.

use std::time::{Duration, UNIX_EPOCH};

use super::*;

const CHANGES: &str = "write a new; mkdir b; write b/c new; rm d; mv e f";

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_call_that_does_not_succeed_leaves_no_trace() {
    let yard = yard_with(&["a", "d", "e/x"]);
    fs::create_dir(yard.path("gate")).unwrap();
    let before = snapshot(&yard.workspace);
    let (_host, scope) = start(writer(&yard)).await;
    for ending in ["fail", "panic", "write .env x"] {
        let answer = run(&scope, &format!("{CHANGES}; {ending}")).await;
        assert!(answer.is_error() && answer.change().is_empty(), "{ending}");
        assert_has(
            &answer.text(),
            &["dropped: a (modified), b/c (created), d (deleted), f (moved from e)"],
        );
    }

    let paused = Paused::start(&yard, &scope, &format!("{CHANGES}; wait gate")).await;
    assert_eq!(snapshot(&yard.workspace), before);
    paused.call.abort();
    scope.idle().await;

    let mut limits = Limits::default();
    limits.timeout = Duration::from_millis(200);
    let (_host, scope) = start(writer(&yard).limits(limits)).await;
    assert_has(&run(&scope, &format!("{CHANGES}; wait gate")).await.text(), &["timed out"]);
    scope.idle().await;
    assert_eq!(snapshot(&yard.workspace), before);
    assert!(scope.history().await.unwrap().is_empty());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_refused_read_only_adds_its_note() {
    let yard = Yard::new();
    let (_host, scope) = start(writer(&yard)).await;
    let answer = run(&scope, "read .env; write a new").await;
    assert!(!answer.is_error());
    assert_has(&answer.text(), &["Refused: read .env"]);
    assert_eq!(yard.read("a"), "new");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_change_names_its_files_and_has_their_diff() {
    let yard = yard_with(&["d", "e/x"]);
    yard.write("a", "one\ntwo\n");
    yard.write("binary", [0, 1, 2]);
    yard.write("wide", b"\xff\xfeh\0i\0\n\0");
    let before = snapshot(&yard.workspace);
    let (_host, scope) = start(writer(&yard)).await;
    let script = "patch a 4 TWO; mkdir b; append binary x; rm d; mv e f; patch wide 4 o";
    let dry = scope.call("files_run", json!({ "script": script })).dry_run().await.unwrap();
    assert_eq!((dry.change().id(), snapshot(&yard.workspace)), (None, before));

    let answer = run(&scope, script).await;
    let files = [
        "a modified",
        "b created",
        "binary modified",
        "d deleted",
        "f moved from e",
        "wide modified",
    ];
    assert_eq!(changed(&answer), files);
    assert_has(&answer.text(), &[answer.change().id().unwrap(), "a (modified)"]);
    assert_eq!(answer.change().diff(), dry.change().diff());
    assert_has(
        &answer.change().diff(),
        &[
            "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+TWO\n",
            "Binary files a/binary and b/binary differ\n",
            "--- a/d\n+++ /dev/null\n",
            "rename from e\nrename to f\n",
            "hi\n+\u{feff}ho\n",
        ],
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn work_that_ends_where_it_began_is_no_change() {
    let yard = yard_with(&["a", "b/c"]);
    let inode = yard.path("a").metadata().unwrap().ino();
    let (_host, scope) = start(writer(&yard)).await;
    let script =
        "write a a; mv b x; mv x b; rmtree b; mkdir b; write b/c b/c; write t 1; rm t; hold a";
    assert_eq!(run(&scope, script).await.change().id(), None);
    assert_eq!(yard.path("a").metadata().unwrap().ino(), inode);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_file_keeps_its_attributes_however_it_is_rewritten() {
    let names = ["in-place", "renamed-onto", "made-again", "moved"];
    let yard = yard_with(&names);
    let is_root = rustix::process::geteuid().is_root();
    let tag = |name| {
        rustix::fs::setxattr(yard.path(name), "user.tag", b"red", rustix::fs::XattrFlags::empty())
    };
    let has_tags = tag("in-place").and(tag("renamed-onto")).is_ok();
    for name in names {
        chmod(&yard, name, 0o751);
        std::os::unix::fs::chown(yard.path(name), is_root.then_some(1234), is_root.then_some(5678))
            .unwrap();
    }
    let owner = |name| yard.path(name).metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner("moved");
    let (_host, scope) = start(writer(&yard)).await;
    let script = "write in-place x; write t x; mv t renamed-onto; rm made-again; write made-again x; \
                  mv moved there; append there x; date there 1000";
    assert_steps(&run(&scope, script).await, "ok; ok; ok; ok; ok; ok; ok; ok");
    for name in ["in-place", "renamed-onto", "made-again", "there"] {
        assert_eq!((mode(&yard, name), owner(name)), (0o751, before), "{name}");
    }
    for name in ["in-place", "renamed-onto"].into_iter().filter(|_| has_tags) {
        assert_eq!(rustix::fs::getxattr(yard.path(name), "user.tag", &mut [0_u8; 8][..]), Ok(3));
    }
    let modified = yard.path("there").metadata().unwrap().modified().unwrap();
    assert_eq!(modified, UNIX_EPOCH + Duration::from_secs(1000));
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn each_limit_has_its_own_error() {
    let yard = yard_with(&["a"]);
    let before = snapshot(&yard.workspace);
    let mut limits = Limits::default();
    (limits.writes, limits.files, limits.handles) = (4096, 10, 20);
    let (_host, scope) = start(writer(&yard).limits(limits)).await;
    for (script, error) in [
        ("fill b 4097", "wrote more than its limit of 4 KiB. `writes`"),
        ("times 5 fill b 1000", "`writes`"),
        ("resize a 18000000000000000", "`writes`"),
        ("patch a 5000 x", "`writes`"),
        ("times 11 write f# x", "changed more files than its limit of 10. `files`"),
        ("times 11 mkdir f#", "`files`"),
        ("times 21 hold a", "held more files open than its limit of 20. `handles`"),
    ] {
        let answer = run(&scope, script).await;
        assert!(answer.is_error(), "{script}");
        assert_has(&answer.text(), &[error]);
        assert_eq!(snapshot(&yard.workspace), before);
    }
    for script in ["fill b 4096", "times 10 write f# x", "times 20 hold a", "times 100 read a"] {
        assert_steps(&run(&scope, script).await, "ok");
    }
}
