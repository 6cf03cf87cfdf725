//! Hosts in one process: what they share, what they do not, and what they leave to the executor.

use serde_json::json;
use toolyard::{Limits, Plugin};

use super::loading::constant;
use super::{ok, probe, started};
use crate::support::Yard;

#[tokio::test]
async fn a_second_host_compiles_nothing_and_outlives_the_first() {
    let (first, second) = (Yard::with_empty_cache(), Yard::with_empty_cache());
    let build = |yard: &Yard| yard.builder().plugin(Plugin::bytes("p", constant(7003))).build();
    let (one, other) = (build(&first).await.unwrap(), build(&second).await.unwrap());
    ok(one.call("p_answer", json!({}))).await;
    one.shutdown().await;
    drop(one);
    assert_eq!(ok(other.call("p_answer", json!({}))).await, r#"{"result":7003}"#);
    assert!(first.home.join("cache/compiled").exists());
    assert!(!second.home.join("cache/compiled").exists());
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn each_host_keeps_its_own_slots_and_files() {
    let mut limits = Limits::default();
    limits.calls = 1;
    let (busy, free) = (Yard::new(), Yard::new());
    busy.write("a", "busy");
    free.write("a", "free");
    let one = probe(&busy).limits(limits.clone()).build().await.unwrap();
    let other = probe(&free).limits(limits).build().await.unwrap();
    let sleeping = started(one.call("sleep", json!({ "millis": 3_600_000 }))).await;
    assert_eq!(ok(other.call("read", json!({ "path": "a" }))).await, "free");
    assert!(!sleeping.is_finished());
    one.shutdown().await;
}

/// The test's one thread is the executor, and the kernel counts what it reads and writes.
#[tokio::test]
#[cfg(target_os = "linux")]
#[ignore = "needs a kernel that counts each thread's I/O"]
async fn the_executor_reads_and_writes_no_file() {
    let moved = || {
        let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        let count = |name| {
            let value = counts.lines().find_map(|line| line.strip_prefix(name));
            value.unwrap().parse::<usize>().unwrap()
        };
        (count("rchar: "), count("wchar: "), counts.len())
    };
    let yard = Yard::new();
    yard.write("../skills/s/SKILL.md", "---\nname: s\ndescription: A skill.\n---\n");
    let plugin = Plugin::file(yard.write("../p.wasm", constant(1)));
    let builder = yard.builder().bundled().skills(yard.path("../skills"));

    let (read, written, own) = moved();
    let host = builder.build().await.unwrap();
    host.add_plugin(plugin).await.unwrap();
    ok(host.call("save_to_file", json!({ "path": "a", "content": "new" }))).await;
    ok(host.call("read_file", json!({ "path": "a" }))).await;
    host.scope().undo(None).await.unwrap();
    assert_eq!(host.log(9).await.unwrap().len(), 3);
    let (read_since, written_since, _) = moved();
    // Waking the runtime takes 8 bytes each time, and a line of the log has over 150.
    assert!(read_since - read - own < 32, "{read} and then {read_since}");
    assert!(written_since - written < 128, "{written} and then {written_since}");
}
