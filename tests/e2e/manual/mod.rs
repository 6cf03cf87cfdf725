//! Holds the README and the guides to what the product does, and the manual's links to its pages.
#![cfg(unix)]

mod embedded;
mod links;
mod plugins;
mod reader;
mod using;

use std::fs;

use crate::support::repo;

fn page(path: &str) -> String {
    fs::read_to_string(repo().join(path)).unwrap()
}

/// What stands under a heading of the second level.
#[track_caller]
fn section<'a>(page: &'a str, title: &str) -> &'a str {
    let found = page.split("\n## ").find(|it| it.lines().next() == Some(title));
    found.unwrap_or_else(|| panic!("there is no section `{title}`"))
}

/// Each fenced block, as what follows its opening fence and what it holds.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}
