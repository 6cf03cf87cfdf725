//! Real commands, through `toolyard serve --exec`. Each test runs under both kinds of confinement.
#![cfg(target_os = "linux")]

/// Declares a module of two tests for each function that takes a `Site`.
macro_rules! under_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            #[ignore = "needs user namespaces, and real programs"]
            fn namespaces() {
                super::$name(crate::commands::Site::new("namespaces"));
            }

            #[test]
            #[ignore = "needs Landlock, and real programs"]
            fn landlock() {
                super::$name(crate::commands::Site::new("landlock"));
            }
        }
    )*};
}

mod git;
mod jobs;
mod library;
mod network;
mod reach;
mod staging;
mod times;
mod toolchains;

use std::io::{BufRead, BufReader, Write};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{Ran, Yard, assert_has};

/// A workspace, with a user's home folder beside it.
pub struct Site {
    yard: Yard,
    kind: &'static str,
    path: Vec<PathBuf>,
}

impl Site {
    fn new(kind: &'static str) -> Self {
        let yard = Yard::new();
        yard.write("../user/.gitconfig", "[user]\n\tname = Tester\n\temail = tester@example.com\n");
        Self { yard, kind, path: ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from).into() }
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).env_clear().env("HOME", self.path("../user"));
        command.env("PATH", env::join_paths(&self.path).unwrap());
        command.env("TOOLYARD_HOME", &self.home).env("TOOLYARD_CONFINEMENT", self.kind);
        command
    }

    fn toolyard(&self) -> Command {
        self.program(env!("CARGO_BIN_EXE_toolyard"))
    }

    /// What the user does in their own terminal.
    #[track_caller]
    fn outside(&self, line: &str) -> String {
        let ran = Ran::from(self.program("bash").args(["-ec", line]).output().unwrap());
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        ran.stdout
    }

    fn configure(&self, config: &str) {
        self.write("../home/config/toolyard.toml", config);
    }

    fn serve(&self, flags: &[&str]) -> Agent {
        Agent::start(self.toolyard().args(["serve", "--exec"]).args(flags))
    }

    #[track_caller]
    fn undo(&self) {
        let ran = Ran::from(self.toolyard().arg("undo").output().unwrap());
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }

    fn has(&self, path: &str) -> bool {
        fs::symlink_metadata(self.path(path)).is_ok()
    }

    fn absolute(&self, path: &str) -> String {
        self.path(path).display().to_string()
    }
}

impl Deref for Site {
    type Target = Yard;

    fn deref(&self) -> &Yard {
        &self.yard
    }
}

/// An MCP client.
struct Agent {
    server: Child,
    output: BufReader<ChildStdout>,
    progress: String,
    /// How far each report of progress had come.
    reported: Vec<f64>,
}

impl Agent {
    fn start(command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut agent = Self { server, output, progress: String::new(), reported: Vec::new() };
        let client = json!({ "name": "test", "version": "1" });
        agent.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        );
        agent.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        agent
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        static ID: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
        let id = ID.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let mut message: Value = serde_json::from_str(&line).expect("the server answers");
            if message["id"] == id {
                assert!(message.get("error").is_none(), "{message}");
                return message["result"].take();
            }
            self.reported.extend(message["params"]["progress"].as_f64());
            self.progress += message["params"]["message"].as_str().unwrap_or_default();
        }
    }

    /// The answer's text, after `ERROR: ` if it is one.
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let params =
            json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": 1 } });
        let result = self.request("tools/call", params);
        let parts = result["content"].as_array().unwrap().iter();
        let text = parts.map(|part| part["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n");
        if result["isError"] == true { format!("ERROR: {text}") } else { text }
    }

    fn run(&mut self, line: &str) -> String {
        self.call("run_command", json!({ "command": line, "wait": 600 }))
    }

    #[track_caller]
    fn ok(&mut self, line: &str) -> String {
        let answer = self.run(line);
        assert!(
            answer.contains("[exit status 0]") && !answer.starts_with("ERROR"),
            "{line}: {answer}"
        );
        answer
    }

    /// It ran, and failed.
    #[track_caller]
    fn fails(&mut self, line: &str) -> String {
        let answer = self.run(line);
        assert!(
            answer.contains("[exit status ") && !answer.contains("[exit status 0]"),
            "{line}: {answer}"
        );
        answer
    }

    #[track_caller]
    fn refused(&mut self, line: &str, why: &str) {
        assert_has(&self.run(line), &["ERROR: ", why, "Nothing was changed"]);
    }

    /// Starts a command, and gives its id once it has printed `ready`.
    #[track_caller]
    fn begin(&mut self, line: &str) -> String {
        let mut answer = self.call("run_command", json!({ "command": line, "wait": 0.05 }));
        loop {
            let (_, id) =
                answer.split_once("[still running: ").unwrap_or_else(|| panic!("{answer}"));
            let id = id[..id.find(']').unwrap()].to_owned();
            if answer.contains("ready") {
                return id;
            }
            answer = self.call("wait_command", json!({ "id": id, "wait": 0.05 }));
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

#[track_caller]
fn until(what: &str, has_happened: impl Fn() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
