//! `toolyard connect`: its settings must start the same server from any folder.

use std::process::Command;

use serde_json::{Value, json};

use super::client::{Client, Generation, text};
use crate::support::{Yard, assert_has};

/// The server's entry in what `connect` prints.
fn entry(yard: &Yard, client: &str, flags: &[&str]) -> Value {
    let ran = yard.run(&[&["connect", client], flags].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let (mut settings, key): (Value, _) = match client {
        "codex" => (toml::from_str(&ran.stdout).unwrap(), "mcp_servers"),
        "vscode" => (serde_json::from_str(&ran.stdout).unwrap(), "servers"),
        _ => (serde_json::from_str(&ran.stdout).unwrap(), "mcpServers"),
    };
    settings[key]["toolyard"].take()
}

#[test]
fn the_settings_start_the_server_from_another_folder() {
    let yard = Yard::new();
    let folder = "it's a $folder, é";
    yard.write(format!("{folder}/a.txt"), "text");
    yard.write("my.toml", "[profiles.narrow]\nallow = [\"read_file\", \"save_to_file\"]");
    let flags =
        ["--workspace", folder, "--config", "my.toml", "--profile", "narrow", "--read-only"];
    for name in ["claude-desktop", "claude-code", "vscode", "cursor", "codex"] {
        let entry = entry(&yard, name, &flags);
        let mut command = Command::new(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        command.env("TOOLYARD_HOME", entry["env"]["TOOLYARD_HOME"].as_str().unwrap());

        let mut client = Client::start(command.current_dir(&yard.root), Generation::Old, json!({}));
        assert_eq!(client.tool_names(), ["read_file"], "{name}");
        assert_eq!(text(&client.call("read_file", json!({ "path": "a.txt" }))), "text");
    }
}

#[test]
fn every_file_is_given_by_its_absolute_path() {
    let yard = Yard::new();
    let remote = "--plugin=far=oci://registry.example/far:1";
    let flags = ["--plugin=a.wasm", "--plugin=n=b.wasm", remote, "--mcp-config=mcp.json"];
    let path = |name| yard.path(name).display().to_string();
    let expected = json!([
        "serve",
        format!("--workspace={}", yard.workspace.display()),
        format!("--plugin={}", path("a.wasm")),
        format!("--plugin=n={}", path("b.wasm")),
        remote,
        format!("--mcp-config={}", path("mcp.json")),
    ]);
    assert_eq!(entry(&yard, "cursor", &flags)["args"], expected);
}

#[test]
fn mistakes_are_named_and_nothing_is_printed() {
    let yard = Yard::new();
    for (arguments, parts) in [
        (&["connect", "emacs"][..], ["emacs", "claude-desktop"]),
        (&["connect", "cursor", "--profile", "nobody"], ["profile", "nobody"]),
        (&["connect", "cursor", "--workspace", "missing"], ["workspace", "missing"]),
    ] {
        let ran = yard.run(arguments);
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""));
        assert_has(&ran.stderr, &parts);
    }
}
