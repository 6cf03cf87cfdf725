//! The choice of mode, the arguments that are rejected, and what `--print` shows.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::Desk;
use crate::support::{Ran, assert_has};

fn print(desk: &Desk, args: &[&str]) -> String {
    let ran = desk.run(&[&["--print", "--unconfined", "--preliminary"], args].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout
}

/// One of the JSON files in the output of `--print`.
fn file(printed: &str, name: &str) -> Value {
    let (_, rest) = printed.split_once(&format!("File $HOME/{name}\n")).unwrap();
    serde_json::from_str(rest.split("\n\n").next().unwrap()).unwrap()
}

#[test]
fn the_mode_is_hybrid_unless_something_rules_that_out() {
    let desk = Desk::new();
    desk.write("src/a", "");
    desk.configure(
        "[profiles]
         unset = {}
         on = { native_agent_tools = true }
         off = { native_agent_tools = false }
         reader = { read_only = true, native_agent_tools = true }
         narrow = { dir = 'src', native_agent_tools = true }",
    );
    for (args, mode) in [
        ("", "hybrid"),
        ("--profile unset", "hybrid"),
        ("--profile on", "hybrid"),
        ("--profile on --mode mcp_only", "mcp_only"),
        ("--profile off", "mcp_only"),
        ("--profile reader --mode hybrid", "mcp_only"),
        ("--profile narrow --mode hybrid", "mcp_only"),
        ("--read-only", "mcp_only"),
        ("--workspace ../user", "mcp_only"),
    ] {
        let args: Vec<_> = ["claude"].into_iter().chain(args.split_whitespace()).collect();
        let printed = print(&desk, &args);
        assert_has(&printed, &[&format!("claude in {mode} mode")]);
        assert_eq!(printed.contains("Grep"), mode == "hybrid", "{args:?}");
    }
}

#[test]
fn arguments_that_would_undo_the_setup_are_rejected() {
    let desk = Desk::new();
    for (args, message) in [
        ("claude -- --tools Bash", "`--tools` is not passed"),
        ("claude -- -p hi --allowedTools=Write", "`--allowedTools` is not passed"),
        ("claude -- --mcp-config other.json", "other MCP servers"),
        ("claude -- --dangerously-skip-permissions", "native shell"),
        ("claude -- --settings {}", "`--settings` is not passed"),
        ("claude -- --model -- --tools Bash", "needs a value"),
        ("claude -- --verbose mcp add x", "`claude mcp` is not an agent's run"),
        ("claude -- --from-next-year", "is not passed"),
        ("codex -- exec -s workspace-write", "`-s` is not passed"),
        ("codex -- exec -c sandbox_mode=danger-full-access", "the setting `sandbox_mode`"),
        ("codex -- exec --config=mcp_servers.a.command=sh", "the setting `mcp_servers`"),
        ("codex -- exec -cfeatures.shell_tool=true", "is not passed"),
        ("codex -- -m gpt-5.5 exec hi", "as the first"),
        ("codex -- hi sandbox -- touch x", "`codex sandbox` is not an agent's run"),
        ("claude -- -r x mcp list", "`claude mcp` is not an agent's run"),
        ("pi -- --tools +bash", "`--tools` is not passed"),
        ("pi -- -e extension.ts", "`-e` is not passed"),
        ("pi -- --api-key=hunter2", "`--api-key` is not passed"),
        ("cursor -- --force", "`--force` is not passed"),
        ("muse -- exec -c run.toolset=[]", "`-c` is not passed"),
        ("codex --env CODEX_HOME", "toolyard sets this variable itself"),
        ("codex --env KEY=hunter2", "name alone"),
    ] {
        let args: Vec<_> =
            "--print --preliminary --unconfined".split(' ').chain(args.split(' ')).collect();
        let ran = desk.run(&args);
        assert_eq!(ran.code, Some(2), "{args:?}");
        assert_has(&ran.stderr, &[message]);
        assert!(!ran.stderr.contains("hunter2"));
    }
    assert_has(
        &print(&desk, &["claude", "--", "--model", "mcp", "-p", "--", "--tools"]),
        &["-- --tools"],
    );
    assert_has(&print(&desk, &["codex", "--", "exec", "-c", "model=x", "-"]), &["codex exec --"]);
}

#[test]
fn print_starts_nothing_and_shows_no_secret() {
    let desk = Desk::new();
    desk.stand_in("claude", "echo > started");
    desk.write("../user/.claude/.credentials.json", "hunter2");
    let server = json!({ "mcpServers": { "a": { "command": desk.path("../bin/claude") } } });
    desk.write("../mcp.json", server.to_string());
    let mut command =
        desk.agent(&["claude", "--print", "--unconfined", "--mcp-config", "../mcp.json"]);

    let printed = Ran::from(command.env("ANTHROPIC_API_KEY", "hunter2").output().unwrap()).stdout;
    assert_has(
        &printed,
        &["--strict-mcp-config", "ANTHROPIC_API_KEY", "Bearer TOKEN", "Login copied"],
    );
    assert!(!printed.contains("hunter2"));
    assert!(!desk.path("started").exists() && !desk.home.join("state/agents").exists());
}

#[test]
fn the_deny_list_follows_hide_and_expose() {
    let desk = Desk::new();
    desk.write(".env.local", "");
    desk.write("secrets/a", "");
    desk.configure("hide = ['secrets/**']\nexpose = ['.env.local']");
    let rule = |path: &str| format!("Read(/{}/{path})", desk.workspace.display());
    let home = desk.absolute("../home/state/agents/RUN/.claude");
    assert_eq!(
        file(&print(&desk, &["claude"]), ".claude/settings.json")["permissions"]["deny"],
        json!([
            format!("Read(/{home}/.credentials.json)"),
            format!("Read(/{home}/toolyard-mcp.json)"),
            rule(".env"),
            rule("secrets"),
            rule("secrets/**"),
        ])
    );
}

#[test]
fn instructions_that_lead_to_a_hidden_or_outside_file_are_left_out() {
    let desk = Desk::new();
    for (target, linked) in [("inside.txt", true), (".env", false), ("../other/outside.txt", false)]
    {
        std::os::unix::fs::symlink(target, desk.path("AGENTS.md")).unwrap();
        assert_eq!(
            print(&desk, &["codex"]).contains("Link $HOME/.codex/AGENTS.md"),
            linked,
            "{target}"
        );
        std::fs::remove_file(desk.path("AGENTS.md")).unwrap();
    }
}

#[test]
fn a_missing_cli_and_a_preliminary_one_are_named() {
    let desk = Desk::new();
    for (cli, message) in
        [("pi", "not on PATH"), ("cursor", "--preliminary"), ("muse", "--preliminary")]
    {
        let ran = desk.run(&[cli]);
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.stderr, &[message]);
    }
}

#[test]
fn muse_is_given_its_toolset_and_one_server() {
    let desk = Desk::new();
    let printed = print(&desk, &["muse", "--mode", "mcp_only", "--", "exec", "hi"]);
    assert_has(&printed, &["muse exec --disable-shell --disable-write hi", "Preliminary:"]);
    let settings = file(&printed, ".config/muse/settings.json");
    assert_eq!(
        settings["run"]["toolset"],
        json!(["web_search", "write_todos", "mcp__toolyard__*"])
    );
    assert_eq!(settings["mcp_servers"]["toolyard"]["transport"], "streamable_http");
    assert_has(&print(&desk, &["muse"]), &["read_file", "subagent_spawn", "can read hidden files"]);
}

#[test]
fn cursors_hook_admits_only_the_tools_in_the_table() {
    let desk = Desk::new();
    for (mode, tool, admitted) in [
        ("hybrid", "Read", true),
        ("hybrid", "MCP:save_to_file", true),
        ("hybrid", "Write", false),
        ("hybrid", "Shell", false),
        ("hybrid", "ToolOfNextYear", false),
        ("mcp_only", "WebSearch", true),
        ("mcp_only", "Read", false),
    ] {
        let hooks = file(&print(&desk, &["cursor", "--mode", mode]), ".cursor/hooks.json");
        let mut shell = desk.command("/bin/sh");
        shell.args(["-c", hooks["hooks"]["preToolUse"][0]["command"].as_str().unwrap()]);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut hook = shell.spawn().unwrap();
        let event = json!({ "hook_event_name": "preToolUse", "tool_name": tool });
        hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();

        let ran = Ran::from(hook.wait_with_output().unwrap());
        let expected =
            if admitted { (Some(0), "{\"permission\":\"allow\"}\n") } else { (Some(2), "") };
        assert_eq!((ran.code, &*ran.stdout), expected, "{tool} in {mode}");
    }
}

#[test]
fn cursor_is_denied_writes_and_a_workspaces_own_servers() {
    let desk = Desk::new();
    let config = file(&print(&desk, &["cursor"]), ".cursor/cli-config.json");
    let hidden = format!("Read({})", desk.absolute(".env"));
    assert_has(&config["permissions"]["deny"].to_string(), &["Shell(*)", "Write(**)", &hidden]);

    desk.write(".cursor/mcp.json", "{}");
    let ran = desk.run(&["cursor", "--preliminary", "--print"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.stderr, &[".cursor/mcp.json", "other MCP servers"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Landlock"]
fn a_cli_in_a_shared_folder_may_read_only_itself_and_its_helpers() {
    let desk = Desk::new();
    for name in ["claude", "claude-helper", "other"] {
        desk.stand_in(name, "");
    }
    let printed = desk.run(&["claude", "--print"]).stdout;
    let is_listed = |path: &str| {
        let path = desk.absolute(path);
        printed.split([' ', ',', '\n']).any(|word| word == path)
    };
    assert!(is_listed("../bin/claude-helper"), "{printed}");
    assert!(!is_listed("../bin") && !is_listed("../bin/other"), "{printed}");
}
