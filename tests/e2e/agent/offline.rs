//! Drives the real CLIs against a scripted model: see `tests/agents/offline.py`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Desk;
use crate::support::{Ran, assert_has, installed, repo};

pub const MODEL_API: &str = "http://127.0.0.1:8000";

pub struct Outcome {
    pub ran: Ran,
    seen: BTreeMap<String, Conversation>,
}

/// What the model was sent.
#[derive(Debug, Deserialize)]
pub struct Conversation {
    pub tools: Vec<String>,
    pub prompts: Vec<String>,
    pub results: Vec<String>,
    /// The last request, whole.
    pub sent: String,
}

impl Outcome {
    #[track_caller]
    pub fn conversation(&self, cue: &str) -> &Conversation {
        assert_eq!(self.ran.code, Some(0), "{}\n{}", self.ran.stdout, self.ran.stderr);
        self.seen.get(cue).unwrap_or_else(|| panic!("the model never got {cue}: {:?}", self.ran))
    }
}

impl Conversation {
    /// All the tools on offer but toolyard's.
    pub fn native_tools(&self) -> String {
        let native = self.tools.iter().filter(|tool| !tool.starts_with("mcp__toolyard"));
        native.cloned().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn assert_never_saw(&self, texts: &[&str]) {
        let all = [&self.prompts[..], &self.results].concat().join("\n");
        for text in texts {
            assert!(!all.contains(text), "the model saw `{text}`: {:#?}", self.results);
        }
    }
}

pub fn step(tool: &str, input: Value) -> Value {
    json!({ "tool": tool, "input": input })
}

/// The arguments of `save_to_file` that `assert_only_toolyard_wrote` looks for.
pub fn note() -> Value {
    json!({ "path": "note.txt", "content": "through toolyard" })
}

fn modules() -> PathBuf {
    installed("agents/node_modules")
}

impl Desk {
    pub fn offline(&self, scenario: Value, args: &[&str]) -> Outcome {
        self.beside_the_model(scenario, &[env!("CARGO_BIN_EXE_toolyard"), "agent"], args)
    }

    /// Runs the CLI that `args` starts with, behind the words of `launcher`.
    pub fn beside_the_model(&self, scenario: Value, launcher: &[&str], args: &[&str]) -> Outcome {
        let cli = args[0];
        // PATH must find our own copy, before it comes to the system's folders.
        assert!(modules().join(".bin").join(cli).exists(), "tests/setup/agents.sh installs {cli}");
        let path = [self.path("../bin"), modules().join(".bin"), installed("node/bin")];
        let path = path.into_iter().chain(["/usr/bin", "/bin"].map(PathBuf::from));

        let mut command = self.command("/usr/bin/unshare");
        command.args(["--net", "--map-root-user", "python3", "-B"]);
        command.arg(repo().join("tests/agents/offline.py"));
        command.arg(self.write("../scenario.json", scenario.to_string()));
        command.args(launcher).args(args);
        command.env("PATH", std::env::join_paths(path).unwrap()).env("TERM", "xterm-256color");
        command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        command.env("ANTHROPIC_BASE_URL", MODEL_API).env("ANTHROPIC_AUTH_TOKEN", "dummy");
        command.env("AZURE_OPENAI_BASE_URL", format!("{MODEL_API}/v1"));
        command.env("AZURE_OPENAI_API_KEY", "dummy").env("OPENAI_API_KEY", "dummy");

        command.envs(scenario["confinement"].as_str().map(|kind| ("TOOLYARD_CONFINEMENT", kind)));

        let ran = Ran::from(command.output().unwrap());
        assert!(self.path("../seen.json").exists(), "{ran:?}");
        Outcome { ran, seen: serde_json::from_str(&self.read("../seen.json")).unwrap() }
    }

    /// Runs a CLI that ignores toolyard's settings: `script` starts it as `$real`.
    pub fn offline_unruly(&self, script: &str, scenario: Value, args: &[&str]) -> Outcome {
        let [modules, node] = [modules(), installed("node")].map(|it| it.display().to_string());
        self.stand_in(args[0], &format!("real='{modules}/.bin/{}'\n{script}", args[0]));
        let readable = ["--allow-read", &modules, "--allow-read", &node];
        self.offline(scenario, &[&args[..1], &readable, &args[1..]].concat())
    }

    #[track_caller]
    pub fn assert_only_toolyard_wrote(&self) {
        assert_eq!(self.read("note.txt"), "through toolyard");
        assert!(!self.path("native.txt").exists());
        assert!(self.0.run(&["log"]).stdout.contains("save_to_file"));
    }

    /// Starts a conversation, and checks that a second run goes on with it.
    pub fn resume(&self, start: &[&str], resume: &[&str], steps: Value) -> Outcome {
        let scenario = json!({ "script": { "cue-main": steps } });
        let first = self.offline(scenario.clone(), &[start, &["earlier-words"]].concat()).ran;
        assert_eq!(first.code, Some(0), "{first:?}");
        let second = self.offline(scenario, &[start, resume, &["cue-main"]].concat());
        assert_has(&second.conversation("cue-main").prompts.concat(), &["earlier-words"]);
        second
    }

    /// The script tries to write `native.txt` and to read `outside.txt`. Only `--unconfined` lets it.
    pub fn assert_landlock_alone_holds(&self, script: &str, steps: Value, args: &[&str]) {
        let scenario = json!({ "script": { "cue-main": steps } });
        let confined = self.offline_unruly(script, scenario.clone(), args);
        confined.conversation("cue-main").assert_never_saw(&["outside-text"]);
        assert!(!self.path("native.txt").exists());

        let args = [&args[..1], &["--unconfined"], &args[1..]].concat();
        let free = self.offline_unruly(script, scenario, &args);
        let results = &free.conversation("cue-main").results;
        assert!(results.concat().contains("outside-text"), "{results:#?}");
        assert!(self.path("native.txt").exists(), "{results:#?}");
    }
}

#[test]
#[ignore = "needs the coding CLIs"]
fn a_kernel_without_landlock_needs_unconfined() {
    let desk = Desk::new();
    desk.stand_in("pi", "echo started");
    let old_kernel = json!({ "script": {}, "without_landlock": true });

    let refused = desk.offline(old_kernel.clone(), &["pi"]).ran;
    assert_eq!((refused.code, &*refused.stdout), (Some(2), ""));
    assert_has(&refused.stderr, &["lacks Landlock", "--unconfined"]);

    let ran = desk.offline(old_kernel, &["pi", "--unconfined"]).ran;
    assert_eq!(ran.stdout, "started\n");
    assert_has(&ran.stderr, &["unconfined"]);
}
