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
    let (name, entry) = settings[key].as_object_mut().unwrap().iter_mut().next().unwrap();
    assert_eq!(name == "toolyard", client != "claude-desktop");
    entry.take()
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
fn two_projects_do_not_share_a_name_in_one_file() {
    let yard = Yard::new();
    let name = |folder: &str| {
        yard.write(format!("{folder}/a.txt"), "");
        let printed = yard.run(&["connect", "claude-desktop", "--workspace", folder]).stdout;
        let settings: Value = printed.parse().unwrap();
        settings["mcpServers"].as_object().unwrap().keys().next().unwrap().clone()
    };
    let [first, second] = ["a/my app", "b/my app"].map(name);
    assert!(first != second && first.starts_with("toolyard-myapp-"), "{first}, {second}");
}

#[cfg(unix)]
#[test]
fn the_environment_that_the_server_needs_is_carried_over_or_named() {
    let yard = Yard::new();
    let secret = "[plugins.research.secrets]\nbrave = { env = 'KEY', host = 'api.example' }";
    yard.write("../xdg/toolyard/toolyard.toml", format!("mcp_config = ['mcp.json']\n{secret}"));
    let server = json!({ "up": { "command": "true", "env": { "A": "${TOKEN}" } } });
    yard.write("../xdg/toolyard/mcp.json", server.to_string());
    for (client, parts) in [
        ("claude-code", [r#""KEY": "${KEY}""#, "${TOKEN}"]),
        ("vscode", [r#""KEY": "${env:KEY}""#, "${env:TOKEN}"]),
        ("codex", ["env_vars", r#"["KEY", "TOKEN"]"#]),
        ("claude-desktop", ["KEY, TOKEN", "under `env`"]),
    ] {
        let mut command = yard.command();
        command
            .env_clear()
            .env("HOME", yard.path("../user"))
            .env("XDG_CONFIG_HOME", yard.path("../xdg"));
        let output = command
            .envs([("KEY", "sesame"), ("TOKEN", "sesame")])
            .args(["connect", client])
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_has(&printed, &[parts[0], parts[1], "XDG_CONFIG_HOME", "/xdg\""]);
        assert!(!printed.contains("sesame"));
    }
}

#[test]
fn write_adds_the_entry_and_keeps_the_rest() {
    let yard = Yard::new();
    let json = "\u{feff}// Mine\r\n{\r\n\t\"servers\": {\r\n\t\t\"a\": { \"n\": 1.50 }, /* kept */\r\n\t},\r\n}";
    let toml = "# Mine\r\nmodel   = 'm' # kept\r\n\r\n[mcp_servers.a]\r\nn = 1_000\r\n";
    let inline = "mcp_servers = { a = { n = 1 } }\n";
    for (client, file, old) in [
        ("vscode", ".vscode/mcp.json", json),
        ("codex", ".codex/config.toml", toml),
        ("codex", ".codex/config.toml", inline),
        ("codex", ".codex/config.toml", "# Only this\r\n"),
        ("cursor", ".cursor/mcp.json", ""),
    ] {
        yard.write(file, old);
        assert_has(&yard.run(&["connect", client, "--write"]).stdout, &["Wrote", file]);
        let new = yard.read(file);
        assert_eq!(new.starts_with('#'), old.starts_with('#'), "{new}");
        let mut rest = new.chars();
        assert!(old.chars().all(|kept| rest.any(|it| it == kept)), "{new}");
        assert_eq!(new.replace("\r\n", "").contains('\n'), !old.contains('\r'), "{new:?}");
        let written: Value = match client {
            "codex" => toml::from_str::<Value>(&new).unwrap()["mcp_servers"].take(),
            _ => {
                let text = new.trim_start_matches('\u{feff}');
                let all: Value = jsonc_parser::parse_to_serde_value(text, &<_>::default()).unwrap();
                all.as_object().unwrap().values().next().unwrap().clone()
            }
        };
        assert_eq!(written["toolyard"], entry(&yard, client, &[]), "{new}");
        assert_has(&yard.run(&["connect", client, "--write"]).stdout, &["already"]);
    }

    yard.write(".mcp.json", r#"{"mcpServers": {"toolyard": {"args": [], "env": {"OWN": "1"}}}}"#);
    yard.run(&["connect", "claude-code", "--write", "--read-only"]);
    assert_has(&yard.read(".mcp.json"), &["--read-only", r#""OWN": "1""#]);
}

#[test]
fn write_names_the_flags_that_it_drops() {
    let yard = Yard::new();
    for client in ["cursor", "codex"] {
        let first = yard.run(&["connect", client, "--write", "--read-only", "--hide=*.db"]);
        assert!(!first.stdout.contains("no longer"));
        let second = yard.run(&["connect", client, "--write", "--exec"]);
        assert_has(&second.stdout, &["no longer has `--hide=*.db --read-only`"]);
    }
}

#[test]
fn a_command_that_may_not_last_gets_a_warning() {
    let yard = Yard::new();
    let said = |words: Value| {
        let mut command = yard.command();
        command.env("TOOLYARD_STARTED_BY", words.to_string()).args(["connect", "cursor"]);
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    assert_has(&said(json!(["/home/a/.cache/pnpm/dlx/1/toolyard"])), &["in a cache"]);
    assert_has(&said(json!(["uvx", "--from", "toolyard==1", "toolyard"])), &["package index"]);
    assert_eq!(said(json!(["npx", "--registry=http://r", "toolyard@1"])).lines().count(), 1);
}

#[test]
fn write_keeps_the_users_variables_and_names_an_unset_one() {
    let yard = Yard::new();
    let server = |name| json!({ "command": "x", "env": { "A": format!("${{{name}}}") } });
    yard.write("up.json", json!({ "a": server("TOKEN"), "b": server("UNSET_ONE") }).to_string());
    for (client, file, old, kept) in [
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers.toolyard.env_vars = ['MINE']",
            "'MINE', \"TOKEN\"",
        ),
        (
            "claude-code",
            ".mcp.json",
            r#"{"mcpServers":{"toolyard":{"env":{"TOKEN":"own"}}}}"#,
            "\"own\"",
        ),
    ] {
        yard.write(file, old);
        let mut command = yard.command();
        command.env("TOKEN", "1").args(["connect", client, "--write", "--mcp-config=up.json"]);
        assert_has(&String::from_utf8(command.output().unwrap().stderr).unwrap(), &["UNSET_ONE"]);
        assert_has(&yard.read(file), &[kept, "--mcp-config"]);
    }
}

#[test]
fn a_server_does_not_start_itself_from_its_clients_file() {
    let yard = Yard::new();
    yard.write(".mcp.json", r#"{"mcpServers": {}}"#);
    yard.run(&["connect", "claude-code", "--write", "--mcp-config=.mcp.json"]);
    let listed = yard.run(&["tools", "--mcp-config=.mcp.json"]).stdout;
    assert!(listed.contains("toolyard_read_file") && !listed.contains("toolyard_toolyard_"));
}

#[test]
fn write_refuses_a_file_that_it_cannot_parse() {
    let yard = Yard::new();
    for (client, file, old, cause) in [
        ("claude-code", ".mcp.json", &b"{\n\"a\": 1 \"b\": 2}"[..], "line 2"),
        ("claude-code", ".mcp.json", b"[]", "not a JSON object"),
        ("claude-code", ".mcp.json", b"{\"mcpServers\": 1}", "`mcpServers` is not an object"),
        ("cursor", ".cursor/mcp.json", br#"{"mcpServers":{},"mcpServers":{}}"#, "twice"),
        ("claude-code", ".mcp.json", b"{\"caf\xe9\": 1}", "not UTF-8"),
        ("codex", ".codex/config.toml", b"[mcp_servers.toolyard]\nurl = 'x'", "at a URL"),
        ("codex", ".codex/config.toml", b"a = \n", "line 1"),
    ] {
        yard.write(file, old);
        let ran = yard.run(&["connect", client, "--write"]);
        assert_has(&ran.stderr, &["is left as it was", cause]);
        assert_eq!((ran.code, &std::fs::read(yard.path(file)).unwrap()[..]), (Some(2), old));
    }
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
