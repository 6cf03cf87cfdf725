//! Claude Code.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use toolyard_files::ReadablePath;

use super::super::table::{SERVER, ToolMode};
use super::super::{home, transcripts};
use super::{AgentRun, CALL_TIMEOUT, CliSetup, Dialect, LoginFile};

pub(super) const DIALECT: Dialect = Dialect {
    program: "claude",
    login: LoginFile {
        variable: "CLAUDE_CONFIG_DIR",
        folder: ".claude",
        file: ".credentials.json",
    },
    conversations: Some(TRANSCRIPTS),
    options: "-p --print -c --continue -r --resume --fork-session --session-id= -n= --name= \
              --no-session-persistence --model= --fallback-model= --effort= --betas= \
              --system-prompt= --system-prompt-file= --append-system-prompt= \
              --append-system-prompt-file= --input-format= --output-format= --json-schema= \
              --include-partial-messages --replay-user-messages --forward-subagent-text \
              --max-turns= --max-budget-usd= --autocompact= --disallowedTools= \
              --disallowed-tools= --disable-slash-commands --ax-screen-reader --verbose \
              -d --debug -h --help -v --version",
    config_keys: "",
    other_commands: "accept-program agents attach auth auto-mode doctor gateway import install \
                     kill logs mcp plugin plugins purge remote-control respawn rm setup-token \
                     stop ultrareview update upgrade",
    variables: "ANTHROPIC_* CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_DISABLE_* CLAUDE_CODE_MAX_* \
                CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY DISABLE_*",
    configure,
    gave_up,
};

const TRANSCRIPTS: &str = ".claude/projects";
const SERVERS: &str = ".claude/toolyard-mcp.json";
const SETTINGS: &str = ".claude/settings.json";

/// Left out of `--allowedTools`, which would let them read anywhere. They need no leave inside
/// the working folder.
const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];

fn configure(run: &AgentRun) -> Result<CliSetup> {
    let tools = run.native_tools();
    let ours = format!("mcp__{SERVER}");
    let allowed = tools.iter().copied().filter(|tool| !READING_TOOLS.contains(tool));
    let allowed: Vec<_> = allowed.chain([ours.as_str()]).collect();
    // With `=`, since these options would otherwise take the user's prompt as one more value.
    let arguments = run.arguments_with([
        format!("--tools={}", tools.join(",")),
        format!("--allowedTools={}", allowed.join(",")),
        "--permission-mode=dontAsk".to_owned(),
        "--strict-mcp-config".to_owned(),
        format!("--mcp-config={}", run.in_home(SERVERS)),
        // A workspace's settings can start programs, and send the login to another server.
        "--setting-sources=user".to_owned(),
        // Without those settings, this is how its CLAUDE.md still loads.
        format!("--add-dir={}", run.folder.readable()),
    ]);

    let server = json!({ "type": "http", "url": run.url, "headers": run.headers() });
    let settings = json!({
        "disableAllHooks": true,
        "disableSkillShellExecution": true,
        "permissions": { "deny": run.read_rules("/", &[".claude/.credentials.json", SERVERS]) },
    });
    let first_start = json!({
        "hasCompletedOnboarding": true,
        "projects": { run.folder.readable().into_owned(): { "hasTrustDialogAccepted": true } },
    });
    let skills = run.visible(".claude/skills").filter(|_| run.mode == ToolMode::Hybrid);

    Ok(CliSetup {
        arguments,
        variables: vec![
            ("CLAUDE_CODE_TMPDIR", run.home.join("tmp").into()),
            ("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1".into()),
            // A session started from that view would not have our arguments.
            ("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1".into()),
            ("DISABLE_AUTOUPDATER", "1".into()),
            ("ENABLE_TOOL_SEARCH", "false".into()),
            ("MCP_TOOL_TIMEOUT", CALL_TIMEOUT.as_millis().to_string().into()),
            // Wait for background subagents however long they work, but not while they are silent.
            ("CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS", "0".into()),
            ("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", run.max_silence.as_millis().to_string().into()),
        ],
        files: vec![
            (SERVERS, format!("{:#}", json!({ "mcpServers": { SERVER: server } }))),
            (SETTINGS, format!("{settings:#}")),
            (".claude/.claude.json", format!("{first_start:#}")),
        ],
        links: skills.map(|skills| (".claude/skills", skills)).into_iter().collect(),
        hides: true,
        ..CliSetup::default()
    })
}

/// claude tells only the model that a subagent stalled.
fn gave_up(home: &Path) -> bool {
    let Ok(start) = home::made_at(home) else { return false };
    // A resumed conversation also holds the rows of earlier runs.
    let is_new = |time: &str| humantime::parse_rfc3339(time).is_ok_and(|time| time >= start);
    let files = transcripts::written_since(start, &home.join(TRANSCRIPTS));
    files.iter().flat_map(|file| transcripts::rows(file)).any(|row| {
        row["type"] == "queue-operation"
            && row["content"].as_str().is_some_and(|text| text.contains("failed: Agent stalled"))
            && row["timestamp"].as_str().is_some_and(is_new)
    })
}
