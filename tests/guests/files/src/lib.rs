//! Runs scripts of file operations, and swallows their errors as a careless plugin would.

mod script;

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};
use std::{fs, io, thread};

use script::{Machine, number, report, summary};
use toolyard_sdk::files::{Walk, WalkOptions};
use toolyard_sdk::{Directory, WritableDirectory, answer};

toolyard_sdk::plugin!("files.wit", Scripts);

struct Scripts;

impl exports::test::files::scripts::Guest for Scripts {
    fn run(script: String) -> Result<String, String> {
        run(&script, "$STATE", &toolyard_sdk::state_dir().unwrap_or_default())
    }

    fn look(script: String) -> Result<String, String> {
        Self::run(script)
    }

    fn peek(folder: Directory, script: String) -> Result<String, String> {
        run(&script, "$DIR", &folder)
    }

    fn within(folder: WritableDirectory, script: String) -> Result<String, String> {
        run(&script, "$DIR", &folder)
    }
}

fn run(script: &str, variable: &str, folder: &Path) -> Result<String, String> {
    let script = script.replace(variable, &folder.to_string_lossy());
    let mut machine = Machine::new(Path::new(""));
    let mut lines = Vec::new();
    for step in script.split(';') {
        let words: Vec<_> = step.split_whitespace().collect();
        match words[..] {
            ["fail"] => return Err("failed as told".into()),
            ["walk", path, ref glob @ ..] => lines.push(walk(path, glob.first(), None)),
            ["grep", path, most] => lines.push(walk(path, None, Some(number(most)))),
            ["sift", path, ref strings @ ..] => lines.push(sift(path, strings)?),
            _ => lines.push(report(guest_step(&mut machine, &words))),
        }
    }
    Ok(lines.join("\n"))
}

/// The steps that only a guest takes.
fn guest_step(machine: &mut Machine, words: &[&str]) -> io::Result<String> {
    match *words {
        ["panic"] => panic!("panicked as told"),
        ["realpath", path] => return Ok(fs::canonicalize(path)?.display().to_string()),
        ["date", path, seconds] => {
            let file = fs::File::options().write(true).open(path)?;
            file.set_modified(UNIX_EPOCH + Duration::from_secs(number(seconds)))?;
        }
        // Says that it waits, then waits until the test has put something in the folder `gate`.
        ["wait", gate] => {
            answer::progress(1.0, None, None);
            while fs::read_dir(gate)?.next().is_none() {
                thread::sleep(Duration::from_millis(2));
            }
        }
        // Reads a count, takes the other steps, and writes the count plus one.
        ["count", path, ref between @ ..] => {
            let count = fs::read_to_string(path).map_or(0, |text| number(&text));
            if !between.is_empty() {
                guest_step(machine, between)?;
            }
            fs::write(path, (count + 1).to_string())?;
        }
        // Takes a step many times, with `#` as the round's number.
        ["times", rounds, ref step @ ..] => {
            for round in 0..number(rounds) {
                let step: Vec<_> =
                    step.iter().map(|word| word.replace('#', &round.to_string())).collect();
                guest_step(machine, &step.iter().map(String::as_str).collect::<Vec<_>>())?;
            }
        }
        _ => return machine.step(words),
    }
    Ok(String::new())
}

fn sift(path: &str, strings: &[&str]) -> Result<String, String> {
    let options = WalkOptions { glob: None, contents_up_to: Some(0) };
    let strings: Vec<_> = strings.iter().map(|it| it.to_string()).collect();
    let walk = Walk::start_holding(path, &options, &strings)?;
    let entries = std::iter::from_fn(|| Some(walk.next()).filter(|batch| !batch.is_empty()));
    let found: Vec<_> = entries.flatten().map(|entry| entry.path).collect();
    Ok(format!("[{}] {} lacking", found.join(" "), walk.lacking()))
}

fn walk(path: &str, glob: Option<&&str>, contents_up_to: Option<u64>) -> String {
    let options = WalkOptions { glob: glob.map(|glob| glob.to_string()), contents_up_to };
    let walk = match Walk::start(path, &options) {
        Ok(walk) => walk,
        Err(message) => return message,
    };
    let entries = std::iter::from_fn(|| Some(walk.next()).filter(|batch| !batch.is_empty()));
    let describe = |entry: toolyard_sdk::files::Entry| {
        entry.path + &entry.contents.map(|bytes| summary(&bytes)).unwrap_or_default()
    };
    let found = entries.flatten().map(describe).collect::<Vec<_>>().join(" ");
    match walk.skipped() {
        skipped if skipped.ignored + skipped.unmatched + skipped.unreadable == 0 => {
            format!("[{found}]")
        }
        skipped => format!(
            "[{found}] {} ignored, {} unmatched, {} unreadable",
            skipped.ignored, skipped.unmatched, skipped.unreadable
        ),
    }
}
