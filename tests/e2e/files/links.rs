//! Symbolic links, hard links and special files.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[tokio::test]
#[ignore = "needs the test guests"]
async fn links_that_stay_inside_are_followed_and_kept() {
    let yard = yard_with(&["src/a"]);
    link(&yard, "relative", "src/a");
    link(&yard, "absolute", yard.path("src"));
    link(&yard, "../alias", "ws");
    let (_host, scope) = start(writer(&yard)).await;
    let answer =
        run(&scope, "read relative; read absolute/a; read ../alias/src/a; write relative new")
            .await;
    assert_steps(&answer, "<src/a>; <src/a>; <src/a>; ok");
    assert_eq!(changed(&answer), ["src/a modified"]);
    assert_eq!(yard.path("relative").read_link().unwrap(), Path::new("src/a"));
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn rules_and_grants_hold_through_links() {
    let yard = yard_with(&["../outside/a", ".env", ".mcp.json", "shared/tasks.json", "plain"]);
    link(&yard, "out", "../outside");
    link(&yard, "secret", ".env");
    link(&yard, "servers", ".mcp.json");
    link(&yard, "dangling", ".envrc");
    link(&yard, ".vscode", "shared");
    link(&yard, ".env.local", "plain");
    let (_host, scope) = start(writer(&yard)).await;
    for (script, layer) in [
        ("read out/a", "grants"),
        ("write out/b x", "grants"),
        ("read secret", "`.env`"),
        ("read .env.local", "`.env.local`"),
        ("write servers x", "`.mcp.json`"),
        ("write dangling x", "`.envrc`"),
        ("write .vscode/tasks.json x", "`.vscode`"),
    ] {
        refused(&yard, &scope, script, &[layer]).await;
    }
    assert_eq!(snapshot(&yard.path("../outside")).len(), 1);

    let outside = Grant::Dir(yard.path("../outside"), Access::Write);
    let (_host, scope) = start(writer(&yard).grant("files", outside)).await;
    assert_steps(&run(&scope, "read out/a; write out/b x; rm out").await, "<../outside/a>; ok; ok");
    assert_eq!(yard.read("../outside/b"), "x");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_guest_cannot_leave_a_link_that_leads_out() {
    let yard = yard_with(&["../outside/a", "a/b/file", ".env"]);
    link(&yard, "out", "../outside");
    let (_host, scope) = start(writer(&yard)).await;
    for script in [
        "ln ../outside new",
        &format!("ln {} new", yard.path("../outside").display()),
        "ln out/a new",
        "ln .env new",
        "ln later/../.. a/new",
        "ln ../.. a/b/up; mv a/b/up up",
        "ln ../.. a/b/up; mv a/b b",
        "hardlink a/b/file new",
    ] {
        refused(&yard, &scope, script, &[]).await;
    }
    let script = "ln ../.. a/b/up; ln b/file a/short; mv a c; read c/short; ls c/b/up; mv out away";
    assert_steps(&run(&scope, script).await, "ok; ok; ok; <a/b/file>; [c out]; ok");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_hard_linked_file_is_judged_and_replaced_by_the_name_used() {
    let yard = yard_with(&["../outside", ".env"]);
    fs::hard_link(yard.path("../outside"), yard.path("inside")).unwrap();
    fs::hard_link(yard.path(".env"), yard.path("copy")).unwrap();
    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(&run(&scope, "read copy; append inside !; write copy x").await, "<.env>; ok; ok");
    let now = ["inside", "../outside", "copy", ".env"].map(|path| yard.read(path));
    assert_eq!(now, ["../outside!", "../outside", "x", ".env"]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn special_files_are_refused_at_once() {
    let yard = yard_with(&["plain"]);
    assert!(Command::new("mkfifo").arg(yard.path("pipe")).status().unwrap().success());
    let _socket = std::os::unix::net::UnixListener::bind(yard.path("socket")).unwrap();
    let (_host, scope) = start(writer(&yard)).await;
    for script in ["read pipe", "write pipe x", "read socket", "rm pipe", "mv plain pipe"] {
        refused(&yard, &scope, script, &["not a regular file"]).await;
    }
    assert_steps(&run(&scope, "stat pipe; grep . 99").await, "special; [plain<plain>]");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_link_swapped_in_during_a_call_leads_nowhere() {
    let yard = yard_with(&["../outside/a", "folder/a", "1/a", "2/a", "file"]);
    let (_host, scope) = start(writer(&yard)).await;
    let script = "stat folder/a; stat file; write folder/new x; stat 1/a; stat 2/a; wait gate; read file; read folder/a";
    let paused = Paused::start(&yard, &scope, script).await;
    fs::rename(yard.path("folder"), yard.path("old")).unwrap();
    link(&yard, "folder", "../outside");
    fs::remove_file(yard.path("file")).unwrap();
    link(&yard, "file", "../outside/a");
    let answer = paused.finish().await;
    assert!(!answer.text().contains("<../outside/a>"), "{}", answer.text());
    assert!(answer.change().is_empty());
    assert_eq!(snapshot(&yard.path("../outside")).len(), 1);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_folder_that_keeps_turning_into_a_link_leaks_nothing() {
    static DONE: AtomicBool = AtomicBool::new(false);
    let yard = yard_with(&["../outside/a", "real/a"]);
    link(&yard, "link", "../outside");
    let (_host, scope) = start(writer(&yard)).await;
    let [real, link, swapped] = ["real", "link", "swapped"].map(|path| yard.path(path));
    let swapper = std::thread::spawn(move || {
        while !DONE.load(Ordering::Relaxed) {
            for path in [&real, &link] {
                fs::rename(path, &swapped).unwrap();
                std::thread::yield_now();
                fs::rename(&swapped, path).unwrap();
            }
        }
    });
    let mut texts = String::new();
    for round in 0.. {
        texts += &run(&scope, "read swapped/a; grep swapped 99").await.text();
        if round >= 200 && texts.contains("<real/a>") && texts.contains("Refused") {
            break;
        }
    }
    DONE.store(true, Ordering::Relaxed);
    swapper.join().unwrap();
    assert!(!texts.contains("<../outside/a>"));
}
