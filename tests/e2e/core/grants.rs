//! A call gets what its tool needs, its plugin was granted and its arguments name, and no more.

use serde_json::json;
use toolyard::{Access, Grant, Host};

use super::{fails, ok, plugin, probe, text};
use crate::support::{Yard, assert_has, guest};

async fn granted(yard: &Yard, grants: impl IntoIterator<Item = Grant>) -> Host {
    let plugin = grants.into_iter().fold(plugin("probe"), |plugin, grant| plugin.grant(grant));
    yard.builder().plugin(plugin).build().await.unwrap()
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn nothing_is_granted_by_default_and_a_refusal_names_the_flag() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    let (read, write) = (json!({ "path": "a.txt" }), json!({ "path": "a.txt", "text": "new" }));

    let host = granted(&yard, []).await;
    fails(host.call("read", read.clone()), &["Refused", "a.txt", "`workspace=read` for `probe`"])
        .await;

    let host = granted(&yard, [Grant::Workspace(Access::Read)]).await;
    assert_eq!(ok(host.call("read", read)).await, "text");
    fails(host.call("write", write.clone()), &["`workspace=write` for `probe`"]).await;

    let host = granted(&yard, [Grant::Workspace(Access::Write)]).await;
    ok(host.call("write", write)).await;
    assert_eq!(yard.read("a.txt"), "new");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_grant_gives_a_tool_no_more_than_it_needs_or_its_effect_allows() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    let host = probe(&yard).build().await.unwrap();
    let file = || json!({ "path": "a.txt" });
    fails(host.call("read_without_need", file()), &["declaration", "`@needs workspace read`"])
        .await;
    fails(host.call("write_with_read_need", file()), &["declaration", "`@needs workspace write`"])
        .await;
    // This guest swallows the error.
    fails(host.call("write_as_reader", file()), &["Refused", "a.txt", "`@effect read`"]).await;
    assert_eq!(yard.read("a.txt"), "text");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn folders_can_be_granted_one_by_one() {
    let yard = Yard::new();
    for file in ["src/a", "out/a", "other/a"] {
        yard.write(file, "text");
    }
    let dirs = [Grant::Dir("src".into(), Access::Read), Grant::Dir("out".into(), Access::Write)];
    let host = granted(&yard, dirs).await;
    ok(host.call("read", json!({ "path": "src/a" }))).await;
    ok(host.call("write", json!({ "path": "out/a", "text": "new" }))).await;
    fails(host.call("write", json!({ "path": "src/a", "text": "new" })), &["Refused"]).await;
    fails(host.call("read", json!({ "path": "other/a" })), &["Refused", "for `probe`"]).await;
}

#[tokio::test]
#[cfg(unix)]
#[ignore = "needs the test guests"]
async fn a_link_in_the_workspace_cannot_move_a_granted_folder() {
    let yard = Yard::new();
    yard.write("../elsewhere/a", "text");
    std::os::unix::fs::symlink(yard.path("../elsewhere"), yard.path("out")).unwrap();
    std::os::unix::fs::symlink(".", yard.path("all")).unwrap();
    for folder in ["out", "./out", "out/", "out/.", "../ws/out", "all", text(&yard.path("out"))] {
        let host = granted(&yard, [Grant::Dir(folder.into(), Access::Write)]).await;
        assert!(host.tools().is_empty(), "{folder}");
        assert_has(&host.warnings().join("\n"), &["is a link"]);
        assert!(host.scope().child().dir(folder).build().is_err(), "{folder}");
    }
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_directory_argument_is_all_that_the_call_sees() {
    let yard = Yard::new();
    yard.write("notes/a", "note");
    yard.write("sibling/a", "private");
    yard.write("../outside/a", "private");
    let host = probe(&yard).build().await.unwrap();
    let call =
        |tool, folder: &str, path: &str| host.call(tool, json!({ "folder": folder, "path": path }));

    assert_eq!(ok(call("read_in", "notes", "a")).await, "note");
    fails(call("read_in", "notes", "../sibling/a"), &["Refused"]).await;
    fails(call("read_in", "notes", text(&yard.path("sibling/a"))), &["Refused"]).await;
    fails(call("read_in", "../outside", "a"), &["outside"]).await;
    fails(call("read_in", "missing", "a"), &["missing"]).await;
    fails(call("write_in_readable", "notes", "b"), &["Refused"]).await;
    fails(call("write_in", "notes", "../sibling/b"), &["Refused"]).await;
    ok(call("write_in", "notes", "b")).await;
    assert_eq!(yard.read("notes/b"), "written");

    let ungranted = granted(&yard, []).await;
    let call = ungranted.call("read_in", json!({ "folder": "notes", "path": "a" }));
    fails(call, &["`workspace=read` for `probe`"]).await;
}

#[test]
#[ignore = "needs the test guests"]
fn a_folder_that_a_person_types_grants_itself_but_lifts_no_rule() {
    let yard = Yard::new();
    yard.write("../outside/a", "text");
    yard.write("../outside/.env", "private");
    let plugin = format!("probe={}", text(&guest("probe")));
    let read =
        |path| yard.run(&["call", "probe_read_in", "folder=../outside", path, "--plugin", &plugin]);
    assert_eq!(read("path=a").stdout, "text\n");
    let hidden = read("path=.env");
    assert!(hidden.code == Some(1) && !hidden.stdout.contains("private"), "{hidden:?}");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn state_is_private_to_a_plugin_a_workspace_and_a_scopes_folder() {
    let yard = Yard::new();
    yard.write("sub/a", "");
    let tally = |scope: toolyard::Scope, tool: &'static str| ok(scope.call(tool, json!({})));
    fails(granted(&yard, []).await.call("tally", json!({})), &["no state folder"]).await;

    let host = granted(&yard, [Grant::State]).await;
    host.add_plugin(plugin("probe").name("twin").prefix("twin").grant(Grant::State)).await.unwrap();
    assert_eq!(tally(host.scope(), "tally").await, "x");
    assert_eq!(tally(granted(&yard, [Grant::State]).await.scope(), "tally").await, "xx");
    assert_eq!(tally(host.scope(), "twin_tally").await, "x");
    assert_eq!(tally(host.scope().child().dir("sub").build().unwrap(), "tally").await, "x");

    let elsewhere =
        yard.builder().workspace(yard.path("sub")).plugin(plugin("probe").grant(Grant::State));
    assert_eq!(tally(elsewhere.build().await.unwrap().scope(), "tally").await, "x");
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn the_environment_holds_the_granted_settings_and_none_of_the_hosts() {
    let yard = Yard::new();
    let host = granted(&yard, [Grant::Env("UNITS".into(), "metric".into())]).await;
    let answer = host.call("environment", json!({})).await.unwrap();
    let pwd = format!("PWD={}", text(&yard.workspace));
    assert_eq!(
        answer.structured().unwrap()["result"],
        json!(["UNITS=metric", pwd, "TOOLYARD_OUTPUT_LIMIT=65536"])
    );
}

#[tokio::test]
async fn a_grant_to_a_plugin_that_does_not_exist_is_an_error() {
    let error =
        Yard::new().builder().bundled().grant("editng", Grant::Camera).build().await.unwrap_err();
    assert_has(&error.to_string(), &["`editng`", "Did you mean `editing`?"]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn rules_match_from_a_folder_that_only_a_plugin_was_granted() {
    let yard = Yard::new();
    let [open, hidden, protected] =
        ["a", "secrets/a", "keep/a"].map(|file| yard.write(format!("../x/{file}"), "text"));
    let granted = plugin("probe").grant(Grant::Dir(yard.path("../x"), Access::Write));
    let host =
        yard.builder().hide("secrets/**").protect("keep/**").plugin(granted).build().await.unwrap();
    ok(host.call("write", json!({ "path": open, "text": "new" }))).await;
    fails(host.call("read", json!({ "path": hidden })), &["`secrets/**`"]).await;
    fails(host.call("write", json!({ "path": protected, "text": "new" })), &["`keep/**`"]).await;
}

#[tokio::test]
async fn no_tool_can_rewrite_the_capture_command_and_a_dry_run_does_not_start_it() {
    let yard = Yard::new();
    let script = yard.write("camera.sh", format!("touch {}", text(&yard.path("ran"))));
    let config =
        format!("[plugins.system]\ncamera = true\ncamera_command = ['sh', '{}']\n", text(&script));
    let builder = yard.builder().bundled().preliminary().config(yard.write("../c.toml", config));
    let host = builder.build().await.unwrap();
    fails(host.call("save_to_file", json!({ "path": "camera.sh", "content": "" })), &["Refused"])
        .await;
    fails(host.call("capture_image", json!({})).dry_run(), &["no dry run"]).await;
    assert!(!yard.path("ran").exists());
}

#[tokio::test]
async fn settings_that_would_be_dropped_or_ignored_are_reported() {
    let yard = Yard::new();
    let config = yard.write("../c.toml", "[tools.delet_file]\neffect = 'read'\n");
    let host = yard.builder().bundled().config(&config).build().await.unwrap();
    assert_has(&host.warnings().join("\n"), &["[tools.delet_file]", "matches no tool"]);

    let late = yard.builder().grant("p", Grant::State).plugin(toolyard::Plugin::file("p.wasm"));
    assert_has(&late.build().await.unwrap_err().to_string(), &["`p`", "after its grants"]);
    let twice = yard.builder().config(&config).config(&config);
    assert_has(&twice.build().await.unwrap_err().to_string(), &["one configuration file"]);
}
