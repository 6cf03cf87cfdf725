//! History and undo: in the library, as tools and as commands.

use super::*;

async fn change(scope: &Scope, script: &str) -> String {
    let answer = run(scope, script).await;
    answer.change().id().unwrap_or_else(|| panic!("{}", answer.text())).to_owned()
}

fn journals(yard: &Yard) -> Vec<PathBuf> {
    let folder =
        fs::read_dir(yard.home.join("state/workspaces")).unwrap().next().unwrap().unwrap().path();
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.file_stem().unwrap() == "history");
    paths.sort();
    paths
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn undo_restores_bytes_and_modes_and_can_be_undone() {
    let yard = yard_with(&["script", "private/a", "tree/b"]);
    yard.write("binary", [0, 0xff, b'\r', b'\n']);
    link(&yard, "out", "../elsewhere");
    chmod(&yard, "script", 0o4755);
    chmod(&yard, "private", 0o700);
    let before = snapshot(&yard.workspace);
    let (_host, scope) = start(writer(&yard)).await;
    let id = change(
        &scope,
        "write script x; rm binary; rm out; rmtree private; mkdir new; mv tree new/tree",
    )
    .await;
    let after = snapshot(&yard.workspace);
    assert_eq!(mode(&yard, "script"), 0o755);

    let undo = scope.undo(Some(&id)).await.unwrap();
    assert_eq!(snapshot(&yard.workspace), before);
    scope.undo(undo.id()).await.unwrap();
    assert_eq!(snapshot(&yard.workspace), after);
    let history = scope.history().await.unwrap();
    assert_eq!(
        history.iter().map(|change| change.tool().unwrap()).collect::<Vec<_>>(),
        ["undo", "undo", "files_run"]
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn undo_refuses_if_any_file_has_changed_since() {
    type Meddling = fn(&Yard);
    let meddlings: [(&str, Meddling); 6] = [
        ("a", |yard| _ = yard.write("a", "NEW")),
        ("a", |yard| chmod(yard, "a", 0o700)),
        ("b", |yard| _ = yard.write("b", "back")),
        ("c", |yard| fs::remove_file(yard.path("c")).unwrap()),
        ("d", |yard| _ = yard.write("d", "taken")),
        ("e", |yard| _ = yard.write("e", "edited")),
    ];
    for (path, meddle) in meddlings {
        let yard = yard_with(&["a", "b", "d"]);
        let (_host, scope) = start(writer(&yard)).await;
        change(&scope, "write a new; rm b; write c new; mv d e").await;
        meddle(&yard);
        let before = snapshot(&yard.workspace);
        assert_has(
            &scope.undo(None).await.unwrap_err().to_string(),
            &[&format!(": {path} has changed since")],
        );
        assert_eq!(snapshot(&yard.workspace), before);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn an_older_change_can_be_undone_alone() {
    let yard = yard_with(&["old/a", "old/b"]);
    let (_host, scope) = start(writer(&yard)).await;
    let first = change(&scope, "mkdir new; write new/a 1; rm old/a").await;
    change(&scope, "write new/b 2; rmtree old").await;
    scope.undo(Some(&first)).await.unwrap();
    assert_steps(&run(&scope, "grep . 9").await, "[new/b<2> old/a<old/a>]");
    assert_has(
        &scope.undo(Some("nonsense")).await.unwrap_err().to_string(),
        &["no change `nonsense`"],
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn the_history_tools_keep_to_their_callers_scope() {
    let yard = yard_with(&["src/a", "docs/a"]);
    let (_host, scope) = start(writer(&yard).bundled()).await;
    let inside = change(&scope, "write src/a one").await;
    let outside = change(&scope, "write docs/a two").await;
    let both = change(&scope, "write src/b three; write docs/b three").await;
    let call = async |scope: &Scope, tool, arguments| scope.call(tool, arguments).await.unwrap();

    let text = call(&scope, "list_changes", json!({ "path": "docs", "limit": 1 })).await.text();
    assert_has(
        &text,
        &[&both, "by files_run: docs/b (created), src/b (created)", "+three", "older changes"],
    );
    assert!(!text.contains(&outside));

    let child = scope.child().dir("src").build().unwrap();
    let text = call(&child, "list_changes", json!({})).await.text();
    assert!(text.contains(&inside) && !text.contains("docs"), "{text}");
    for id in [&outside, &both] {
        assert!(call(&child, "undo_change", json!({ "id": id })).await.is_error());
    }
    assert_eq!(
        changed(&call(&child, "undo_change", json!({ "id": inside })).await),
        ["a modified"]
    );
    assert_eq!([yard.read("src/a"), yard.read("docs/a")], ["src/a", "two"]);
    assert!(scope.child().read_only().build().unwrap().undo(None).await.is_err());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn history_obeys_rules_that_came_later() {
    let yard = yard_with(&["a", "b"]);
    let (_host, scope) = start(writer(&yard)).await;
    let (a, b) = (change(&scope, "write a 1").await, change(&scope, "write b 2").await);
    let (_host, scope) = start(writer(&yard).hide("a").protect("b")).await;
    assert_eq!(scope.history().await.unwrap().len(), 1);
    assert!(scope.undo(Some(&a)).await.is_err() && scope.undo(Some(&b)).await.is_err());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn history_is_private_versioned_and_bounded() {
    let yard = Yard::new();
    fs::File::create(yard.path("large")).unwrap().set_len(17 << 20).unwrap();
    fs::File::create(yard.path("huge")).unwrap().set_len(2 << 30).unwrap();
    let (_host, scope) = start(writer(&yard)).await;
    assert_has(&run(&scope, "rm huge").await.text(), &["Nothing was changed", "2 GiB", "1 GiB"]);

    // A full journal is set aside, and its changes can still be undone.
    let id = change(&scope, "rm large").await;
    change(&scope, "write a 1").await;
    let [current, full] = &journals(&yard)[..] else { panic!("not two journals") };
    assert_eq!(current.metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(current.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    scope.undo(Some(&id)).await.unwrap();

    // When the next is set aside, those that are too old or do not fit are deleted.
    let [stale, oversize] =
        [9, 0].map(|time| current.with_file_name(format!("history.{time:020}")));
    fs::File::create(&stale).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::File::create(&oversize).unwrap().set_len(1 << 30).unwrap();
    change(&scope, "rm large").await;
    change(&scope, "write a 2").await;
    assert_eq!([&stale, &oversize, full].map(|path| path.exists()), [false, false, true]);

    fs::write(current, [&b"toolyard"[..], &3_u64.to_le_bytes(), &[7; 100]].concat()).unwrap();
    assert_has(&run(&scope, "write a 3").await.text(), &["Nothing was changed", "newer toolyard"]);
    assert_steps(&run(&scope, "read a").await, "<2>");
}
