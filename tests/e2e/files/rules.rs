//! `hide`, `protect`, `expose` and the files that toolyard loads.

use super::*;

const HIDDEN: &[&str] = &[
    ".git/config",
    ".env",
    "app/.env.production",
    "certs/server.key",
    "home/.ssh/known_hosts",
    "id_ed25519",
    ".aws/credentials",
    ".config/gcloud/credentials.db",
];

const PROTECTED: &[&str] = &[
    ".mcp.json",
    ".claude/settings.json",
    "app/.vscode/tasks.json",
    ".husky/pre-commit",
    ".envrc",
];

#[tokio::test]
#[ignore = "needs the test guests"]
async fn defaults_hide_secrets_until_they_are_exposed() {
    let yard = yard_with(HIDDEN);
    let (_host, scope) = start(writer(&yard)).await;
    for path in HIDDEN {
        for step in ["read", "stat", "rm"] {
            refused(
                &yard,
                &scope,
                &format!("{step} {path}"),
                &[path, "default hide rule", "`expose`"],
            )
            .await;
        }
        refused(&yard, &scope, &format!("write {path} x"), &[path]).await;
    }
    assert_steps(&run(&scope, "ls .; ls app; walk .").await, "[.config app certs home]; []; []");

    let (_host, scope) =
        start(HIDDEN.iter().fold(writer(&yard), |builder, path| builder.expose(*path))).await;
    for path in HIDDEN {
        assert_steps(
            &run(&scope, &format!("read {path}; write {path} x")).await,
            &format!("<{path}>; ok"),
        );
    }
    refused(&yard, &scope, "write .git/HEAD x", &["`.git`"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn templates_and_public_keys_are_not_hidden() {
    let yard = yard_with(&[
        ".env.example",
        ".env.local.sample",
        ".env.template",
        ".gitignore",
        "id_rsa.pub",
    ]);
    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(
        &run(&scope, "ls .").await,
        "[.env.example .env.local.sample .env.template .gitignore id_rsa.pub]",
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_refusal_does_not_tell_whether_the_file_exists() {
    let (with, without) = (yard_with(&[".git/a/b", "../out/a/b"]), Yard::new());
    let script =
        "stat .git/a/b; stat .git/a/b/c; ls .git/a/..; stat ../out/a/b/c; stat ../out/../ws";
    let mut texts = Vec::new();
    for yard in [with, without] {
        let (_host, scope) = start(writer(&yard)).await;
        texts.push(run(&scope, script).await.text().replace(yard.root.to_str().unwrap(), ""));
    }
    assert_eq!(texts[0], texts[1]);
    assert_eq!(texts[0].matches("PermissionDenied").count(), 5);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn defaults_protect_what_starts_programs_until_it_is_exposed() {
    let yard = yard_with(PROTECTED);
    yard.write("plain", "plain");
    let (_host, scope) = start(writer(&yard)).await;
    for path in PROTECTED {
        assert_steps(&run(&scope, &format!("read {path}")).await, &format!("<{path}>"));
        for script in ["append @ x", "rm @", "mv @ other", "mv plain @", "date @ 5"] {
            refused(&yard, &scope, &script.replace('@', path), &["default protect rule"]).await;
        }
    }
    for script in ["mkdir .cursor", "write app/.mcp.json x", "ln app .codex", "mv plain app/.envrc"]
    {
        refused(&yard, &scope, script, &["default protect rule"]).await;
    }

    let (_host, scope) = start(writer(&yard).expose(".mcp.json").expose(".cursor")).await;
    assert_steps(
        &run(&scope, "append .mcp.json x; mkdir .cursor; write .cursor/a x").await,
        "ok; ok; ok",
    );
    refused(&yard, &scope, "write .cursor/.env x", &["`.env`"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn patterns_add_to_the_defaults() {
    let yard =
        yard_with(&["secrets/a", "src/secrets/a", "src/Cargo.lock", "src/x.db", "top", "src/top"]);
    let script = "read secrets/a; read src/x.db; read top; write src/Cargo.lock x";
    let builder = writer(&yard).hide("secrets/**").hide("*.db").hide("/top").protect("Cargo.lock");
    let (_host, scope) = start(builder.expose("x.db")).await;
    let rules = [
        "hide rule `secrets/**`",
        "hide rule `*.db`",
        "hide rule `/top`",
        "protect rule `Cargo.lock`",
    ];
    refused(&yard, &scope, script, &rules).await;
    assert_steps(
        &run(&scope, "ls .; walk .").await,
        "[src]; [src/Cargo.lock src/secrets/a src/top]",
    );

    let (_host, scope) = start(writer(&yard)).await;
    assert_steps(&run(&scope, script).await, "<secrets/a>; <src/x.db>; <top>; ok");
}

#[tokio::test]
async fn a_pattern_that_cannot_work_is_an_error() {
    for pattern in ["a[", "!keep", "../up", ""] {
        let error = Yard::new().builder().hide(pattern).build().await.unwrap_err().to_string();
        assert_has(&error, &["`hide`", pattern]);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn rules_hold_in_every_spelling() {
    let yard = yard_with(&["src/a", ".env"]);
    let (_host, scope) = start(writer(&yard).hide("café")).await;
    let absolute = yard.path(".env").display().to_string();
    for path in [
        "src/../.env",
        "./src/.././/.env",
        "../ws/.env",
        &absolute,
        ".ENV",
        ".g\u{200c}it",
        ".\u{17f}sh",
        "CAFE\u{301}",
    ] {
        refused(&yard, &scope, &format!("write {path} x"), &["hide rule"]).await;
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_folder_with_a_hidden_or_protected_entry_stays() {
    let yard =
        yard_with(&["a/deep/.env", "a/file", "b/.vscode/x", "c/key", "empty/file", "config/x"]);
    let (_host, scope) = start(writer(&yard).hide("config/prod/key")).await;
    for (script, rule) in [
        ("mv a moved", "`.env`"),
        ("rmtree a", "`.env`"),
        ("rm empty/file; mv empty a/deep", "`.env`"),
        ("mv b moved", "`.vscode`"),
        ("rmtree b", "`.vscode`"),
        ("mv c config/prod", "`config/prod/key`"),
        ("ln ../c config/prod", "get round"),
    ] {
        refused(&yard, &scope, script, &[rule]).await;
    }
    assert_steps(&run(&scope, "mv c config/test; rmtree empty").await, "ok; ok");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn neither_a_scope_nor_an_argument_lifts_a_rule() {
    let yard = yard_with(&["src/private/a", ".git/config"]);
    let (_host, scope) = start(writer(&yard).hide("src/private/**")).await;
    let child = scope.child().dir("src").build().unwrap();
    refused(&yard, &child, "read private/a", &["`src/private/**`"]).await;
    for folder in ["src/private", ".git"] {
        let answer = scope
            .call("files_peek", json!({ "folder": folder, "script": "ls $DIR" }))
            .await
            .unwrap();
        assert!(answer.is_error());
        assert_has(&answer.text(), &["Refused", "hide rule"]);
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn loaded_files_cannot_be_changed_or_planted() {
    let yard = yard_with(&["plain", "real/other"]);
    fs::create_dir(yard.path("tools")).unwrap();
    fs::copy(guest("files"), yard.path("real/files.wasm")).unwrap();
    link(&yard, "tools/link", "../real");
    let loaded =
        Plugin::file(yard.path("tools/link/files.wasm")).grant(Grant::Workspace(Access::Write));
    let (_host, scope) =
        start(yard.builder().plugin(loaded).skills(yard.path("later/skills"))).await;
    for script in [
        "write real/files.wasm x",
        "rm tools/link",
        "mv tools moved",
        "mv real moved",
        "mkdirs later/skills",
        "ln real later",
    ] {
        refused(&yard, &scope, script, &["toolyard loads"]).await;
    }
    assert_steps(
        &run(&scope, "write real/other x; mkdir later; write later/a x").await,
        "ok; ok; ok",
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn toolyards_own_folders_are_hidden_even_inside_the_workspace() {
    let yard = yard_with(&["a"]);
    let (_host, scope) = start(writer(&yard).workspace(&yard.root)).await;
    assert_steps(&run(&scope, "write ws/a b; ls home").await, "ok; []");
    for script in ["ls home/state", "ls home/cache", "mkdir home/config", "mv home moved"] {
        refused(&yard, &scope, script, &["by the sandbox"]).await;
    }
}
