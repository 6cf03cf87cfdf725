//! The Rust program of the embedding guide. `tests/python/test_manual.py` runs the Python one.

use std::env;
use std::process::Command;

use super::{blocks, page, section};
use crate::support::{Ran, Yard, assert_has};

const IN_PLACE: &str = "TOOLYARD_TEST_IN_PLACE";

include!("program.rs");

/// It uses the current folder, so this test runs again in a process of its own.
#[test]
fn the_guides_program_prints_what_the_page_says() {
    if env::var_os(IN_PLACE).is_some() {
        return main().unwrap();
    }
    let guide = page("docs/guides/embed.md");
    let block =
        |language| blocks(section(&guide, "In Rust")).find(|it| it.0 == language).unwrap().1;
    assert_eq!(block("rust"), include_str!("program.rs"));

    let yard = Yard::new();
    yard.write("repo/app.py", "print(\"helo\")\n");
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["the_guides_program_prints", "--nocapture"]).current_dir(&yard.workspace);
    again.env(IN_PLACE, "1").env("TOOLYARD_HOME", &yard.home);
    assert_has(&Ran::from(again.output().unwrap()).stdout, &[block("text"), "1 passed"]);
}
