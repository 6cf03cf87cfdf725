//! Measures toolyard beside its peers, checks every answer, and prints a Markdown table.
//!
//! `bench/run` installs the peers and starts this.

mod authoring;
mod calls;
mod client;
mod commands;
mod embedding;
mod measure;
mod search;
mod setup;
mod start;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::setup::Setup;

const FILESYSTEM: &str = "server-filesystem";
const ACT: &str = "act";

type Part = fn(&Setup);

const PARTS: [(&str, Part); 10] = [
    ("calls", calls::read_and_echo),
    ("busy", calls::beside_endless_guests),
    ("load", calls::under_load),
    ("edit", calls::edit),
    ("python", calls::python),
    ("start", start::start),
    ("search", search::search),
    ("commands", commands::commands),
    ("authoring", authoring::edit_to_answer),
    ("embedding", embedding::embedding),
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [target, tools, chosen @ ..] = &arguments[..] else { panic!("start this with bench/run") };
    let names = PARTS.map(|(name, _)| name);
    assert!(chosen.iter().all(|part| names.contains(&part.as_str())), "the parts are {names:?}");

    let setup = Setup::new(target.into(), tools.into());
    fill_cache(&setup);
    measure::print_header();
    for (name, part) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            part(&setup);
        }
    }
}

/// Lets a server compile its plugins, so that no compiler runs beside a measurement.
fn fill_cache(setup: &Setup) {
    let client = Client::start(setup.toolyard());
    loop {
        std::thread::sleep(Duration::from_millis(100));
        if !client.has_thread("toolyard-load") {
            break;
        }
    }
}

/// The time of a whole process, and what it printed.
fn run(command: &mut Command) -> (Duration, String) {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output().unwrap();
    let time = started.elapsed();
    assert!(output.status.success(), "{command:?}: {output:?}");
    (time, String::from_utf8(output.stdout).unwrap())
}
