//! Components that are not ours, or not sound, and the cache of compiled code.

use std::fs;
use std::path::PathBuf;

use serde_json::json;
use toolyard::{Access, Error, Grant, Plugin};

use super::{echo, fails, names, ok, plugin, text};
use crate::support::{Yard, assert_has, guest};

/// A component whose one function, `answer`, returns `number`.
pub fn constant(number: u32) -> Vec<u8> {
    component("", &format!("i32.const {number}"))
}

pub fn component(imports: &str, body: &str) -> Vec<u8> {
    let source = format!(
        r#"(component {imports}
             (core module $m (func (export "f") (result i32) {body}))
             (core instance $i (instantiate $m))
             (func (export "answer") (result u32) (canon lift (core func $i "f"))))"#
    );
    wat::parse_str(source).unwrap()
}

fn with_section(mut component: Vec<u8>, name: &str, data: &[u8]) -> Vec<u8> {
    let body = [&[name.len() as u8], name.as_bytes(), data].concat();
    component.extend([0, body.len() as u8 | 0x80, (body.len() >> 7) as u8]);
    component.extend(body);
    component
}

#[tokio::test]
async fn a_plugin_that_cannot_load_is_named_with_its_cause_and_the_others_serve() {
    let yard = Yard::new();
    let whole = constant(1);
    let future = with_section(constant(1), "toolyard-declaration", br#"{"version": 99}"#);
    let broken = [
        ("truncated", whole[..whole.len() - 9].to_vec(), "truncated or damaged"),
        ("empty", Vec::new(), "it is empty"),
        ("text", b"#!/bin/sh\necho hello\n".to_vec(), "not a WebAssembly file"),
        ("module", wat::parse_str("(module)").unwrap(), "a core module"),
        (
            "foreign",
            component(r#"(import "acme:db/sql" (instance (export "run" (func))))"#, "i32.const 1"),
            "`acme:db/sql`",
        ),
        ("future", future, "needs a newer toolyard"),
    ];
    let mut builder = yard
        .builder()
        .plugin(Plugin::bytes("good", whole))
        .plugin(Plugin::file(yard.path("../gone.wasm")));
    for (name, bytes, _) in &broken {
        builder = builder.plugin(Plugin::file(yard.write(format!("../{name}.wasm"), bytes)));
    }
    let host = builder.build().await.unwrap();

    let warning =
        |name| host.warnings().into_iter().find(|w| w.contains(&format!("`{name}`"))).unwrap();
    for (name, _, cause) in broken {
        assert_has(&warning(name), &[&format!("{name}.wasm"), cause]);
    }
    assert_has(&warning("gone"), &["gone.wasm", "No such file"]);
    assert_eq!(names(&host.scope()), ["good_answer"]);
    assert_eq!(ok(host.call("good_answer", json!({}))).await, r#"{"result":1}"#);
}

#[tokio::test]
async fn a_fault_that_only_compiling_linking_or_running_shows_is_the_answer() {
    let yard = Yard::new();
    let unknown = r#"(import "wasi:random/random@0.2.0" (instance (export "get-lucky" (func))))"#;
    let host = yard
        .builder()
        .plugin(Plugin::bytes("invalid", component("", "i64.const 1")))
        .plugin(Plugin::bytes("unlinked", component(unknown, "i32.const 1")))
        .plugin(Plugin::bytes("trapping", component("", "unreachable")));
    let host = host.build().await.unwrap();
    fails(
        host.call("invalid_answer", json!({})),
        &["`invalid`", "does not compile", "type mismatch"],
    )
    .await;
    fails(host.call("unlinked_answer", json!({})), &["does not offer", "get-lucky"]).await;
    fails(host.call("trapping_answer", json!({})), &["crashed", "unreachable"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_function_that_cannot_be_a_tool_is_skipped_and_the_rest_load() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let warnings = host.warnings().join("\n");
    assert_has(&warnings, &["`takes-a-resource`", "a resource", "`[constructor]counter`"]);
    let expected =
        ["everything_back", "text", "sum", "first", "divide", "nothing", "fail", "attach", "old"];
    assert_eq!(names(&host.scope()), expected);
    assert_has(
        &host.tools().to_prompt(),
        &["## Echoes\n\n", "- `sum(numbers, start_at?)`: Adds numbers.\n"],
    );
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn a_component_built_without_the_sdk_gets_what_it_is_granted() {
    let yard = Yard::new();
    let file = json!({ "path": yard.write("a.txt", "text") });
    let plain = Plugin::file(guest("plain")).name("my-plain");
    let granted = plain
        .clone()
        .grant(Grant::Workspace(Access::Read))
        .grant(Grant::Env("UNITS".into(), "metric".into()));

    let host = yard.builder().plugin(granted).build().await.unwrap();
    assert_eq!(host.tools().find("my_plain_setting").unwrap().group(), "my-plain");
    assert_eq!(host.tools().find("my_plain_greet").unwrap().group(), "greetings");
    assert_eq!(ok(host.call("my_plain_greet", json!({ "name": "you" }))).await, "Hello, you!");
    assert_eq!(ok(host.call("my_plain_read", file.clone())).await, "text");
    assert_eq!(
        ok(host.call("my_plain_setting", json!({ "key": "UNITS" }))).await,
        r#"{"result":"metric"}"#
    );

    let host = yard.builder().plugin(plain).build().await.unwrap();
    fails(host.call("my_plain_read", file), &["`workspace=read` for `my-plain`"]).await;
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn without_a_declaration_the_standard_docs_describe_the_tools() {
    let mut resolve = wit_parser::Resolve::new();
    let package =
        resolve.push_file(crate::support::repo().join("tests/guests/plain/plain.wit")).unwrap();
    let docs = wit_parser::PackageMetadata::extract(&resolve, package).encode().unwrap();
    let component = with_section(fs::read(guest("plain")).unwrap(), "package-docs", &docs);

    let yard = Yard::new();
    let host = yard.builder().plugin(Plugin::bytes("p", component)).build().await.unwrap();
    let tools = host.tools();
    let tool = |name| tools.find(name).unwrap();
    assert_eq!(tool("p_read").description(), "Reads a file.");
    assert_eq!(
        tool("p_read").input_schema()["properties"]["path"]["description"],
        "an absolute one"
    );
    assert_eq!(tool("p_setting").description(), "Looks a setting up.");
    assert!(tool("p_greet").description().starts_with("Greets someone."));
}

#[tokio::test]
async fn a_long_name_is_shortened_with_a_stable_hash() {
    let yard = Yard::new();
    let long = |end: &str| Plugin::bytes(end, constant(1)).prefix("x".repeat(70) + end);
    let host = yard.builder().plugin(long("a")).plugin(long("b")).build().await.unwrap();
    let listed = names(&host.scope());
    assert!(listed.len() == 2 && listed.iter().all(|name| name.len() == 64), "{listed:?}");
    let again = yard.builder().plugin(long("b")).build().await.unwrap();
    assert_eq!(names(&again.scope()), listed[1..]);
}

#[tokio::test]
#[ignore = "needs the test guests"]
async fn two_plugins_with_one_tool_name_are_both_named() {
    let yard = Yard::new();
    let host = echo(&yard).await;
    let error = host.add_plugin(plugin("echo").name("twin")).await.unwrap_err();
    assert!(
        matches!(&error, Error::NameClash { first, second, .. } if first.contains("`echo`") && second.contains("`twin`"))
    );
    assert!(!host.remove_plugin("twin"));
}

fn cache_entries(yard: &Yard) -> Vec<PathBuf> {
    let entries = fs::read_dir(yard.home.join("cache/compiled")).into_iter().flatten();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "v1")).collect()
}

#[test]
fn listing_tools_compiles_nothing() {
    let yard = Yard::with_empty_cache();
    assert_has(&yard.run(&["tools"]).stdout, &["read_file", "run_python"]);
    assert!(!yard.home.join("cache/compiled").exists());
}

#[tokio::test]
async fn warming_up_fills_the_cache_without_a_call() {
    let yard = Yard::with_empty_cache();
    // Hosts share their code, so it is one that no other test loads.
    let host = yard.builder().plugin(Plugin::bytes("p", constant(7001))).build().await.unwrap();
    host.warm_up();
    crate::support::eventually("it is cached", async || cache_entries(&yard).len() == 1).await;
}

#[test]
fn a_damaged_cache_entry_is_reported_and_compiled_again() {
    let yard = Yard::with_empty_cache();
    let file = yard.write("../p.wasm", constant(42));
    let call = || {
        let ran = yard.run(&["call", "p_answer", "--plugin", text(&file)]);
        assert_eq!(ran.stdout, "{\"result\":42}\n");
        ran.stderr
    };
    assert_eq!(call(), "");
    let [entry] = &cache_entries(&yard)[..] else { panic!("there should be one entry") };
    let (sound, written) =
        (fs::read(entry).unwrap(), entry.metadata().unwrap().modified().unwrap());
    assert_eq!(call(), "");
    assert_eq!(entry.metadata().unwrap().modified().unwrap(), written, "it was compiled again");

    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..100], b""] {
        fs::write(entry, damaged).unwrap();
        assert_has(&call(), &["cache entry", "damaged"]);
        assert_eq!(call(), "");
    }
}

#[test]
#[cfg(unix)]
fn a_cache_that_others_can_write_to_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let yard = Yard::with_empty_cache();
    let folder = yard.home.join("cache/compiled");
    fs::create_dir_all(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let ran =
        yard.run(&["call", "p_answer", "--plugin", text(&yard.write("../p.wasm", constant(42)))]);
    assert_eq!(ran.stdout, "{\"result\":42}\n");
    assert_has(&ran.stderr, &["other users can write"]);
    assert!(cache_entries(&yard).is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn tools_run_where_address_space_is_limited() {
    let yard = Yard::with_empty_cache();
    let file = yard.write("../p.wasm", constant(42));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -v 2000000 && exec "$0" call p_answer --plugin "$1""#]);
    shell.args([env!("CARGO_BIN_EXE_toolyard"), text(&file)]).env("TOOLYARD_HOME", &yard.home);
    let ran = crate::support::Ran::from(shell.current_dir(&yard.workspace).output().unwrap());
    assert_eq!(ran.stdout, "{\"result\":42}\n", "{}", ran.stderr);
    assert_has(&ran.stderr, &["without the instance pool"]);
}

#[tokio::test]
async fn a_first_call_waits_for_the_compiler_with_progress_and_outside_its_deadline() {
    let yard = Yard::with_empty_cache();
    let mut limits = toolyard::Limits::default();
    limits.timeout = std::time::Duration::from_secs(1);
    let host =
        || yard.builder().plugin(Plugin::bytes("p", constant(7002)).limits(limits.clone())).build();
    ok(host().await.unwrap().call("p_answer", json!({}))).await;
    // This is what another process holds while it compiles the same plugin.
    let entry = cache_entries(&yard).remove(0);
    let compiling = fs::File::create(entry.with_extension("lock")).unwrap();
    compiling.lock().unwrap();
    fs::remove_file(entry).unwrap();

    let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel();
    let call = host().await.unwrap().call("p_answer", json!({}));
    let waiting = tokio::spawn(ok(call.on_progress(move |report| _ = sender.send(report))));
    // They come half a second apart.
    for _ in 0..4 {
        assert_has(&reports.recv().await.unwrap().message.unwrap(), &["Compiling `p`"]);
    }
    drop(compiling);
    assert_eq!(waiting.await.unwrap(), r#"{"result":7002}"#);
}
