//! The official TypeScript and Python clients, on both generations.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::approvals::{CAREFUL, edit};
use super::client::{Generation, text};
use super::http_client::{Server, TOKEN};
use super::serve_with;
use crate::support::{Yard, installed, repo};

#[derive(Clone, Copy, Debug)]
enum Language {
    TypeScript,
    Python,
}

/// What a script in tests/clients prints.
#[derive(Deserialize)]
struct Report {
    tools: Vec<String>,
    results: Vec<Value>,
    questions: Vec<String>,
}

impl Language {
    /// Connects to `server`, lists the tools, makes `calls`, and approves whatever is asked.
    fn run(self, generation: Generation, server: Value, calls: &[Value]) -> Report {
        let plan = json!({ "version": generation.version(), "server": server, "calls": calls });
        let mut command = match self {
            Self::TypeScript => {
                // Evaluated there, so that it finds the packages.
                let script = fs::read_to_string(repo().join("tests/clients/client.mjs")).unwrap();
                let mut node = Command::new(installed("node").join("bin/node"));
                node.current_dir(installed("clients")).args(["--input-type=module", "-e", &script]);
                node
            }
            Self::Python => {
                let mut python = Command::new(installed("python-client").join("bin/python"));
                python.arg(repo().join("tests/clients/client.py"));
                python
            }
        };
        let output = command.arg(plan.to_string()).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{self:?} on {generation:?}: {log}");
        let report: Report = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report.results.len(), calls.len(), "{self:?} left out a call's result: {log}");
        assert!(
            report.results.iter().all(|result| result["isError"] == false),
            "{:?}",
            report.results
        );
        report
    }
}

/// `toolyard serve` in the yard, as a client starts it.
fn over_stdio(yard: &Yard) -> Value {
    let command = yard.command();
    let env =
        command.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)));
    json!({
        "command": command.get_program().to_str(),
        "args": ["serve"],
        "env": BTreeMap::from_iter(env),
        "cwd": yard.workspace,
    })
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

/// Copies the server's own source into the yard.
fn source_tree() -> Yard {
    let (yard, host) = (Yard::new(), repo().join("host"));
    for entry in ignore::Walk::new(host.join("src")).map(Result::unwrap) {
        if let Ok(source) = fs::read_to_string(entry.path()) {
            yard.write(entry.path().strip_prefix(&host).unwrap().to_str().unwrap(), source);
        }
    }
    yard
}

fn searches_edits_and_reads_a_source_tree(language: Language) {
    for generation in Generation::BOTH {
        let (yard, path) = (source_tree(), "src/mcp/stdio/mod.rs");
        let before = yard.read(path);
        let line = 1 + before.lines().position(|line| line.contains("fn serve_stdio")).unwrap();
        let rename = json!({ "path": path, "old_text": "fn serve_stdio", "new_text": "fn serve" });
        let calls = [
            call("search_files", json!({ "pattern": r"fn serve_stdio\(", "glob": "*.rs" })),
            call("edit_file", rename),
            call("read_file", json!({ "path": path })),
        ];
        let report = language.run(generation, over_stdio(&yard), &calls);
        assert!(report.tools.contains(&"search_files".to_owned()));
        assert!(text(&report.results[0]).starts_with(&format!("{path}:{line}:")));
        assert_eq!(text(&report.results[2]), before.replace("fn serve_stdio", "fn serve"));
        assert_eq!(text(&report.results[2]), yard.read(path));
    }
}

fn approves_an_edit_over_http(language: Language) {
    let yard = Yard::new();
    let server = Server::start(&mut serve_with(&yard, CAREFUL));
    for generation in Generation::BOTH {
        yard.write("a.txt", "one\n");
        let address = json!({ "url": server.url("/mcp/careful"), "token": TOKEN });
        let report = language.run(generation, address, &[edit()]);
        assert!(matches!(&report.questions[..], [question] if question.contains("+two")));
        assert_eq!(yard.read("a.txt"), "two\n");
    }
}

#[test]
#[ignore = "needs the TypeScript clients"]
fn typescript_searches_edits_and_reads_a_source_tree() {
    searches_edits_and_reads_a_source_tree(Language::TypeScript);
}

#[test]
#[ignore = "needs the Python client"]
fn python_searches_edits_and_reads_a_source_tree() {
    searches_edits_and_reads_a_source_tree(Language::Python);
}

#[test]
#[ignore = "needs the TypeScript clients"]
fn typescript_approves_an_edit_over_http() {
    approves_an_edit_over_http(Language::TypeScript);
}

#[test]
#[ignore = "needs the Python client"]
fn python_approves_an_edit_over_http() {
    approves_an_edit_over_http(Language::Python);
}

#[test]
#[ignore = "needs the Python client"]
fn undo_takes_back_what_python_did() {
    let yard = Yard::new();
    yard.write("sales.csv", "city,amount\nOslo,10\n\"Lima, Peru\",5\nOslo,32\n");
    let code = r#"
import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open("sales.csv")):
    totals[row["city"]] += int(row["amount"])
with open("totals.txt", "w") as out:
    for city, total in totals.most_common():
        print(f"{city}: {total}", file=out)
"#;
    let calls = [call("run_python", json!({ "code": code }))];
    Language::Python.run(Generation::New, over_stdio(&yard), &calls);
    assert_eq!(yard.read("totals.txt"), "Oslo: 42\nLima, Peru: 5\n");

    assert_eq!(yard.run(&["undo"]).code, Some(0));
    assert!(!yard.path("totals.txt").exists() && yard.path("sales.csv").exists());
}

#[test]
#[ignore = "needs the TypeScript clients"]
fn undo_takes_back_what_a_shell_pipeline_did() {
    let yard = Yard::new();
    let (files, before) = (["a.md", "docs/b.md", "c.md"], ["colour\n", "a colour\n", "shape\n"]);
    for (file, content) in files.iter().zip(before) {
        yard.write(file, content);
    }
    let command = "grep -rl colour . | xargs sed -i 's/colour/color/'";
    let calls = [call("run_shell", json!({ "command": command }))];
    Language::TypeScript.run(Generation::Old, over_stdio(&yard), &calls);
    assert_eq!(files.map(|file| yard.read(file)), ["color\n", "a color\n", "shape\n"]);

    assert_eq!(yard.run(&["undo"]).code, Some(0));
    assert_eq!(files.map(|file| yard.read(file)), before);
}
