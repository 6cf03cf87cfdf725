//! Grants by folder, directory arguments, state folders, and how paths are spelled.

use super::*;

async fn call_in(scope: &Scope, tool: &str, folder: &str, script: &str) -> Answer {
    scope.call(tool, json!({ "folder": folder, "script": script })).await.unwrap()
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn nothing_is_granted_by_default() {
    let yard = yard_with(&["a"]);
    let (_host, scope) = start(yard.builder().plugin(plugin())).await;
    refused(&yard, &scope, "read a", &["read a", "`workspace=read` for `files`"]).await;
    refused(&yard, &scope, "ls .", &["list ."]).await;

    let (_host, scope) =
        start(yard.builder().plugin(plugin().grant(Grant::Workspace(Access::Read)))).await;
    assert_steps(&run(&scope, "read a; ls .").await, "<a>; [a]");
    for script in ["write a x", "write b x", "mkdirs b/c", "rm a", "mv a b"] {
        refused(&yard, &scope, script, &["`workspace=write` for `files`"]).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn relative_and_absolute_paths_name_the_same_files() {
    let yard = yard_with(&["a", "../ws2/a"]);
    let (_host, scope) = start(writer(&yard)).await;
    let (workspace, root) = (yard.workspace.display(), yard.root.display());
    let script = format!(
        "mkdirs {workspace}/x/y; write x/y/b 1; read {workspace}/x/y/b; realpath x/../a; stat {root}"
    );
    assert_steps(&run(&scope, &script).await, &format!("ok; ok; <1>; {workspace}/a; folder"));
    for script in [
        "read ../ws2/a",
        "read {root}/ws2/a",
        "mkdirs {root}/new/folder",
        "ls {root}",
        "rmtree ../ws",
    ] {
        refused(&yard, &scope, &script.replace("{root}", &root.to_string()), &[]).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_guest_that_never_enters_the_workspace_has_both_kinds_of_path_too() {
    let yard = yard_with(&["src/a", "../outside/a"]);
    // The SDK enters the folder that `PWD` names, so with this name broken it stays in `/`.
    let mut component = fs::read(guest("files")).unwrap();
    for at in memchr::memmem::find_iter(&component.clone(), b"PWD") {
        component[at] = b'X';
    }
    let plugin = Plugin::bytes("files", component).grant(Grant::Workspace(Access::Write));
    let (_host, scope) = start(yard.builder().plugin(plugin)).await;
    let (workspace, outside) = (yard.workspace.display(), yard.path("../outside"));
    let script = format!(
        "realpath src; mkdirs x/y; write ./x/b 1; read {workspace}/x/b; realpath {workspace}/x"
    );
    assert_steps(&run(&scope, &script).await, &format!("/src; ok; ok; <1>; {workspace}/x"));
    for script in ["read @/a", "mkdirs @/new", "read ../outside/a"] {
        refused(&yard, &scope, &script.replace('@', outside.to_str().unwrap()), &["outside"]).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn each_folder_has_its_own_access() {
    let yard = yard_with(&["src/a", "build/out/a", "build/out/frozen/a", "build/other", "other"]);
    let grants =
        [("src", Access::Read), ("build/out", Access::Write), ("build/out/frozen", Access::Read)];
    let plugin = grants
        .into_iter()
        .fold(plugin(), |plugin, (dir, access)| plugin.grant(Grant::Dir(dir.into(), access)));
    let (_host, scope) = start(yard.builder().plugin(plugin)).await;
    let script = "read src/a; mkdirs build/out/x/y; write build/out/x/b 1; ls .; ls build; walk .";
    let listed = "[build/out/a build/out/frozen/a build/out/x/b src/a]";
    assert_steps(
        &run(&scope, script).await,
        &format!("<src/a>; ok; ok; [build src]; [out]; {listed}"),
    );
    for script in [
        "read other",
        "stat build/other",
        "write src/a x",
        "mv src/a build/out/b",
        "write build/out/frozen/a x",
        "mv build/out/frozen build/out/thawed",
        "mv build/out build/gone",
    ] {
        refused(&yard, &scope, script, &["grants of `files`"]).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_read_tool_cannot_write_even_if_its_plugin_may() {
    let yard = yard_with(&["a"]);
    let (_host, scope) = start(writer(&yard).grant("files", Grant::State)).await;
    let script = json!({ "script": "read a; write a x; write $STATE/a x; ls $STATE" });
    let text = scope.call("files_look", script.clone()).await.unwrap().text();
    assert_has(&text, &["<a>\nPermissionDenied\nPermissionDenied\n[]", "`@effect read`"]);
    assert_eq!(yard.read("a"), "a");
    assert_steps(&scope.call("files_run", script).await.unwrap(), "<a>; ok; ok; [a]");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_directory_argument_is_all_that_the_call_sees() {
    let yard = yard_with(&["docs/a", "src/a", "../outside/a"]);
    link(&yard, "docs/sibling", "../src");
    let (_host, scope) = start(writer(&yard)).await;
    let answer = call_in(
        &scope,
        "files_within",
        "docs",
        "read $DIR/a; read docs/a; mkdirs $DIR/x; write $DIR/x/b 1",
    )
    .await;
    assert_steps(&answer, "<docs/a>; <docs/a>; ok; ok");
    for script in
        ["read src/a", "read $DIR/../src/a", "read $DIR/sibling/a", "write b x", "mv $DIR/a b"]
    {
        let text = call_in(&scope, "files_within", "docs", script).await.text();
        assert_has(&text, &["PermissionDenied", "directory arguments"]);
    }
    assert_steps(&call_in(&scope, "files_within", "docs", "ls $DIR/..").await, "[docs]");
    assert_has(&call_in(&scope, "files_peek", "docs", "write $DIR/a x").await.text(), &["Refused"]);
    assert_eq!(yard.read("docs/a"), "docs/a");

    for (folder, cause) in
        [("../outside", "Refused"), ("missing", "no such"), ("src/a", "not a folder")]
    {
        let answer = call_in(&scope, "files_peek", folder, "ls $DIR").await;
        assert!(answer.is_error());
        assert_has(&answer.text(), &[folder, cause]);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_directory_argument_is_found_however_the_disk_spells_it() {
    let yard = yard_with(&["cafe\u{301}/1\u{202f}AM/a", "x\u{a0}y/a", "x\u{202f}y/a"]);
    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(
        &call_in(&scope, "files_peek", "caf\u{e9}/1 AM", "walk .").await,
        "[cafe\u{301}/1\u{202f}AM/a]",
    );
    assert_has(&call_in(&scope, "files_peek", "x y", "ls .").await.text(), &["several"]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_state_folder_is_its_plugins_alone_and_lands_with_the_call() {
    let yard = Yard::new();
    let other = plugin().name("other").grant(Grant::State);
    let (_host, scope) = start(writer(&yard).grant("files", Grant::State).plugin(other)).await;
    assert!(run(&scope, "write $STATE/lost x; fail").await.is_error());
    let answer = run(&scope, "write $STATE/.env kept").await;
    assert_steps(&answer, "ok");
    assert_eq!(answer.change().id(), None);
    assert!(scope.history().await.unwrap().is_empty());

    let answer = run(
        &scope,
        "grep $STATE/.env 0; write $STATE/a 1; mv $STATE/a a; read $STATE/.env; ls $STATE",
    )
    .await;
    assert_has(&answer.text(), &["<kept>\n[.env]"]);
    assert_eq!(changed(&answer), ["a created"]);
    let script = json!({ "script": "ls $STATE; read $STATE/../files/.env; ls $STATE/../.." });
    assert_has(
        &scope.call("other_run", script).await.unwrap().text(),
        &["[]\nPermissionDenied\nPermissionDenied"],
    );
}
