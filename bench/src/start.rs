//! From starting a server's process to its first answers.

use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::FILESYSTEM;
use crate::client::Client;
use crate::measure::{Trial, interleave, print_times};
use crate::setup::Setup;

pub fn start(setup: &Setup) {
    let (path, text) = setup.small_file("read.txt");
    let file = json!({ "path": path });
    let until = |tool: Option<&'static str>, command: fn(&Setup) -> Command| -> Trial {
        let (file, text) = (&file, &text);
        Box::new(move || {
            let (command, started) = (command(setup), Instant::now());
            let mut client = Client::start(command);
            tool.inspect(|tool| assert_eq!(client.call(tool, file).1, *text));
            started.elapsed()
        })
    };
    let empty_cache = |setup: &Setup| {
        let home = setup.scratch.join("empty-home");
        let _ = std::fs::remove_dir_all(&home);
        let mut command = setup.toolyard();
        command.env("TOOLYARD_HOME", home);
        command
    };
    let many =
        |setup: &Setup| setup.toolyard_with("echo", (0..100).map(|number| format!("p{number}")));

    let trials = [
        until(None, Setup::server_filesystem),
        until(Some("read_text_file"), Setup::server_filesystem),
        until(None, Setup::toolyard),
        until(Some("read_file"), Setup::toolyard),
        until(None, empty_cache),
        until(Some("read_file"), empty_cache),
        until(None, many),
    ];
    let [their_list, their_read, list, read, cold_list, cold_read, many] =
        interleave(11, 1, trials).map(|times| times.median());
    print_times(
        "start to the tool list, all bundled plugins",
        list,
        FILESYSTEM,
        their_list,
        Some(0.05),
    );
    print_times("start to the first `read_file`", read, FILESYSTEM, their_read, None);
    print_times("start to the tool list, empty cache", cold_list, FILESYSTEM, their_list, None);
    print_times(
        "start to the first `read_file`, empty cache",
        cold_read,
        FILESYSTEM,
        their_read,
        None,
    );
    print_times("start to the tool list, 100 more plugins", many, FILESYSTEM, their_list, None);
}
