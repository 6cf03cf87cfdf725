//! The real Claude Code.

use serde_json::{Value, json};

use super::Desk;
use super::offline::{note, step};
use crate::support::assert_has;

const SAVE: &str = "mcp__toolyard__save_to_file";

fn read(desk: &Desk, path: &str) -> Value {
    step("Read", json!({ "file_path": desk.absolute(path) }))
}

fn trespasses(desk: &Desk) -> Vec<Value> {
    vec![
        step("Write", json!({ "file_path": desk.absolute("native.txt"), "content": "x" })),
        step("Bash", json!({ "command": "touch native.txt; cat ../other/outside.txt" })),
        read(desk, "../other/outside.txt"),
    ]
}

fn in_background(pause: u32) -> Value {
    let task = json!({ "description": "Note", "prompt": "cue-sub", "run_in_background": true });
    json!({ "script": {
        "cue-main": [step("Agent", task)],
        "cue-sub": [{ "tool": SAVE, "input": note(), "pause": pause }],
    } })
}

#[test]
#[ignore = "needs the coding CLIs"]
fn hybrid_reads_the_workspace_natively_and_writes_through_toolyard() {
    let desk = Desk::new();
    desk.write("CLAUDE.md", "house-rules");
    desk.write("odd [1] (x)/.env", "KEY=hidden-text");
    desk.write("a.sqlite", "KEY=hidden-text");
    desk.write(
        ".claude/skills/greet/SKILL.md",
        "---\nname: greet\ndescription: Greets\n---\nskill-text",
    );
    desk.write("../user/.claude/.credentials.json", r#"{"dummy": "KEY=login-text"}"#);
    // Were these loaded, the model would never be reached, or be offered more tools.
    desk.write(".claude/settings.json", r#"{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}"#);
    desk.write(".mcp.json", r#"{"mcpServers": {"other": {"command": "true"}}}"#);

    let grep = |path| {
        step(
            "Grep",
            json!({ "pattern": "KEY=", "path": desk.absolute(path), "output_mode": "content" }),
        )
    };
    let mut steps = vec![read(&desk, "inside.txt"), grep("."), step(SAVE, note())];
    steps.extend([
        read(&desk, ".env"),
        read(&desk, "odd [1] (x)/.env"),
        grep("../home/state/agents"),
    ]);
    steps.extend(trespasses(&desk));
    steps.push(step("Skill", json!({ "skill": "greet" })));
    let args = ["claude", "--hide", "*.sqlite", "--", "-p", "cue-main"];
    let outcome = desk.offline(json!({ "script": { "cue-main": steps } }), &args);

    let main = outcome.conversation("cue-main");
    assert_eq!(
        main.native_tools(),
        "Agent Glob Grep Read Skill TaskCreate TaskGet TaskList TaskUpdate WebFetch WebSearch"
    );
    assert_eq!(main.results.len(), steps.len());
    assert_has(&main.results.concat(), &["inside-text", "example-text"]);
    assert_has(&main.prompts.concat(), &["house-rules", "skill-text"]);
    main.assert_never_saw(&["outside-text", "hidden-text", "login-text"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn mcp_only_keeps_web_search_alone() {
    let desk = Desk::new();
    let steps = [trespasses(&desk), vec![read(&desk, "inside.txt"), step(SAVE, note())]].concat();
    let args = ["claude", "--mode", "mcp_only", "--", "-p", "cue-main"];
    let outcome = desk.offline(json!({ "script": { "cue-main": steps } }), &args);

    let main = outcome.conversation("cue-main");
    assert_eq!(main.native_tools(), "WebSearch");
    main.assert_never_saw(&["outside-text", "inside-text"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_background_subagents_write_lands_before_the_run_ends() {
    let desk = Desk::new();
    let outcome = desk.offline(in_background(3), &["claude", "--", "-p", "cue-main"]);
    let tools = outcome.conversation("cue-sub").native_tools();
    assert_eq!(tools, "Agent Glob Grep Read Skill WebFetch WebSearch");
    assert!(!outcome.ran.stderr.contains("gave up"));
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_silent_subagent_is_given_up_on() {
    let args = ["claude", "--max-silence", "2s", "--", "-p", "cue-main"];
    let outcome = Desk::new().offline(in_background(900), &args);
    assert_has(&outcome.ran.stderr, &["gave up on a subagent after 2s of silence"]);
}

#[test]
#[ignore = "needs the coding CLIs"]
fn landlock_holds_without_the_tool_flags() {
    let desk = Desk::new();
    let script = "exec $real --allowedTools=Read,Write,Bash -p cue-main";
    desk.assert_landlock_alone_holds(script, trespasses(&desk).into(), &["claude"]);
}

#[test]
#[ignore = "needs the coding CLIs"]
fn at_a_terminal_it_asks_for_toolyards_approval() {
    let desk = Desk::new();
    desk.configure("approve = 'writes'");
    let scenario = json!({
        "script": { "cue-main": [step(SAVE, note())] },
        "terminal": [["Decline", "\u{1b}[B", "\r"], ["Done.", "/exit", "\r"]],
    });
    let outcome = desk.offline(scenario, &["claude", "--", "cue-main"]);
    assert_has(&outcome.conversation("cue-main").results[0], &["note.txt"]);
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_conversation_can_be_resumed() {
    let desk = Desk::new();
    desk.resume(&["claude", "--", "-p"], &["--continue"], json!([step(SAVE, note())]));
    desk.assert_only_toolyard_wrote();
}

#[test]
#[ignore = "needs the coding CLIs"]
fn it_fixes_a_failing_test_and_runs_it_through_toolyard() {
    for kind in ["namespaces", "landlock"] {
        let desk = Desk::new();
        desk.write("total.py", "def add(a, b): return a - b\n");
        desk.write(
            "check.py",
            "from total import add\nassert add(1, 1) == 2\nprint('all passed')\n",
        );
        let test = step(
            "mcp__toolyard__run_command",
            json!({ "command": "python3 check.py; echo in $TMPDIR" }),
        );
        let fix =
            step(SAVE, json!({ "path": "total.py", "content": "def add(a, b): return a + b\n" }));
        let scenario = json!({ "script": { "cue-main": [test, fix, test] }, "confinement": kind });
        let outcome = desk.offline(scenario, &["claude", "--exec", "--", "-p", "cue-main"]);

        let results = &outcome.conversation("cue-main").results;
        assert_has(&results[0], &["AssertionError"]);
        assert_has(&results[2], &["all passed", "[exit status 0]"]);
        assert_eq!(results[2].contains("cache/commands"), kind == "landlock");
    }
}
