//! The host inside a Python program. `bench/embedding.py` takes the measurements.

use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::measure::{print_row, print_times};
use crate::setup::Setup;

pub fn embedding(setup: &Setup) {
    let (path, _) = setup.small_file("read.txt");
    let server = setup.server_filesystem();
    let mut reads = setup.python_with_package();
    reads.args(["bench/embedding.py", "reads"]).arg(path);
    let reads = figures(reads.arg(server.get_program()).args(server.get_args()));
    let time = |name: &str| Duration::from_secs_f64(reads[name].as_f64().unwrap());
    let peer = "`mcp` client, server-filesystem";
    print_times("`read_file` from Python", time("plain"), peer, time("theirs"), Some(0.25));
    print_times("the same with `call_async`", time("awaited"), peer, time("theirs"), None);

    let hosts = figures(setup.python_with_package().args(["bench/embedding.py", "hosts"]));
    for (work, figure, unit, budget) in [
        (
            "peak memory of 1,000 hosts in Python",
            hosts["mebibytes"].as_f64().unwrap(),
            "MiB",
            500.0,
        ),
        ("making one more host", hosts["one_more"].as_f64().unwrap() * 1e3, "ms", 5.0),
    ] {
        let (ours, most) = (format!("{figure:.1} {unit}"), format!("{budget} {unit}"));
        print_row(work, &ours, "the budget", &most, figure / budget, Some(1.0));
    }
}

fn figures(command: &mut Command) -> Value {
    serde_json::from_str(&crate::run(command).1).unwrap()
}
