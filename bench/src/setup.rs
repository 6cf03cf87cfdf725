//! The programs that are measured, and the files that they work on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Setup {
    target: PathBuf,
    tools: PathBuf,
    pub scratch: PathBuf,
    pub workspace: PathBuf,
}

impl Setup {
    pub fn new(target: PathBuf, tools: PathBuf) -> Self {
        // Outside the checkout, whose .gitignore would hide the files from a search.
        let scratch = std::env::temp_dir().join("toolyard-bench");
        let workspace = scratch.join("ws");
        fs::create_dir_all(&workspace).unwrap();
        let _ = fs::remove_dir_all(scratch.join("home/state"));
        Self { target, tools, scratch, workspace }
    }

    /// The one that the packages hold.
    pub fn binary(&self) -> PathBuf {
        let platform = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        self.target.join(platform).join("dist/toolyard-packaged-slim")
    }

    pub fn binary_without_precompiled_code(&self) -> PathBuf {
        self.binary().with_file_name("toolyard")
    }

    /// With every bundled plugin, and nothing switched off.
    pub fn toolyard(&self) -> Command {
        self.serving(Command::new(self.binary()))
    }

    pub fn serving(&self, mut command: Command) -> Command {
        command
            .arg("serve")
            .current_dir(&self.workspace)
            .env("TOOLYARD_HOME", self.scratch.join("home"));
        command
    }

    fn guest(&self, name: &str) -> PathBuf {
        self.target.join(format!("wasm32-wasip2/guest/guest_{name}.wasm"))
    }

    pub fn toolyard_with(&self, guest: &str) -> Command {
        let mut command = self.toolyard();
        command.arg(format!("--plugin={guest}={}", self.guest(guest).display()));
        command
    }

    /// Each is the echo guest with a section of its own, and so has a digest of its own.
    pub fn toolyard_with_different_plugins(&self, count: usize) -> Command {
        let (folder, mut command) = (self.scratch.join("plugins"), self.toolyard());
        fs::create_dir_all(&folder).unwrap();
        let echo = fs::read(self.guest("echo")).unwrap();
        for name in (0..count).map(|number| format!("p{number}")) {
            let (file, length) = (folder.join(format!("{name}.wasm")), name.len() as u8);
            let component = [&echo[..], &[0, length + 1, length], name.as_bytes()].concat();
            if fs::read(&file).ok().as_ref() != Some(&component) {
                fs::write(&file, component).unwrap();
            }
            command.arg("--plugin").arg(file);
        }
        command
    }

    pub fn server_filesystem(&self) -> Command {
        let package = "bench-npm/node_modules/@modelcontextprotocol/server-filesystem";
        let mut command = Command::new(self.tools.join("node/bin/node"));
        command.arg(self.tools.join(package).join("dist/index.js")).arg(&self.workspace);
        command
    }

    /// With no network, and the current folder to write.
    pub fn sandbox_runtime(&self) -> Command {
        let settings = self.scratch.join("sandbox-runtime.json");
        let rules = serde_json::json!({
            "network": { "allowedDomains": [], "deniedDomains": [] },
            "filesystem": { "denyRead": [], "allowWrite": ["."], "denyWrite": [] },
        });
        fs::write(&settings, rules.to_string()).unwrap();
        let package = "bench-npm/node_modules/@anthropic-ai/sandbox-runtime";
        let mut command = Command::new(self.tools.join("node/bin/node"));
        command.arg(self.tools.join(package).join("dist/cli.js")).arg("--settings").arg(settings);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.tools.join("ripgrep/bin").display()));
        command
    }

    pub fn act(&self) -> Command {
        let mut command = Command::new(self.tools.join("bench-python/bin/act"));
        command.args(["run", "--mcp"]).arg(self.tools.join("act-peer.wasm"));
        command.arg(format!("--allow=fs={}/**:ro", self.workspace.display()));
        command.env_clear().env("HOME", self.scratch.join("act-home"));
        command
    }

    /// That of a virtual environment, so that no version manager or installed package slows it.
    pub fn python(&self) -> Command {
        Command::new(self.tools.join("bench-python/bin/python3"))
    }

    /// One that has toolyard's package and the official MCP client.
    pub fn python_with_package(&self) -> Command {
        let mut command = Command::new(self.tools.join("bench-embedding/bin/python3"));
        command.env("TOOLYARD_HOME", self.scratch.join("home"));
        command
    }

    pub fn ripgrep(&self) -> Command {
        Command::new(self.tools.join("ripgrep/bin/rg"))
    }

    /// Writes 4 KiB of text with one line that says `turn A`, and gives its path and the text.
    pub fn small_file(&self, name: &str) -> (PathBuf, String) {
        let line = |number| {
            format!("{:<63}\n", format!("    let value_{number} = compute(\"input\", {number});"))
        };
        let text: String = (0..64)
            .map(|n| if n == 32 { format!("{:<63}\n", "turn A") } else { line(n) })
            .collect();
        let path = self.workspace.join(name);
        fs::write(&path, &text).unwrap();
        (path, text)
    }

    /// A folder of `count` real source files: those of toolyard's dependencies, repeated as needed.
    pub fn source_tree(&self, count: usize) -> PathBuf {
        let tree = self.scratch.join(format!("tree-{count}"));
        if tree.exists() {
            return tree;
        }
        let sources = dependency_sources();
        let partial = tree.with_extension("partial");
        // Spread over all of them, so that the small tree is a fair sample of the large one.
        let step = (sources.len() / count).max(1);
        for index in (0..count).map(|index| index * step) {
            let (name, source) = &sources[index % sources.len()];
            let copy = partial.join(format!("copy-{}", index / sources.len())).join(name);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(source, copy).unwrap();
        }
        fs::rename(partial, &tree).unwrap();
        tree
    }
}

/// Each `.rs` file, by its path from its crate's name on, and by its whole path.
fn dependency_sources() -> Vec<(PathBuf, PathBuf)> {
    fn collect(folder: &Path, base: &Path, found: &mut Vec<(PathBuf, PathBuf)>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                collect(&path, base, found);
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                found.push((path.strip_prefix(base).unwrap().to_owned(), path));
            }
        }
    }

    let arguments = ["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"];
    let metadata = Command::new("cargo").args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let mut found = Vec::new();
    for package in
        metadata["packages"].as_array().unwrap().iter().filter(|p| !p["source"].is_null())
    {
        let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap();
        collect(folder, folder.parent().unwrap(), &mut found);
    }
    found.sort();
    found
}
