//! The bundled `editing` tools, through the library.

mod edit;
mod encodings;
mod large;
mod manage;
mod read;
mod replace;
mod search;

use std::fs;
use std::path::PathBuf;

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
