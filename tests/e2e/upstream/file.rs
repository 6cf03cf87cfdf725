//! The dialects of mcp.json, and its mistakes.

use super::*;

#[tokio::test]
#[ignore = "needs Node.js"]
async fn every_dialect_is_understood() {
    let yard = Yard::new();
    let server = HttpServer::start(&yard, scripted(&["--http", "0", "--label", "reached"]));
    let url = server.url();
    let commented = format!(
        r#"// For the team.
        {{ "inputs": [], "servers": {{
            "a": {{ "type": "http", "url": "{url}" }}, /* and */
            "b": {{ "type": "streamable-http", "url": "{url}", "autoApprove": [] }},
            "off": {{ "url": "{url}", "disabled": true }},
        }} }}"#
    );
    let windows = format!("\u{feff}{:#}", json!({ "mcpServers": { "c": { "serverUrl": url } } }));
    let files = [
        commented.into_bytes(),
        windows.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json!({ "mcp": { "servers": { "d": { "url": url } } } }).to_string().into(),
        json!({ "mcp": { "e": { "type": "remote", "url": url, "enabled": true } } })
            .to_string()
            .into(),
        json!({ "f": { "url": url, "includeTools": ["label", "die"], "excludeTools": ["die"] } })
            .to_string()
            .into(),
    ];
    let mut builder = yard.builder();
    for (number, content) in files.iter().enumerate() {
        yard.write(format!("{number}.json"), content);
        builder = builder.mcp_config(yard.path(format!("{number}.json")));
    }

    let host = builder.build().await.unwrap();
    for tool in ["a_label", "b_label", "c_label", "d_label", "e_label", "f_label"] {
        offered(&host, tool).await;
        assert_eq!(succeed(&host, tool, json!({})).await, "reached");
    }
    assert!(host.tools().iter().all(|tool| tool.group() != "mcp:off"));
    assert_eq!(host.tools().iter().filter(|tool| tool.group() == "mcp:f").count(), 1);
    assert_eq!(host.warnings(), [""; 0]);
}

#[tokio::test]
async fn a_faulty_entry_is_skipped_with_its_cause() {
    let faults = [
        (
            json!({ "command": "x", "env": { "A": "${TOOLYARD_UNSET}" } }),
            "TOOLYARD_UNSET is not set",
        ),
        (json!({ "command": "x", "args": ["${input:key}"] }), "${input:key}"),
        (json!({ "command": "x", "args": "-y server" }), "`args` must be a list"),
        (json!({ "command": "x", "envFile": "absent.env" }), "absent.env"),
        (json!({ "command": "x", "disabled": "maybe" }), "true or false"),
        (json!({ "command": "x", "cwd": "nowhere" }), "nowhere does not exist"),
        (json!({ "command": "toolyard-absent" }), "`toolyard-absent` was not found"),
        (json!({ "command": "toolyard-absent -y z" }), "arguments belong in `args`"),
        (json!({ "command": "toolyard-absent", "arg": [] }), "the key `arg` has no effect"),
        (json!({ "type": "sse", "url": "unused" }), "`sse` transport is not supported"),
        (json!({ "type": "http" }), "needs a `url`"),
        (json!({ "url": "no-scheme/mcp" }), "http:// or https://"),
        (json!({ "comand": "x" }), "needs a `command` or a `url`"),
        (json!("x"), "must be an object"),
    ];
    for (entry, cause) in faults {
        let yard = Yard::new();
        let host = builder(&yard, json!({ "faulty": entry })).build().await.unwrap();
        assert!(warning(&host, cause).await.starts_with("MCP server `faulty`"));
        host.shutdown().await;
    }
}

#[tokio::test]
async fn a_file_that_makes_no_sense_stops_the_start() {
    for (text, cause) in [
        ("{\n\"mcpServers\": {\n\"a\": }}", "line 3"),
        (r#"{"mcpServers": []}"#, "`mcpServers` must map names to servers"),
        (r#"{"mcpServer": {"a": {"command": "x"}}}"#, "expected {\"mcpServers\""),
        (r#"{"mcpServers": {"a": {}}, "servers": {"a": {}}}"#, "`a` is defined twice"),
        ("", "expected {\"mcpServers\""),
    ] {
        let yard = Yard::new();
        yard.write("mcp.json", text);
        let error = yard.builder().mcp_config(yard.path("mcp.json")).build().await.unwrap_err();
        let error = error.to_string();
        assert!(error.contains("mcp.json") && error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_server_gets_a_minimal_environment_and_what_its_entry_adds() {
    let yard = Yard::new();
    let mut entry = scripted(&[]);
    entry["envFile"] = "server.env".into();
    entry["env"] = json!({
        "HEADER": "Bearer ${SHARED}",
        "EDITOR_STYLE": "${env:SHARED}",
        "FALLBACK": "${TOOLYARD_UNSET:-plan b}",
        "LITERAL": "$${SHARED} $SHARED $(id)",
        "PORT": 8080,
    });
    write_servers(&yard, json!({ "up": entry }));
    yard.write("server.env", "# Keys\r\nexport QUOTED=\"a # b\"\r\n\r\nPORT=1 # overridden\r\n");

    let mut command = yard.command();
    command.args(["call", "up_environment", "--mcp-config"]).arg(yard.path("mcp.json"));
    let output = command.env("SHARED", "${PRIVATE}").env("PRIVATE", "ours alone").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut seen: serde_json::Map<_, _> = serde_json::from_slice(&output.stdout).unwrap();
    assert!(seen.contains_key("PATH"));
    let inherited =
        "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER __CF_USER_TEXT_ENCODING";
    seen.retain(|name, _| !inherited.split(' ').any(|inherited| inherited == name));
    let expected = json!({
        "HEADER": "Bearer ${PRIVATE}",
        "EDITOR_STYLE": "${PRIVATE}",
        "FALLBACK": "plan b",
        "LITERAL": "${SHARED} $SHARED $(id)",
        "PORT": "8080",
        "QUOTED": "a # b",
    });
    assert_eq!(Value::from(seen), expected);
}

#[tokio::test]
async fn tools_cannot_write_what_a_server_runs() {
    let yard = Yard::new();
    yard.write("launcher", "original");
    let runs = |script| json!({ "command": "toolyard-absent", "args": ["--quiet", script] });
    let servers = json!({ "a": runs("launcher"), "b": runs("missing.js") });
    let host = builder(&yard, servers).bundled().build().await.unwrap();
    for path in ["mcp.json", "launcher", "missing.js"] {
        let before = std::fs::read(yard.path(path)).ok();
        fail(&host, "save_to_file", json!({ "path": path, "content": "changed" })).await;
        assert_eq!(std::fs::read(yard.path(path)).ok(), before);
    }
    succeed(&host, "save_to_file", json!({ "path": "other.js", "content": "changed" })).await;
}

#[tokio::test]
async fn a_broken_file_that_came_with_a_skill_is_only_a_warning() {
    let yard = Yard::new();
    yard.write("../skills/notes/SKILL.md", "---\nname: notes\ndescription: Takes notes.\n---\n");
    yard.write("../skills/notes/mcp.json", "{ broken");
    let host = yard.builder().skills(yard.path("../skills")).build().await.unwrap();
    warning(&host, "mcp.json").await;
}

#[tokio::test]
async fn the_first_list_waits_for_a_server_which_may_be_another_toolyard() {
    let yard = Yard::new();
    let (program, env) = (env!("CARGO_BIN_EXE_toolyard"), json!({ "TOOLYARD_HOME": yard.home }));
    let servers = json!({ "inner": { "command": program, "args": ["serve"], "env": env } });
    let host = builder(&yard, servers).build().await.unwrap();
    assert!(host.tools().is_empty());
    host.settled().await;
    // On a machine so busy that it gives up waiting, it has to say so.
    let gave_up = host.warnings().iter().any(|warning| warning.contains("slow to start"));
    assert!(host.tools().find("inner_read_file").is_some() || gave_up);
    host.shutdown().await;
}

#[cfg(unix)]
#[test]
#[ignore = "needs Node.js"]
fn paths_and_variables_mean_what_their_dialect_means() {
    let yard = Yard::new();
    let script = std::fs::read(repo().join("tests/upstreams/scripted.mjs")).unwrap();
    yard.write("../user/up.mjs", &script);
    yard.write("tools/up.mjs", &script);
    yard.write("key", "from a file\n");
    let label = |file: &str, script: &str, label: &str| {
        let entry =
            json!({ "command": installed("node/bin/node"), "args": [script, "--label", label] });
        yard.write(file, json!({ "servers": { "up": entry } }).to_string());
        let mut command = yard.command();
        command.args(["call", "up_label", "--mcp-config", file]);
        let output = command.env("HOME", yard.path("../user")).env("WORD", "set").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap().trim().to_owned()
    };
    for (file, given, meant) in [
        ("mcp.json", "$WORD", "set"),
        ("mcp.json", "Bearer $WORD", "Bearer set"),
        ("mcp.json", "a{env:WORD}b ${env:WORD} $${WORD}", "asetb set ${WORD}"),
        ("mcp.json", "pa$WORD", "pa$WORD"),
        ("mcp.json", "$NOT_SET", "$NOT_SET"),
        ("mcp.json", "~/missing", "~/missing"),
        (".gemini/settings.json", "key=$WORD.", "key=set."),
        ("opencode.json", "Bearer {file:./key}", "Bearer from a file"),
        ("mcp.json", "${workspaceFolderBasename}", "ws"),
    ] {
        assert_eq!(label(file, "~/up.mjs", given), meant);
    }
    assert_eq!(label(".vscode/mcp.json", "tools/up.mjs", "found"), "found");
    let node = installed("node/bin/node");
    let entry = json!({ "command": node, "args": ["up.mjs", "--label", "in"], "cwd": "tools" });
    let file = json!({ "mcp": { "excluded": ["off"] }, "mcpServers": { "up": entry, "off": {} } });
    yard.write(".gemini/settings.json", file.to_string());
    let ran = yard.run(&["call", "up_label", "--mcp-config=.gemini/settings.json"]);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("in\n", ""));
    for script in ["tools/up.mjs", ".vscode/tools/up.mjs"] {
        let path = format!("path={script}");
        yard.run(&[
            "call",
            "save_to_file",
            &path,
            "content=planted",
            "--mcp-config=.vscode/mcp.json",
        ]);
        assert_ne!(std::fs::read(yard.path(script)).unwrap_or_default(), b"planted");
    }
}

#[test]
fn tools_cannot_supply_what_an_editors_entry_would_find_in_the_project() {
    let yard = Yard::new();
    let module = json!({ "command": "toolyard-absent", "args": ["-m", "up"] });
    let script = json!({ "command": "toolyard-absent", "args": ["up.py"], "cwd": "tools" });
    let faulty = json!({ "command": "toolyard-absent", "args": ["c.js"], "envFile": "settings" });
    let servers = json!({ "servers": { "a": module, "b": script, "c": faulty } });
    yard.write(".vscode/mcp.json", servers.to_string());
    for file in ["up.py", "up/__main__.py", "tools/up.py", "c.js", "settings", "a.py"] {
        let may = file == "a.py";
        let path = format!("path={file}");
        yard.run(&["call", "save_to_file", &path, "content=x", "--mcp-config=.vscode/mcp.json"]);
        assert_eq!(yard.path(file).exists(), may, "{file}");
    }
}
