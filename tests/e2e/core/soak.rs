//! Long runs, after which the process must have given back what it used.
//!
//! They measure the whole process, so run each alone: `cargo test -- --ignored --nocapture NAME`.

#![cfg(target_os = "linux")]

use std::time::Duration;

use futures::StreamExt;
use serde_json::json;
use toolyard::{Limits, Plugin};

use super::loading::constant;
use super::{ok, plugin, probe};
use crate::mcp::client::{Client, Generation};
use crate::support::{Yard, eventually};

#[derive(Debug)]
struct Usage {
    resident_kib: usize,
    threads: usize,
    descriptors: usize,
}

fn status(process: &str, field: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

impl Usage {
    fn now() -> Self {
        let field = |name| status("self", name);
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().count();
        Self { resident_kib: field("VmRSS:"), threads: field("Threads:"), descriptors }
    }
}

/// Runs `rounds` in ten parts, and compares the usage after the fifth with that after the last.
async fn assert_levels_off(rounds: usize, mut part: impl AsyncFnMut(std::ops::Range<usize>)) {
    let mut usage = Vec::new();
    for start in (0..rounds).step_by(rounds / 10) {
        part(start..start + rounds / 10).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
        usage.push(Usage::now());
        println!("{:>7}: {:?}", start + rounds / 10, usage.last().unwrap());
    }
    let (middle, end) = (&usage[4], &usage[9]);
    assert!(end.resident_kib <= middle.resident_kib + (8 << 10));
    assert!(end.threads <= middle.threads + 8);
    assert!(end.descriptors <= middle.descriptors + 2);
}

#[tokio::test]
#[ignore = "opt-in: 100,000 calls"]
async fn opt_in_mixed_calls_level_off() {
    let yard = Yard::new();
    yard.write("a.txt", "text");
    let mut tight = Limits::default();
    (tight.timeout, tight.memory) = (Duration::from_millis(20), 4 << 20);
    let host =
        probe(&yard).bundled().plugin(plugin("probe").name("tight").prefix("tight").limits(tight));
    let host = host.build().await.unwrap();
    let one = async |round: usize| {
        let (tool, arguments, fails) = match round % 200 {
            0 => ("tight_spin", json!({}), true),
            1 => ("tight_sleep", json!({ "millis": 60_000 }), true),
            2 => ("tight_allocate", json!({ "mebibytes": 8 }), true),
            3 => ("write", json!({ "path": "b.txt", "text": round.to_string() }), false),
            4 => ("recurse", json!({ "depth": 10_000_000 }), true),
            5..15 => ("write", json!({ "path": "c.txt", "text": "c", "then": "crash" }), true),
            15..25 => ("read", json!({ "path": "../outside" }), true),
            25..30 => ("list_workspace_files", json!({}), false),
            _ => ("read_file", json!({ "path": "a.txt" }), false),
        };
        let answer = host.call(tool, arguments).await.unwrap();
        assert_eq!(answer.is_error(), fails, "{tool}: {}", answer.text());
    };
    let part = async |rounds| futures::stream::iter(rounds).for_each_concurrent(8, &one).await;
    assert_levels_off(100_000, part).await;
}

#[tokio::test]
#[ignore = "opt-in: 10,000 loads"]
async fn opt_in_loads_and_unloads_level_off() {
    let yard = Yard::new();
    let host = yard.builder().build().await.unwrap();
    let part = async |rounds: std::ops::Range<usize>| {
        for _ in rounds {
            host.add_plugin(Plugin::bytes("p", constant(1))).await.unwrap();
            ok(host.call("p_answer", json!({}))).await;
            assert!(host.remove_plugin("p"));
        }
    };
    assert_levels_off(10_000, part).await;
}

#[tokio::test]
#[ignore = "opt-in: compiles every bundled plugin"]
async fn opt_in_the_background_compiler_gives_its_memory_back() {
    let yard = Yard::with_empty_cache();
    let mut client = Client::serve(&yard, Generation::Old, &[]);
    client.tools();
    let files = |folder, ending: &str| {
        let paths =
            std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == ending)).count()
    };
    let bundled = toolyard_bundled::COMPONENTS.len();
    let is_compiled = async || files(yard.home.join("cache/compiled"), "v1") == bundled;
    eventually("all are compiled", is_compiled).await;
    let process = client.server.id().to_string();
    eventually("its heap is small", async || status(&process, "RssAnon:") < 32 << 10).await;
}
