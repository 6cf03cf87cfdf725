//! OpenAI's Codex CLI.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};
use toolyard_files::ReadablePath;

use super::super::subagents;
use super::super::table::{SERVER, ToolMode};
use super::{AgentRun, CALL_TIMEOUT, CliSetup, Dialect, LoginFile};

pub(super) const DIALECT: Dialect = Dialect {
    program: "codex",
    login: LoginFile { variable: "CODEX_HOME", folder: ".codex", file: "auth.json" },
    conversations: Some(subagents::TRANSCRIPTS),
    options: "-m= --model= -c= --config= -i= --image= --oss --local-provider= --output-schema= \
              --json --color= --search --skip-git-repo-check --no-alt-screen --last --all \
              -h --help -V --version",
    config_keys: "model model_provider model_providers model_reasoning_effort \
                  model_reasoning_summary model_verbosity model_context_window openai_base_url \
                  service_tier",
    other_commands: "agents app-server archive cloud completion debug delete doctor e exec \
                     exec-server execpolicy features login logout mcp mcp-server migrate-nfs-db \
                     migrate-rollouts plugin queue remote-control responses-api-proxy review \
                     sandbox unarchive update",
    variables: "OPENAI_* CODEX_API_KEY CODEX_CA_CERTIFICATE",
    configure,
    gave_up: subagents::gave_up,
};

/// codex has no list of the tools to offer. These switch off the ones that it has today, and the
/// hook refuses a call of any other that is not in the table.
const FEATURES_OFF: &str = "apps plugins browser_use browser_use_external computer_use \
                            image_generation view_image goals sleep_tool tool_suggest \
                            skill_mcp_dependency_install shell_snapshot daemon_auto_start";

const INSTRUCTIONS: &str = "Your shell and `apply_patch` cannot write. Make every change to a file \
                            with the tools of the `toolyard` MCP server.";

fn configure(run: &AgentRun) -> Result<CliSetup> {
    let hybrid = run.mode == ToolMode::Hybrid;
    let mut features: Map<_, _> =
        FEATURES_OFF.split_whitespace().map(|name| (name.to_owned(), json!(false))).collect();
    features.insert("shell_tool".to_owned(), json!(hybrid));

    let mut config = json!({
        // It may ask the user toolyard's questions, but never for more rights.
        "approval_policy": { "granular": {
            "mcp_elicitations": true,
            "sandbox_approval": false,
            "rules": false,
        } },
        "web_search": "live",
        "developer_instructions": INSTRUCTIONS,
        "check_for_update_on_startup": false,
        "features": features,
        "agents": { "enabled": hybrid },
        "tools": {
            "update_plan": { "enabled": hybrid },
            "experimental_request_user_input": { "enabled": false },
        },
        "shell_environment_policy": { "inherit": "core" },
        // Keeps the workspace's own servers, hooks and rules from loading.
        "projects": { run.folder.readable().into_owned(): { "trust_level": "untrusted" } },
        "hooks": hooks(run)?,
        "mcp_servers": { SERVER: {
            "url": run.url,
            "http_headers": run.headers(),
            "required": true,
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
            "startup_timeout_sec": 60,
            "tool_timeout_sec": CALL_TIMEOUT.as_secs(),
        } },
    });
    if hybrid {
        config["default_permissions"] = json!(SERVER);
        config["permissions"] = json!({ SERVER: { "filesystem": sandbox(run) } });
    } else {
        config["sandbox_mode"] = json!("read-only");
    }

    // The only hooks that load are ours, and a new home has no record of trusting them.
    let mut ours = vec!["--dangerously-bypass-hook-trust"];
    if !run.is_exec() {
        ours.push("--no-daemon");
    } else if !run.arguments.iter().any(|argument| argument == "--skip-git-repo-check") {
        ours.push("--skip-git-repo-check");
    }
    // An untrusted project's AGENTS.md is not read where it is.
    let instructions = run.visible("AGENTS.md").map(|file| (".codex/AGENTS.md", file));
    Ok(CliSetup {
        arguments: run.arguments_with(ours),
        files: vec![(".codex/config.toml", toml::to_string(&config)?)],
        links: instructions.into_iter().collect(),
        own_sandbox: hybrid,
        hides: true,
        ..CliSetup::default()
    })
}

/// What its shell sees. The private home, and so the login, is not part of it.
fn sandbox(run: &AgentRun) -> Value {
    let mut rules = json!({ ":minimal": "read", ":workspace_roots": { ".": "read" } });
    for path in &run.readable {
        rules[path.readable().into_owned()] = json!("read");
    }
    for path in &run.hidden.paths {
        rules[deny_key(path)] = json!("deny");
    }
    rules
}

/// codex reads a path such as `app/[id]/.env` as a glob, and a glob as matching files alone.
fn deny_key(path: &Path) -> String {
    let text = path.readable().into_owned();
    if !text.contains(['*', '?', '[', ']']) {
        return text;
    }
    globset::escape(&text) + if path.is_dir() { "/**" } else { "" }
}

fn hooks(run: &AgentRun) -> Result<Value> {
    let command = run.hook_command()?;
    let timeout = CALL_TIMEOUT.as_secs();
    let hook =
        json!([{ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }]);
    let mut hooks = json!({ "PreToolUse": hook });
    // `codex exec` would end with its main turn. At a terminal, the user decides when it ends.
    if run.mode == ToolMode::Hybrid && run.is_exec() {
        hooks["Stop"] = hook;
    }
    Ok(hooks)
}
