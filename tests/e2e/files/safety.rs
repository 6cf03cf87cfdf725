//! Other people, other users and other processes, through the bundled tools.

use std::time::Duration;

use serde_json::Value;

use super::*;
use crate::support::{Ran, repo};

async fn bundled(yard: &Yard) -> (Host, Scope) {
    start(yard.builder().bundled()).await
}

async fn call(scope: &Scope, tool: &str, arguments: Value) -> Answer {
    scope.call(tool, arguments).await.unwrap()
}

async fn read(scope: &Scope, path: &str) {
    assert!(!call(scope, "read_file", json!({ "path": path })).await.is_error());
}

/// Whether it landed. If not, it must have been refused as stale.
async fn save(scope: &Scope, path: &str, content: &str) -> bool {
    let answer = call(scope, "save_to_file", json!({ "path": path, "content": content })).await;
    if answer.is_error() {
        assert_has(
            &answer.text(),
            &["Nothing was changed", path, "has changed since it was last read"],
        );
    }
    !answer.is_error()
}

#[tokio::test]
async fn a_save_is_refused_over_what_someone_else_wrote_since_the_last_read() {
    let yard = yard_with(&["a", "unread"]);
    let (_host, scope) = bundled(&yard).await;
    read(&scope, "a").await;
    yard.write("a", "one\ntyped\n");
    assert!(!save(&scope, "a", "ours").await && !save(&scope, "a", "again").await);

    // An edit shows its caller only a part of the file, so it does not count as a read.
    let edit = |old, new| json!({ "path": "a", "old_text": old, "new_text": new });
    assert!(!call(&scope, "edit_file", edit("one", "two")).await.is_error());
    assert!(!save(&scope, "a", "ours").await);
    assert_eq!(yard.read("a"), "two\ntyped\n");

    // Its own changes, a new time and a file that it never read are no obstacle.
    read(&scope, "a").await;
    assert!(!call(&scope, "edit_file", edit("two", "three")).await.is_error());
    yard.write("a", yard.read("a"));
    assert!(save(&scope, "a", "ours").await && save(&scope, "a", "again").await);
    scope.undo(None).await.unwrap();
    assert!(save(&scope, "a", "once more").await && save(&scope, "unread", "ours").await);

    assert!(call(&scope, "read_file", json!({ "path": "new" })).await.is_error());
    yard.write("new", "typed");
    assert!(!save(&scope, "new", "ours").await);
    assert!(call(&scope, "read_file", json!({ "path": "free" })).await.is_error());
    assert!(save(&scope, "free", "ours").await && save(&scope, "free", "again").await);

    // Another scope is someone else, and a move changes nothing of that.
    assert!(save(&scope.child().build().unwrap(), "a", "sibling").await);
    call(&scope, "move_file", json!({ "source": "a", "destination": "b" })).await;
    assert!(!save(&scope, "b", "ours").await);
}

#[tokio::test]
async fn python_knows_a_link_from_its_file_and_can_date_a_folder() {
    let yard = yard_with(&["a", "old/a"]);
    link(&yard, "l", "a");
    let code = "import os, shutil, time
try:
    shutil.copyfile('a', 'l')
except shutil.SameFileError:
    print('same')
os.mkdir('q')
first = os.stat('q').st_mtime_ns
time.sleep(0.01)
print(first == os.stat('q').st_mtime_ns)
for folder in 'q', 'old':
    os.utime(folder, (5000, 5000))
print(os.stat('q').st_mtime)";
    let text = call(&bundled(&yard).await.1, "run_python", json!({ "code": code })).await.text();
    assert_has(&text, &["same\nTrue\n5000.0\n"]);
    assert_eq!(yard.read("a"), "a");
    assert_eq!(["q", "old"].map(|name| yard.path(name).metadata().unwrap().mtime()), [5000; 2]);
}

#[tokio::test]
async fn a_folder_that_cannot_be_emptied_is_an_error() {
    let yard = yard_with(&["n/key.pem"]);
    let answer = call(&bundled(&yard).await.1, "run_shell", json!({ "command": "rm -rf n" })).await;
    assert!(answer.is_error(), "{}", answer.text());
    assert_has(&answer.text(), &["Refused: delete n", "key.pem"]);
}

#[tokio::test]
async fn a_deep_tree_can_be_deleted_and_a_far_deeper_path_is_refused() {
    let yard = yard_with(&[&("d/".repeat(200) + "a")]);
    let (_host, scope) = bundled(&yard).await;
    let deleted = call(&scope, "delete_file", json!({ "path": "d", "recursive": true })).await;
    assert!(!deleted.is_error() && !yard.path("d").exists(), "{}", deleted.text());

    let deep = json!({ "path": "d/".repeat(1900) + "a", "content": "" });
    assert_has(
        &call(&scope, "save_to_file", deep).await.text(),
        &["A path may be 512 names deep."],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_workspace_whose_path_is_not_unicode_says_so() {
    use std::os::unix::ffi::OsStrExt;
    let yard = Yard::new();
    let odd = yard.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&odd).unwrap();
    let save = yard
        .command()
        .args(["call", "save_to_file", "path=a", "content=a"])
        .current_dir(odd)
        .output();
    assert_has(&Ran::from(save.unwrap()).stdout, &["The workspace's path is not UTF-8"]);
}

#[tokio::test]
async fn a_stalled_commit_costs_others_a_wait_that_ends_or_can_be_cancelled() {
    let (yard, mut limits) = (yard_with(&["a"]), Limits::default());
    let (_patient_host, patient) = bundled(&yard).await;
    assert!(save(&patient, "a", "first").await);
    // What a process holds that has been stopped in mid-commit.
    let locks = fs::read_dir(yard.home.join("state/locks/folders")).unwrap();
    let locks: Vec<_> = locks.map(|it| fs::File::open(it.unwrap().path()).unwrap()).collect();
    locks.iter().for_each(|lock| lock.lock_shared().unwrap());

    let elsewhere = yard.write("../other/a", "a").with_file_name("");
    assert!(save(&start(yard.builder().workspace(elsewhere).bundled()).await.1, "a", "free").await);

    let late = || json!({ "path": "a", "content": "late" });
    let waiting = tokio::spawn(patient.call("save_to_file", late()).into_future());
    limits.timeout = Duration::from_secs(5);
    let (_host, hasty) = start(yard.builder().bundled().limits(limits)).await;
    read(&hasty, "a").await;
    assert_eq!(hasty.history().await.unwrap().len(), 1);
    let text = call(&hasty, "save_to_file", late()).await.text();
    assert_has(
        &text,
        &["Nothing was changed: gave up after waiting 5s for another toolyard process"],
    );
    patient.cancel_all();
    assert_has(&waiting.await.unwrap().unwrap().text(), &["cancelled. It changed no file."]);

    drop(locks);
    patient.idle().await;
    assert_eq!(yard.read("a"), "first");
}

#[cfg(debug_assertions)]
#[test]
fn a_commit_that_cannot_be_settled_stops_no_start_and_has_a_way_out() {
    let yard = yard_with(&["d/a", "d/b"]);
    let delete = ["call", "delete_file", "path=d", "recursive=true"];
    let has_begun = (1..40).any(|write| {
        let fault = format!("kill:{write}");
        yard.command().args(delete).env("TOOLYARD_FAULTS", fault).output().unwrap();
        !yard.path("d/b").exists()
    });
    assert!(has_begun);
    fs::rename(&yard.workspace, yard.path("../away")).unwrap();
    fs::create_dir(&yard.workspace).unwrap();

    let saved = yard.run(&["call", "save_to_file", "path=other", "content=new"]);
    assert_eq!(saved.code, Some(0));
    assert_has(&saved.stderr, &["cannot be settled yet", "`toolyard recover --keep`"]);
    for command in ["recover", "doctor"] {
        let ran = yard.run(&[command]);
        assert_eq!(ran.code, Some(1));
        assert_has(&ran.stdout, &["cannot be settled yet"]);
    }
    let kept = yard.run(&["recover", "--keep"]);
    assert_has(&kept.stdout, &["are kept in", "No change is unsettled."]);
    assert_eq!(yard.run(&["call", "read_file", "path=other"]).stderr, "");
}

/// Runs a shell script as root in namespaces of its own. `$T` is the binary.
#[cfg(target_os = "linux")]
fn unshared(yard: &Yard, script: &str) -> String {
    let mut shell = Command::new("unshare");
    shell.args(["-rm", "sh", "-ec", script]).current_dir(&yard.workspace);
    shell.env("T", env!("CARGO_BIN_EXE_toolyard")).env("TOOLYARD_HOME", &yard.home);
    let ran = Ran::from(shell.output().expect("this test needs `unshare` and user namespaces"));
    ran.stdout + &ran.stderr
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn a_mount_point_in_the_way_is_named() {
    let yard = yard_with(&["a", "bound", "mounted/x", "../outside/x"]);
    let before = snapshot(&yard.workspace);
    let text = unshared(
        &yard,
        "mount --bind ../outside mounted; mount --bind ../outside/x bound
        $T call move_file source=a destination=mounted/a || $T call save_to_file path=bound content=new",
    );
    assert_has(
        &text,
        &["a: that would move it across a mount point", "bound: it is a mount point"],
    );
    assert_eq!(text.matches("Nothing was changed").count(), 2, "{text}");
    assert_eq!(snapshot(&yard.workspace), before);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs root or sudo, to have files of two users"]
fn another_users_file_is_refused_in_a_sticky_folder_and_comes_back_elsewhere() {
    let yard = Yard::with_empty_cache();
    let script = "mkdir -m 1777 sticky; echo theirs | tee sticky/w gone >/dev/null; chmod 666 sticky/w
        mkdir ../home; cp \"$0\" ../toolyard; chmod 755 ..; chown 1234 . ../home; export TOOLYARD_HOME=$PWD/../home
        user() { setpriv --reuid 1234 --regid 1234 --clear-groups ../toolyard \"$@\"; }
        user call save_to_file path=sticky/w content=ours; user call delete_file path=gone; user undo
        cat sticky/w gone; ls -A sticky; chown -R --reference=.. ..";
    let is_root = yard.root.metadata().unwrap().uid() == 0;
    let mut shell = Command::new(if is_root { "env" } else { "sudo" });
    shell.args(["sh", "-c", script, env!("CARGO_BIN_EXE_toolyard")]).current_dir(&yard.workspace);
    let ran = Ran::from(shell.output().unwrap());
    assert_has(
        &(ran.stdout + &ran.stderr),
        &["its folder is sticky", "Undone", "theirs\ntheirs\nw\n"],
    );
}

#[test]
fn a_server_goes_on_when_nobody_reads_its_log() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    use crate::mcp::client::Generation;
    let yard = Yard::new();
    let mut command = yard.command();
    command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let mut answers = BufReader::new(output).lines();
    let refused =
        json!({ "name": "read_file", "arguments": { "path": format!("../{}", "x".repeat(250)) } });
    // More than the pipe and the backlog hold together.
    for id in 0..1200 {
        writeln!(
            input,
            "{}",
            Generation::New.request(id, "tools/call", refused.clone(), &json!({}))
        )
        .unwrap();
        assert_has(&answers.next().unwrap().unwrap(), &["Refused"]);
    }
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[tokio::test(flavor = "multi_thread")]
async fn of_several_plugins_added_under_one_name_one_wins() {
    let host = Yard::new().builder().build().await.unwrap();
    let plugin = Plugin::file(repo().join("tests/fixtures/frozen/frozen.wasm"));
    let add =
        |(host, plugin): (Host, Plugin)| tokio::spawn(async move { host.add_plugin(plugin).await });
    let adding: Vec<_> = std::iter::repeat_n((host.clone(), plugin), 8).map(add).collect();
    let added = futures::future::join_all(adding).await;
    assert_eq!(added.iter().filter(|it| matches!(it, Ok(Ok(())))).count(), 1);
}

#[tokio::test]
async fn a_programs_own_plugin_keeps_a_name_that_was_bundled_later() {
    let yard = Yard::new();
    let (host, _) = bundled(&yard).await;
    let frozen = fs::read(repo().join("tests/fixtures/frozen/frozen.wasm")).unwrap();
    for (name, is_added) in [("documents", true), ("documents", false), ("editing", false)] {
        assert_eq!(host.add_plugin(Plugin::bytes(name, frozen.clone())).await.is_ok(), is_added);
    }
}

#[tokio::test]
async fn too_much_code_and_too_many_patterns_are_refused_at_once() {
    let yard = Yard::new();
    let patterns = (0..10_000).fold(yard.builder(), |builder, n| builder.hide(format!("*x{n}*")));
    assert_has(
        &patterns.build().await.unwrap_err().to_string(),
        &["10000 patterns with wildcards, and may have 2000"],
    );

    // A component with one module, whose code section has 65 MiB.
    let section = |id: u8, payload: Vec<u8>| {
        let length = (0..5).map(|n| (payload.len() >> (7 * n)) as u8 & 127 | u8::from(n < 4) << 7);
        [vec![id], length.collect(), payload].concat()
    };
    let module = [b"\0asm\x01\0\0\0".to_vec(), section(10, vec![0; 65 << 20])].concat();
    let component = [b"\0asm\x0d\0\x01\0".to_vec(), section(1, module)].concat();
    let added =
        yard.builder().build().await.unwrap().add_plugin(Plugin::bytes("big", component)).await;
    assert_has(&added.unwrap_err().to_string(), &["65 MiB of code", "64 MiB"]);
}

#[cfg(debug_assertions)]
#[test]
fn the_parsers_survive_the_fuzzers_seeds_and_findings() {
    let mut replayed = 0;
    for folder in ["seeds", "found"].map(|name| repo().join("tests/fuzz").join(name)) {
        for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
            let target = path.file_prefix().unwrap().to_str().unwrap();
            toolyard::cli::fuzz(target, &fs::read(&path).unwrap(), &Yard::new().workspace);
            replayed += 1;
        }
    }
    assert!(replayed >= 3);
}
