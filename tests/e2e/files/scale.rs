//! Time and memory as the job grows. Run with `--nocapture` to see the figures.

use std::process::Stdio;
use std::time::Instant;

use super::*;

/// Runs a command to its end, and gives its seconds and its peak memory in MiB.
#[allow(unsafe_code, clippy::zombie_processes, reason = "only wait4 tells one child's memory")]
fn measure(mut command: Command) -> (f64, f64) {
    let started = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to live values.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?}");
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    (started.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / f64::from(unit))
}

/// Prints the figures for creating, changing and undoing, and gives the most memory that one took.
fn job(name: &str, create: &str, change: &str) -> f64 {
    let yard = Yard::new();
    measure(command(&yard, "ls ."));
    let mut undo = yard.command();
    undo.arg("undo");
    let figures = [command(&yard, create), command(&yard, change), undo].map(measure);
    let [create, change, undo] =
        figures.map(|(seconds, memory)| format!("{seconds:6.2} s {memory:4.0} MiB"));
    println!("{name:>12}   create {create}   change {change}   undo {undo}");
    figures.into_iter().map(|(_, memory)| memory).fold(0.0, f64::max)
}

#[test]
#[ignore = "opt-in: prints figures"]
fn opt_in_time_and_memory_grow_no_faster_than_the_job() {
    let files = |count: u32| {
        job(
            &format!("{count} files"),
            &format!("times {count} fill f# 1000"),
            &format!("times {count} append f# x"),
        )
    };
    let bytes = |megabytes: u32| {
        job(&format!("{megabytes} MB"), &format!("fill f {megabytes}000000"), "append f x")
    };
    let (few, many) = (files(1000), files(10_000));
    let (small, large) = (bytes(10), bytes(100));
    assert!(many - few < 9000.0 * 4.0 / 1024.0, "over 4 KiB for each file");
    assert!(large - small < 10.0, "a large file is held in memory");
}

#[test]
#[ignore = "opt-in: prints figures"]
fn opt_in_the_logs_memory_does_not_grow_with_history() {
    use crate::mcp::client::{Client, Generation, text};

    let with_changes = |count: usize| {
        let yard = Yard::new();
        let mut client = Client::serve(&yard, Generation::Old, &[]);
        let save = |number: usize| {
            let content = format!("{number:0999}\n").repeat(120);
            let answer = client.call("save_to_file", json!({ "path": "a", "content": content }));
            text(&answer).split_once("Change ").unwrap().1[..10].to_owned()
        };
        let ids: Vec<_> = (0..count).map(save).collect();
        (yard, ids[0].clone())
    };
    // Both are measured last, since a child's peak starts at what this process holds.
    let [few, many] = [1, 1000].map(with_changes).map(|(yard, oldest)| {
        [&["log", "--changes", "-n1"][..], &["log", &oldest]].map(|args| {
            let mut command = yard.command();
            command.args(args);
            measure(command).1
        })
    });
    println!("1 change: {few:.0?} MiB, 1,000 changes: {many:.0?} MiB");
    assert!(many[0] - few[0] < 10.0 && many[1] - few[1] < 10.0);
}
