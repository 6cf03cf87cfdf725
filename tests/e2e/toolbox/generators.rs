//! `fetch_url` on what documentation generators really write.

use std::ffi::OsStr;
use std::process::Command;

use serde_json::json;

use super::Toolbox;
use crate::net::server::{Reply, Server};
use crate::support::{Ran, Yard, assert_has, installed, repo};

/// Runs a generator, whose last argument is the folder to write to, and fetches one of its pages.
async fn generated(program: impl AsRef<OsStr>, arguments: &[&str], page: &str) -> String {
    let yard = Yard::new();
    let mut generator = Command::new(program);
    generator.current_dir(repo().join("tests/fixtures/pages")).args(arguments).arg(&yard.workspace);
    let ran = Ran::from(generator.output().unwrap());
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let server = Server::always(Reply::html(yard.read(page)));
    let toolbox = Toolbox::research(&server, []).await;
    let text = toolbox.text("fetch_url", json!({ "url": server.url("/") })).await;
    for decoration in ["¶", "§", "↩", "Copy item path", "Expand description", "Powered by"] {
        assert!(!text.contains(decoration), "{decoration} is in:\n{text}");
    }
    println!("{text}");
    text
}

#[tokio::test]
#[ignore = "needs Sphinx"]
async fn sphinx() {
    let program = installed("generators").join("bin/sphinx-build");
    let parts = [
        "H<sub>2</sub>O and 2<sup>10</sup> [1]",
        "`x  y`",
        r"\[e = mc^2\]",
        "`brew(leaves: int, *, hot: bool = True, **options) → list[str]`",
        "pot.py\n\n```python\ndef f():\n    return 1\n```",
        "| Sencha | - warm<br>- pour |",
        "a. first\nb. second",
        "`-v, --verbose`\n\n: Says more.",
        "A footnote.",
    ];
    assert_has(&generated(program, &["-qC", "sphinx"], "index.html").await, &parts);
}

#[tokio::test]
#[ignore = "needs MkDocs"]
async fn mkdocs() {
    let program = installed("generators").join("bin/mkdocs");
    let parts = [
        r"2<sup>10</sup>, ~~cold~~ water<sup>[1]</sup>, `Ctrl`+`C`, \(a^2\).",
        "Folded text.",
        "**Linux**\n\n```\napt install tea\n```\n\n**macOS**\n\n```\nbrew install tea\n```",
        "pot.py\n\n```\ndef f():\n    return 1\n```",
        "- [x] boil\n- [ ] pour",
        "| Sencha | 80 |",
        "1. A footnote.",
    ];
    for theme in ["mkdocs", "readthedocs", "material"] {
        let arguments = ["build", "-q", "-f", "mkdocs/mkdocs.yml", "-t", theme, "-d"];
        assert_has(&generated(&program, &arguments, "index.html").await, &parts);
    }
}

#[tokio::test]
async fn rustdoc() {
    let parts = [
        "```rust\npub struct Pot<T> {\n    pub cups: u32,\n    pub tea: T,\n}\n```",
        "```rust\nlet pot = Pot::new(2);\n```",
        "`cups: u32`\n\nHow many cups.",
        "#### `pub fn pour<W>(&self, to: W) -> Option<u32> where W: Clone, T: Copy,`",
        "Deprecated since 2.0: use kettles",
    ];
    assert_has(&generated("rustdoc", &["tea.rs", "-o"], "tea/struct.Pot.html").await, &parts);
}
