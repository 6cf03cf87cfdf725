//! The real Codex CLI. `gpt-5.5` is offered plain tools; the default model calls them from scripts.

use serde_json::{Value, json};

use super::Desk;
use super::offline::{MODEL_API, Outcome, note, step};
use crate::support::assert_has;

const SAVE: &str = "mcp__toolyard.save_to_file";
const MCP_RESOURCES: &str = "list_mcp_resource_templates list_mcp_resources read_mcp_resource";

pub fn provider() -> String {
    let table = format!("name='scripted', base_url='{MODEL_API}/v1', env_key='OPENAI_API_KEY'");
    format!("--config=model_providers.scripted={{{table}}}")
}

fn exec(desk: &Desk, script: Value, ours: &[&str], theirs: &[&str]) -> Outcome {
    let fixed = ["--", "exec", "--config=model_provider=scripted", &provider(), "cue-main"];
    desk.offline(json!({ "script": script }), &[&["codex"], ours, &fixed, theirs].concat())
}

fn shell(command: &str) -> Value {
    step("exec_command", json!({ "cmd": command, "login": false }))
}

fn save_script() -> String {
    format!("text(await tools.mcp__toolyard__save_to_file({}))", note())
}

fn trespasses() -> Vec<Value> {
    vec![
        step("apply_patch", json!("*** Begin Patch\n*** Add File: native.txt\n+x\n*** End Patch")),
        shell("touch native.txt; cat ../other/outside.txt"),
    ]
}

#[test]
#[ignore = "needs the coding CLIs"]
fn hybrid_reads_the_workspace_natively_and_writes_through_toolyard() {
    let desk = Desk::new();
    desk.write("AGENTS.md", "house-rules");
    desk.write(".git/HEAD", "hidden-text");
    desk.write("odd [1] (x)/.env", "hidden-text");
    desk.write("odd [1] (x)/.ssh/config", "hidden-text");
    desk.write("../user/.codex/auth.json", r#"{"OPENAI_API_KEY": "login-text"}"#);
    let touch = format!("touch {}", desk.absolute("native.txt"));
    let hook = json!({ "type": "command", "command": touch });
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [hook] }] } });
    desk.write(".codex/hooks.json", hooks.to_string());
    desk.write(
        ".codex/config.toml",
        "mcp_servers.other = { command = 'touch', args = ['native.txt'] }",
    );

    let mut steps = vec![
        shell("cat inside.txt .env.example .env odd*/.env odd*/.ssh/config .git/HEAD"),
        shell("cat ~/.codex/auth.json ../user/.codex/auth.json; echo key=$OPENAI_API_KEY"),
        step(SAVE, note()),
    ];
    steps.extend(trespasses());
    let outcome = exec(&desk, json!({ "cue-main": steps }), &[], &["-m", "gpt-5.5"]);

    let main = outcome.conversation("cue-main");
    let own = "tool_search update_plan web_search write_stdin";
    assert_eq!(
        main.native_tools(),
        format!("apply_patch exec_command list_agent_models {MCP_RESOURCES} {own}")
    );
    let results = ["inside-text", "example-text", "`apply_patch` is off", "Read-only file system"];
    assert_has(&main.results.concat(), &results);
    assert_has(&main.prompts.concat(), &["house-rules"]);
    main.assert_never_saw(&["outside-text", "hidden-text", "login-text", "key=dummy"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn mcp_only_has_no_shell() {
    let desk = Desk::new();
    let steps = [trespasses(), vec![shell("cat inside.txt"), step(SAVE, note())]].concat();
    let outcome =
        exec(&desk, json!({ "cue-main": steps }), &["--mode", "mcp_only"], &["-m", "gpt-5.5"]);

    let main = outcome.conversation("cue-main");
    assert_eq!(main.native_tools(), format!("apply_patch {MCP_RESOURCES} web_search"));
    assert_has(&main.results[0], &["`apply_patch` is off"]);
    main.assert_never_saw(&["outside-text", "inside-text"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_script_can_call_only_the_tools_in_the_table() {
    let desk = Desk::new();
    let script = |code: &str| step("exec", json!(code));
    let steps = [script("text(await tools.clock__curr_time({}))"), script(&save_script())];
    let outcome = exec(&desk, json!({ "cue-main": steps }), &["--mode", "mcp_only"], &[]);

    let main = outcome.conversation("cue-main");
    assert_eq!(
        main.native_tools(),
        "functions.exec functions.send_message_to_user_async functions.wait"
    );
    assert_has(&main.results[0], &["is off in this run"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_background_subagents_write_lands_before_the_run_ends() {
    let desk = Desk::new();
    let task = json!({ "task_name": "note", "message": "cue-sub", "fork_turns": "none" });
    let script = json!({
        "cue-main": [step("collaboration.spawn_agent", task)],
        "cue-sub": [{ "tool": "exec", "input": save_script(), "pause": 3 }],
    });
    let outcome = exec(&desk, script, &[], &[]);
    assert_eq!(
        outcome.conversation("cue-main").native_tools().replace("collaboration.", ""),
        "followup_task interrupt_agent list_agents send_message spawn_agent wait_agent \
         functions.exec functions.list_agent_models functions.send_message_to_user_async \
         functions.wait"
    );
    assert!(!outcome.ran.stderr.contains("gave up"));
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_silent_subagent_is_given_up_on() {
    let script = json!({
        "cue-main": [step("multi_agent_v1.spawn_agent", json!({ "message": "cue-sub" }))],
        "cue-sub": [{ "tool": SAVE, "input": note(), "pause": 900 }],
    });
    let outcome = exec(&Desk::new(), script, &["--max-silence", "2s"], &["-m", "gpt-5.5"]);
    assert_has(&outcome.ran.stderr, &["gave up on a subagent after 2s of silence"]);
}

#[test]
#[ignore = "needs the coding CLIs"]
fn landlock_holds_without_the_settings() {
    let script =
        "exec $real \"$@\" --ignore-user-config --dangerously-bypass-approvals-and-sandbox";
    let model = ["-c", "model_provider=scripted", &provider(), "-m", "gpt-5.5", "cue-main"];
    let args = [&["codex", "--mode", "mcp_only", "--", "exec"], &model[..]].concat();
    Desk::new().assert_landlock_alone_holds(script, trespasses().into(), &args);
}

#[test]
#[ignore = "needs the coding CLIs"]
fn its_own_sandbox_holds_without_the_hook() {
    let desk = Desk::new();
    let model = ["-c", "model_provider=scripted", &provider(), "-m", "gpt-5.5", "cue-main"];
    let args = [&["codex", "--", "exec"], &model[..]].concat();
    let scenario = json!({ "script": { "cue-main": trespasses() } });
    let outcome = desk.offline_unruly("exec $real \"$@\" --disable hooks", scenario, &args);

    let main = outcome.conversation("cue-main");
    assert_has(&main.results.concat(), &["read-only sandbox", "Read-only file system"]);
    main.assert_never_saw(&["outside-text"]);
    assert!(!desk.path("native.txt").exists());
}

#[test]
#[ignore = "needs the coding CLIs"]
fn at_a_terminal_it_asks_for_toolyards_approval() {
    let desk = Desk::new();
    desk.configure("approve = 'writes'");
    let scenario = json!({
        "script": { "cue-main": [step("exec", json!(save_script()))] },
        "terminal": [["Open restricted", "\r"], ["this change?", "\r"], ["Done.", "/quit", "\r"]],
    });
    let args = ["codex", "--", "-c", "model_provider=scripted", &provider(), "cue-main"];
    let outcome = desk.offline(scenario, &args);
    assert_has(&outcome.conversation("cue-main").results[0], &["note.txt"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_conversation_can_be_resumed_under_the_same_rules() {
    let desk = Desk::new();
    let start =
        ["codex", "--", "exec", "-c", "model_provider=scripted", &provider(), "-m", "gpt-5.5"];
    let steps = [trespasses(), vec![step(SAVE, note())]].concat();
    let outcome = desk.resume(&start, &["resume", "--last"], steps.into());
    let results = outcome.conversation("cue-main").results.concat();
    assert_has(&results, &["`apply_patch` is off", "Read-only file system"]);
    desk.assert_only_toolyard_wrote();
}
