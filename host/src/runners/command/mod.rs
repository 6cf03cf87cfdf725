//! `run_command` and `wait_command`: the machine's own programs, confined, with their changes staged.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod linux;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use toolyard_files::{Transaction, Workspace};
use toolyard_wit::Effect;

use self::linux::CommandJobs;
pub(crate) use self::linux::{confinement_here, empty_idle_slots};
use crate::policy::{Exec, Limits};
use crate::support::Workers;
use crate::tool::{Answer, Origin, Reach, Run, RunOutput, Runner, Tool, schema};

/// The folder of the cache that holds the mirrors of all workspaces.
pub(crate) const MIRRORS: &str = "commands";

pub(crate) const RUN_COMMAND: &str = "run_command";

/// In seconds. Desktop clients give up on a call after 60.
const DEFAULT_WAIT: u32 = 45;

/// What a host's commands need to know of it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct CommandSetup {
    pub exec: Exec,
    pub workspace: Workspace,
    /// The folder for the mirrors of all workspaces.
    pub mirrors: PathBuf,
    /// toolyard's own files.
    pub private: Vec<PathBuf>,
    /// `hide` and `expose`.
    pub rules: [Vec<String>; 2],
    pub workers: Workers,
}

pub(crate) fn tools(setup: CommandSetup) -> Vec<Tool> {
    let (description, hosts) = (describe(&setup.exec), setup.exec.net.clone());
    let jobs = Arc::new(CommandJobs::new(setup));
    let tool = |name: &str, description: &str, required: &str, properties: Value, starts| {
        let runner = CommandTool { jobs: jobs.clone(), starts, hosts: hosts.clone() };
        let schema = schema::portable(json!({
            "type": "object",
            "properties": properties,
            "required": [required],
            "additionalProperties": false,
        }));
        let tool =
            Tool::new(name, description, schema, Origin::Bundled("exec".into()), Arc::new(runner));
        Tool { effect: Effect::Destructive, group_title: Some("Commands".into()), ..tool }
    };
    let wait = json!({
        "type": "number",
        "minimum": 0,
        "description": format!("Seconds to wait for its end. Default: {DEFAULT_WAIT}."),
    });
    let to_run = json!({
        "command": { "type": "string" },
        "cwd": { "type": "string", "description": "A folder of the workspace." },
        "wait": wait,
    });
    let to_wait = json!({
        "id": { "type": "string" },
        "wait": wait,
        "stop": { "type": "boolean", "description": "Stop it, and drop its changes." },
    });
    let waits = "Gives the new output of a command that is still running. Its changes land when this sees it end.";
    vec![
        tool(RUN_COMMAND, &description, "command", to_run, true),
        tool("wait_command", waits, "id", to_wait, false),
    ]
}

fn describe(exec: &Exec) -> String {
    let line = match &exec.allow {
        None => "Runs a bash line with the machine's own programs: tests, builds, formatters, git."
            .to_owned(),
        Some(allow) => format!(
            "Runs one program, with no shell. The command must start with one of: {}.",
            allow.join(", ")
        ),
    };
    let network = match &exec.net[..] {
        [] => "It has no network.".to_owned(),
        hosts => format!("It can connect to: {}.", hosts.join(", ")),
    };
    format!(
        "{line} What it does to the workspace lands when it ends, as one change that can be undone. \
         {network} Nothing that it starts outlives it. If the answer says `still running`, use `wait_command`."
    )
}

/// Adds to a refusal by `run_shell` where real programs do run. The plugin cannot know that.
pub(crate) fn point_to_commands(
    mut answer: Answer,
    tool: &Tool,
    has_commands: impl FnOnce() -> bool,
) -> Answer {
    let is_shell = tool.name == "run_shell" && matches!(tool.origin, Origin::Bundled(_));
    if is_shell && answer.is_error && answer.text().contains("The shell starts no programs") {
        answer.note(match has_commands() {
            true => "`run_command` runs real programs.",
            false => crate::support::program::worded(
                "With `--exec`, toolyard also offers `run_command`, which runs real programs, confined.",
                "A host with `exec` also offers `run_command`, which runs real programs, confined.",
            ),
        });
    }
    answer
}

struct CommandTool {
    jobs: Arc<CommandJobs>,
    /// Whether it starts a command, or waits for one.
    starts: bool,
    hosts: Vec<String>,
}

impl Runner for CommandTool {
    fn reach(&self) -> Reach<'_> {
        if self.starts && !self.hosts.is_empty() {
            Reach::ScopeAndNetwork(&self.hosts)
        } else {
            Reach::Scope
        }
    }

    /// A command is never run again, so what it printed would be lost.
    fn keeps_output(&self) -> bool {
        true
    }

    fn deadline(&self, _: &Limits) -> Option<Duration> {
        None
    }

    fn run(self: Arc<Self>, run: Run, files: Transaction) -> BoxFuture<'static, RunOutput> {
        async move {
            let output = match self.starts {
                true => self.jobs.run_command(run, files).await,
                false => self.jobs.wait_command(run, files).await,
            };
            output.unwrap_or_else(RunOutput::failure)
        }
        .boxed()
    }
}
