//! From starting a server's process to its first answers.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::FILESYSTEM;
use crate::client::Client;
use crate::measure::{Trial, interleave, print_times};
use crate::setup::Setup;

const ROUNDS: usize = 11;

/// A tool, its arguments, and how its answer starts.
type FirstCall<'a> = (&'a str, &'a Value, &'a str);

fn until<'a>(call: Option<FirstCall<'a>>, command: impl Fn() -> Command + 'a) -> Trial<'a> {
    Box::new(move || {
        let (command, started) = (command(), Instant::now());
        let mut client = Client::start(command);
        if let Some((tool, arguments, expected)) = call {
            let (_, text) = client.call(tool, arguments);
            assert!(text.starts_with(expected), "{text}");
        }
        started.elapsed()
    })
}

fn with_empty_cache(setup: &Setup, program: PathBuf) -> Command {
    let home = setup.scratch.join("empty-home");
    let _ = std::fs::remove_dir_all(&home);
    let mut command = setup.serving(Command::new(program));
    command.env("TOOLYARD_HOME", home);
    command
}

pub fn start(setup: &Setup) {
    let (path, text) = setup.small_file("read.txt");
    let file = json!({ "path": path });
    let (read, their_read) = (("read_file", &file, &*text), ("read_text_file", &file, &*text));
    let trials = [
        until(None, || setup.server_filesystem()),
        until(Some(their_read), || setup.server_filesystem()),
        until(None, || setup.toolyard()),
        until(Some(read), || setup.toolyard()),
        until(None, || setup.toolyard_with_different_plugins(100)),
    ];
    let [theirs, theirs_to_read, list, to_read, many] =
        interleave(ROUNDS, 1, trials).map(|times| times.median());
    print_times("start to the tool list", list, FILESYSTEM, theirs, Some(0.05));
    print_times("the same with 100 more plugins", many, FILESYSTEM, theirs, Some(0.1));
    print_times("start to the first `read_file`", to_read, FILESYSTEM, theirs_to_read, None);

    let (code, command) = (json!({ "code": "print(1)" }), json!({ "command": "echo 1" }));
    let calls = [
        (read, [0.1, 1.0]),
        (("run_python", &code, "1\n"), [1.0, 5.0]),
        (("run_shell", &command, "1\n"), [1.0, 5.0]),
    ];
    for (call, [packaged_target, plain_target]) in calls {
        let trials = [
            until(Some(their_read), || setup.server_filesystem()),
            until(Some(call), || with_empty_cache(setup, setup.binary())),
            until(Some(call), || with_empty_cache(setup, setup.binary_without_precompiled_code())),
        ];
        let [theirs, packaged, plain] = interleave(ROUNDS, 1, trials).map(|times| times.median());
        let work = format!("start to the first `{}`, empty cache", call.0);
        print_times(&work, packaged, FILESYSTEM, theirs, Some(packaged_target));
        print_times("the same, built from source", plain, FILESYSTEM, theirs, Some(plain_target));
    }
}
