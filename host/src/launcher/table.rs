//! The coding CLIs, and the native tools that each of them keeps.

use std::fmt;

use clap::ValueEnum;

/// The name under which every CLI knows the bridge.
pub(super) const SERVER: &str = "toolyard";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum CodingCli {
    Claude,
    Codex,
    Pi,
    /// Preliminary
    Cursor,
    /// Preliminary
    Muse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ToolMode {
    /// The CLI keeps its own read, search, skill, todo and subagent tools
    Hybrid,
    /// The CLI keeps its web search and nothing else
    #[value(name = "mcp_only", alias = "mcp-only")]
    McpOnly,
}

impl CodingCli {
    /// An allowlist: a tool that a later release of the CLI adds stays off until it is named here.
    pub fn native_tools(self, mode: ToolMode) -> Vec<&'static str> {
        let (in_both, in_hybrid) = match self {
            Self::Claude => (
                "WebSearch",
                "Read Grep Glob Skill Agent TaskCreate TaskGet TaskUpdate TaskList TodoWrite \
                 WebFetch",
            ),
            // The shell, which codex's hooks call `Bash`, runs in a sandbox that is read-only.
            Self::Codex => (
                "web_search",
                "Bash write_stdin update_plan spawn_agent send_input send_message followup_task \
                 wait_agent list_agents list_agent_models interrupt_agent resume_agent close_agent",
            ),
            Self::Pi => ("", ""),
            Self::Cursor => ("WebSearch", "Read List ListDir Glob Grep Search"),
            Self::Muse => (
                "web_search write_todos",
                "read_skill read_file search subagent_spawn subagent_status subagent_send_message \
                 subagent_wait subagent_read_result subagent_cancel",
            ),
        };
        let in_hybrid = if mode == ToolMode::Hybrid { in_hybrid } else { "" };
        in_both.split_whitespace().chain(in_hybrid.split_whitespace()).collect()
    }

    /// Whether a run without a terminal is its subcommand `exec`.
    pub fn has_exec(self) -> bool {
        matches!(self, Self::Codex | Self::Muse)
    }

    pub fn reads_natively(self, mode: ToolMode) -> bool {
        mode == ToolMode::Hybrid && self != Self::Pi
    }

    /// Whether its settings have never been tried against the real program.
    pub fn is_preliminary(self) -> bool {
        matches!(self, Self::Cursor | Self::Muse)
    }
}

fn spell(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.pad(value.to_possible_value().ok_or(fmt::Error)?.get_name())
}

impl fmt::Display for CodingCli {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, f)
    }
}

impl fmt::Display for ToolMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spell(self, f)
    }
}
