//! The bundled `editing` tools, through the library.

mod edit;
mod encodings;
mod ignoring;
mod large;
mod look_alikes;
mod manage;
mod patch;
mod patch_from_git;
mod paths;
mod read;
mod replace;
mod search;
mod sifting;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use toolyard::{Answer, Host, HostBuilder};

use crate::support::Yard;

/// A scratch workspace with the bundled tools on it.
pub struct Desk {
    pub yard: Yard,
    pub host: Host,
}

impl Desk {
    pub async fn new(files: &[(&str, &str)]) -> Self {
        Self::configured(files, |builder| builder).await
    }

    pub async fn configured(
        files: &[(&str, &str)],
        configure: impl FnOnce(HostBuilder) -> HostBuilder,
    ) -> Self {
        let yard = Yard::new();
        for (path, text) in files {
            yard.write(path, text);
        }
        let host = configure(yard.builder().bundled()).build().await.unwrap();
        Self { yard, host }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.yard.path(path)
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.host.call(tool, arguments).await.unwrap()
    }

    /// The text of a call that must succeed.
    pub async fn ok(&self, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments.clone()).await;
        assert!(!answer.is_error(), "{tool} {arguments}: {}", answer.text());
        answer.text()
    }

    /// The text of a call that must fail, and change nothing.
    pub async fn err(&self, tool: &str, arguments: Value) -> String {
        let answer = self.call(tool, arguments.clone()).await;
        assert!(answer.is_error(), "{tool} {arguments}: {}", answer.text());
        assert!(answer.change().is_empty());
        answer.text()
    }
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_text": old, "new_text": new })
}

/// What git prints, run in `folder` with no settings of the machine's user.
fn git(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    let output = git.args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
