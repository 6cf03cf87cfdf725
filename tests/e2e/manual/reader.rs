//! Follows a page as a person would.
//!
//! A `console` block holds commands after `$`, each followed by all that it prints. A line that is
//! only `…` stands for any lines, and `…` within a line for any text. A change's id differs from
//! run to run, so it only has to be the same wherever the page repeats it. A block with a path
//! after its language is saved there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::blocks;
use crate::author::share_builds;
use crate::mcp::client::{Client, Generation};
use crate::support::{Ran, Yard};

/// The start of a command that would download packages, and what is done in its place.
type Installer<'a> = (&'a str, &'a dyn Fn(&Path));

pub struct Reader<'a> {
    pub yard: Yard,
    pub installer: Option<Installer<'a>>,
    folder: PathBuf,
}

impl Reader<'_> {
    /// Has toolyard on its `PATH`, as a copy that lies outside the checkout.
    pub fn new() -> Self {
        let yard = Yard::new();
        fs::create_dir(yard.path("../bin")).unwrap();
        fs::create_dir(yard.path("../tmp")).unwrap();
        // A file that this process wrote could still be open in another test's fork, and not start.
        let mut copy = Command::new("cp");
        copy.arg(env!("CARGO_BIN_EXE_toolyard")).arg(yard.path("../bin"));
        assert!(copy.status().unwrap().success());
        Self { folder: yard.workspace.clone(), installer: None, yard }
    }

    pub fn shell(&self, line: &str) -> Command {
        let path = format!("{}:{}", self.yard.path("../bin").display(), env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.folder).env("PATH", path);
        share_builds(&mut shell).env("TOOLYARD_HOME", &self.yard.home).env_remove("TOOLYARD_LOG");
        shell.env("GIT_CONFIG_GLOBAL", "/dev/null");
        // Otherwise `connect` would warn that this toolyard is in a temporary folder.
        shell.env("TMPDIR", self.yard.path("../tmp"));
        shell
    }

    /// Starts toolyard as a client with these settings would.
    pub fn connect(&self, settings: &str) -> Client {
        let server = &settings.parse::<Value>().unwrap()["mcpServers"]["toolyard"];
        let words = [&server["command"]].into_iter().chain(server["args"].as_array().unwrap());
        let mut serve = self.shell(r#"exec "$0" "$@""#);
        serve.args(words.map(|word| word.as_str().unwrap())).current_dir("/");
        Client::start(&mut serve, Generation::New, json!({}))
    }

    /// Gives the commands that failed, as a page may show a refusal.
    #[must_use]
    pub fn follow(&mut self, text: &str) -> Vec<String> {
        assert!(text.contains("```console\n$ "), "there is nothing to follow");
        let (mut failed, mut shown, mut printed) = (Vec::new(), Vec::new(), Vec::new());
        for (heading, body) in blocks(text) {
            if let Some((_, file)) = heading.split_once(' ') {
                fs::write(self.folder.join(file), body).unwrap();
            } else if heading == "console" {
                for step in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                    let Some(ran) = self.run(command) else { continue };
                    let [expected, output] = [(expected, &mut shown), (&ran.stdout, &mut printed)]
                        .map(|(text, ids)| number_ids(text, ids));
                    assert!(
                        fits(&Vec::from_iter(expected.lines()), &Vec::from_iter(output.lines())),
                        "for `{command}` the page has:\n{expected}\nbut it printed:\n{output}"
                    );
                    failed.extend((ran.code != Some(0)).then(|| command.to_owned()));
                }
            }
        }
        failed
    }

    fn run(&mut self, command: &str) -> Option<Ran> {
        if let Some(folder) = command.strip_prefix("cd ") {
            self.folder.push(folder);
        } else if let Some((_, install)) = self.installer.filter(|it| command.starts_with(it.0)) {
            install(&self.folder);
        } else {
            return Some(self.shell(&format!("exec 2>&1; {command}")).output().unwrap().into());
        }
        None
    }
}

/// Puts each id's place among the `known` ones in its stead.
fn number_ids(text: &str, known: &mut Vec<String>) -> String {
    let mut text = text.to_owned();
    for word in text.clone().split(|it: char| !it.is_ascii_alphanumeric()) {
        if word.len() == 10 && word.bytes().all(|it| it.is_ascii_hexdigit()) {
            if !known.iter().any(|id| id == word) {
                known.push(word.to_owned());
            }
            let place = known.iter().position(|id| id == word).unwrap();
            text = text.replace(word, &format!("<id {place}>"));
        }
    }
    text
}

fn fits(expected: &[&str], lines: &[&str]) -> bool {
    match (expected, lines) {
        (["…", rest @ ..], _) => (0..=lines.len()).any(|skipped| fits(rest, &lines[skipped..])),
        ([first, rest @ ..], [line, later @ ..]) => {
            let is_like = |(start, end)| line.starts_with(start) && line.ends_with(end);
            first.split_once('…').map_or(first == line, is_like) && fits(rest, later)
        }
        _ => expected.is_empty() && lines.is_empty(),
    }
}

#[test]
fn output_fits_only_what_the_page_shows() {
    assert!(fits(&["a", "…", "c…e"], &["a", "b", "b", "cde"]) && fits(&["…"], &[]));
    for other in [&["a"][..], &["a", "b", "c"], &["a", "B"], &["b", "a"]] {
        assert!(!fits(&["a", "b"], other), "{other:?}");
    }
    let numbered = number_ids("0123456789, abcdef0123: 0123456789.", &mut Vec::new());
    assert_eq!(numbered, "<id 0>, <id 1>: <id 0>.");
}
