//! What the keys and grants do.

use std::fs;

use super::run_with;
use crate::support::{Yard, assert_has, repo};

/// A component with one tool, `ping`, and no declaration, so that it gets whatever is granted.
fn plugin() -> Vec<u8> {
    let text = r#"(component
        (core module $m (func (export "ping")))
        (core instance $i (instantiate $m))
        (func (export "ping") (canon lift (core func $i "ping"))))"#;
    wat::parse_str(text).unwrap()
}

#[test]
fn the_manuals_example_loads() {
    let manual = fs::read_to_string(repo().join("docs/configuration.md")).unwrap();
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let yard = Yard::new();
    for file in ["project/src/a", "project/out/a", "docs/a", "skills/a"] {
        yard.write(format!("../user/{file}"), "");
    }
    yard.write("../conf/mcp.json", r#"{"mcpServers": {}}"#);
    yard.write("../conf/notes.wasm", plugin());
    let config = yard.write("../conf/toolyard.toml", example);

    let tools = |args: &[&str]| {
        let mut command = yard.command();
        command.env("HOME", yard.path("../user")).env("USERPROFILE", yard.path("../user"));
        command.env("NOTES_TOKEN", "hunter2").arg("tools").arg("--config").arg(&config);
        let output = command.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let reach = ["src (read)", "out (write)", "net api.example.com", "secret token", "docs (read)"];
    assert_has(&tools(&[]), &reach);
    let reviewer = tools(&["--profile", "reviewer"]);
    assert!(reviewer.contains("read_file") && !reviewer.contains("edit_file"), "{reviewer}");
}

#[test]
fn a_flag_grants_what_its_key_does() {
    let yard = Yard::new();
    yard.write("notes.wasm", plugin());
    yard.write("a:b/file", "");
    let tools = ["tools", "--plugin", "notes.wasm"];
    assert_has(&yard.run(&tools).stdout, &["notes reaches nothing"]);

    for (key, flag, reach) in [
        ("workspace = 'read'", "notes:workspace=read", "the workspace (read)"),
        ("dirs = { 'a:b' = 'write' }", "notes:dir=a:b:write", "a:b (write)"),
        ("net = ['localhost:8080']", "notes:net=localhost:8080", "net localhost:8080"),
        ("state = true", "notes:state", "reaches state"),
        ("skills = true", "notes:skills", "reaches skills"),
        ("system = true", "notes:system", "reaches system"),
        ("camera = true", "notes:camera", "reaches camera"),
    ] {
        let by_key = run_with(&yard, format!("[plugins.notes]\n{key}"), &tools);
        let by_flag = run_with(&yard, "", &[&tools[..], &["--grant", flag]].concat());
        assert_has(
            by_key.stdout.lines().find(|it| it.contains("notes reaches")).unwrap(),
            &[reach],
        );
        assert_eq!(by_key.stdout, by_flag.stdout);
    }
}

#[test]
fn a_prefix_and_an_override_change_the_listing() {
    let yard = Yard::new();
    yard.write("../home/config/notes.wasm", plugin());
    let config = "plugins.notes = { source = 'notes.wasm', prefix = 'my' }
                  tools.my_ping = { effect = 'destructive', stability = 'deprecated' }";
    let listing = run_with(&yard, config, &["tools"]).stdout;
    assert_has(&listing, &["my_ping()  [destructive]", "Deprecated:"]);
}

#[test]
fn paths_start_at_the_files_folder_and_flags_win() {
    let yard = Yard::new();
    yard.write("../other/a.txt", "from the file's workspace");
    yard.write("a.txt", "from the flag's workspace");
    let (config, read) = ("workspace = '../../other'", ["call", "read_file", "path=a.txt"]);
    assert_has(&run_with(&yard, config, &read).stdout, &["the file's"]);
    let with_flag = [&read[..], &["--workspace", "."]].concat();
    assert_has(&run_with(&yard, config, &with_flag).stdout, &["the flag's"]);
}

#[test]
fn a_file_in_the_workspace_loads_only_when_it_is_named() {
    let yard = Yard::new();
    yard.write(".env", "KEY=1");
    yard.write("toolyard.toml", "expose = ['.env']");
    assert_eq!(yard.run(&["call", "read_file", "path=.env"]).code, Some(1));
    let named = yard.run(&["call", "read_file", "path=.env", "--config", "toolyard.toml"]);
    assert_has(&named.stdout, &["KEY=1"]);
}

#[test]
fn a_plugins_limits_start_from_the_hosts() {
    let yard = Yard::new();
    let save = |config: &str| {
        run_with(&yard, config, &["call", "save_to_file", "path=a", "content=0123456789"]).code
    };
    assert_eq!(save("plugins.editing.limits.timeout = '1m'\nlimits.writes = 4"), Some(1));
    assert_eq!(save("plugins.editing.limits.writes = '1KiB'\nlimits.writes = 4"), Some(0));
}
