//! What makes a start or a call quick, and that none of it changes an answer.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use toolyard::{Limits, Plugin};

use super::{fails, ok, probe, started, text};
use crate::mcp::client::{self, Client, Generation};
use crate::support::{Yard, assert_has, eventually, guest};

fn cached(yard: &Yard, folder: &str, start: &str, ending: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(yard.home.join("cache").join(folder)).into_iter().flatten();
    let is_wanted = |name: &str| name.starts_with(start) && name.ends_with(ending);
    let wanted = entries.flatten().filter(|it| is_wanted(&it.file_name().to_string_lossy()));
    wanted.map(|entry| entry.path()).collect()
}

/// Each bundled component's plugin, and its digest in hexadecimal.
fn bundled() -> impl Iterator<Item = (String, String)> {
    toolyard_bundled::COMPONENTS.iter().map(|(record, _)| {
        let record: serde_json::Value = serde_json::from_str(record).unwrap();
        let field = |key: &str| record[key].as_str().unwrap().replace("sha256:", "");
        (field("plugin"), field("digest"))
    })
}

/// `tests/run` runs this first, so that the other tests meet the code that most calls do.
#[test]
#[ignore = "compiles for minutes in an unoptimised build"]
fn a_server_compiles_every_bundled_plugin_in_the_background() {
    let (yard, started) = (Yard::new(), Instant::now());
    let mut client = Client::serve(&yard, Generation::Old, &[]);
    client.tools();
    while bundled().any(|(_, digest)| cached(&yard, "compiled", &digest, ".v1").is_empty()) {
        assert!(started.elapsed() < Duration::from_secs(30 * 60), "gave up waiting");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn a_bundled_plugin_answers_from_quick_code_until_the_optimised_code_is_ready() {
    let yard = Yard::with_empty_cache();
    let (_, digest) = bundled().find(|(plugin, _)| plugin == "docs").unwrap();
    let count = |ending| cached(&yard, "compiled", &digest, ending).len();
    let first = yard.run(&["call", "read_skill"]).stdout;
    assert_eq!((count(".quick-v1"), count(".v1")), (1, 0));

    let mut client = Client::serve(&yard, Generation::Old, &[]);
    client::eventually("the optimised code", || {
        assert_eq!(client::text(&client.call("read_skill", json!({}))).trim(), first.trim());
        (count(".quick-v1") == 0).then_some(())
    });
    assert_eq!(count(".v1"), 1);
    assert_eq!(client::text(&client.call("read_skill", json!({}))).trim(), first.trim());
}

#[test]
#[ignore = "compiles Python"]
fn quick_code_recurses_as_deep_as_optimised_code() {
    let code = "code=import json\nx = []\nfor _ in range(900): x = [x]\n\
        f = lambda n: n and sum(map(f, [n - 1])) + 1\n\
        print(len(repr(x)), json.loads(json.dumps(x)) == x, f(450))";
    for yard in [Yard::with_empty_cache(), Yard::new()] {
        assert_has(&yard.run(&["call", "run_python", code]).stdout, &["1802 True 450"]);
    }
}

#[test]
#[ignore = "needs the test guests"]
fn a_kept_declaration_gives_the_same_tools_and_a_damaged_one_is_read_again() {
    for name in ["conformance", "code_first", "probe"] {
        let yard = Yard::with_empty_cache();
        let file = guest(name);
        let tools = || yard.run(&["tools", "--json", "--plugin", text(&file)]).stdout;
        let read = tools();
        let [entry] = &cached(&yard, "declarations", "", ".v2")[..] else { panic!("{name}") };
        let (sound, written) = (fs::read(entry).unwrap(), entry.metadata().unwrap().modified());
        assert_eq!(tools(), read);
        assert_eq!(entry.metadata().unwrap().modified().unwrap(), written.unwrap());

        // Still JSON, with another name for the first tool.
        let (mut flipped, name) = (sound.clone(), br#""name":""#);
        flipped[sound.windows(name.len()).position(|it| it == name).unwrap() + name.len()] ^= 1;
        for damaged in [&flipped[..], &sound[..100], b""] {
            fs::write(entry, damaged).unwrap();
            assert_eq!(tools(), read);
            assert_eq!(fs::read(entry).unwrap(), sound);
        }
    }
}

#[tokio::test]
async fn an_instance_that_was_made_ahead_is_fresh_and_counts_against_the_limit() {
    let counter = wat::parse_str(
        r#"(component
             (core module $m (memory 32)
               (func (export "f") (result i32)
                 (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
                 (i32.load (i32.const 0))))
             (core instance $i (instantiate $m))
             (func (export "count") (result u32) (canon lift (core func $i "f"))))"#,
    );
    let (yard, counter) = (Yard::new(), counter.unwrap());
    let with = || yard.builder().plugin(Plugin::bytes("p", counter.clone()));
    let mut limits = Limits::default();
    limits.memory = 1 << 20;
    let (roomy, tight) =
        (with().build().await.unwrap(), with().limits(limits).build().await.unwrap());
    for _ in 0..20 {
        for _ in 0..2 {
            assert_eq!(ok(roomy.call("p_count", json!({}))).await, r#"{"result":1}"#);
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        fails(tight.call("p_count", json!({})), &["out of memory", "1 MiB"]).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs the test guests"]
async fn guests_that_fill_the_cores_give_way_and_still_stop() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut limits = Limits::default();
    limits.calls = cores + 1;
    let yard = Yard::new();
    let host = probe(&yard).limits(limits).build().await.unwrap();
    let mut spinning = Vec::new();
    for _ in 0..cores {
        spinning.push(started(host.call("spin", json!({}))).await);
    }
    let is_lowered = |thread: fs::DirEntry| {
        let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        const POLICY: usize = 40;
        const SCHED_IDLE: &str = "5";
        stat.contains("(toolyard-long)") && stat.split(' ').nth(POLICY) == Some(SCHED_IDLE)
    };
    let any_lowered = async || fs::read_dir("/proc/self/task").unwrap().flatten().any(is_lowered);
    eventually("a guest is lowered", any_lowered).await;
    ok(host.call("count", json!({}))).await;
    spinning.iter().for_each(tokio::task::JoinHandle::abort);
    host.shutdown().await;
    eventually("they have stopped", async || !any_lowered().await).await;
}
