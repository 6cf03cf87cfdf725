//! Plugins that carry their source in a section, and share the code of their interpreter.

use std::fs;

use serde_json::json;
use toolyard::Plugin;
use toolyard_wit::interpreted::attach;

use super::{succeed, wit};
use crate::support::{Yard, assert_has};

/// Answers each call with its source, or with its arguments if the source is empty.
const INTERPRETER: &str = r#"(component
    (import "toolyard:source/source@0.1.0" (instance $source (export "read" (func (result (list u8))))))
    (core module $heap
      (memory (export "memory") 1)
      (global $top (mut i32) (i32.const 64))
      (func (export "realloc") (param i32 i32 i32 i32) (result i32)
        (global.get $top)
        (global.set $top (i32.add (global.get $top) (local.get 3)))))
    (core instance $heap (instantiate $heap))
    (alias core export $heap "memory" (core memory $memory))
    (alias core export $heap "realloc" (core func $realloc))
    (core func $read (canon lower (func $source "read") (memory $memory) (realloc $realloc)))
    (core module $main
      (import "host" "memory" (memory 1))
      (import "host" "read" (func $read (param i32)))
      (func (export "call") (param i32 i32 i32 i32) (result i32)
        (call $read (i32.const 4))
        (if (i32.eqz (i32.load (i32.const 8))) (then
          (i32.store (i32.const 4) (local.get 2))
          (i32.store (i32.const 8) (local.get 3))))
        (i32.const 0)))
    (core instance $main (instantiate $main
      (with "host" (instance (export "memory" (memory $memory)) (export "read" (func $read))))))
    (func $call (param "tool" string) (param "arguments" string) (result (result string (error string)))
      (canon lift (core func $main "call") (memory $memory) (realloc $realloc)))
    (instance $dispatch (export "call" (func $call)))
    (export "toolyard:source/dispatch@0.1.0" (instance $dispatch)))"#;

fn build(yard: &Yard, file: &str, source: &str, tools: &str) {
    let mut component = wat::parse_str(INTERPRETER).unwrap();
    attach(&mut component, source.as_bytes());
    yard.write("../bare.wasm", component);
    yard.write("../it.wit", wit(tools));
    succeed(yard.command().args(["pack", "../bare.wasm", "--wit=../it.wit", "--output", file]));
}

#[tokio::test]
async fn builds_that_differ_in_source_and_declaration_share_their_compiled_code() {
    let yard = Yard::with_empty_cache();
    let compiled = || {
        let entries = fs::read_dir(yard.home.join("cache/compiled")).unwrap().flatten();
        Vec::from_iter(entries.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())))
    };
    let digest = |file| yard.run(&["inspect", file]).stdout.lines().next().unwrap().to_owned();
    build(&yard, "a.wasm", r#""first""#, "say: func() -> string;");
    build(&yard, "b.wasm", r#""second""#, "say: func() -> string;");
    assert_ne!(digest("a.wasm"), digest("b.wasm"));

    let plugin = |file| Plugin::file(yard.path(file));
    let host = yard.builder().plugin(plugin("a.wasm")).plugin(plugin("b.wasm"));
    let host = host.build().await.unwrap();
    let said = async |tool| host.call(tool, json!({})).await.unwrap().text();
    assert_eq!([said("a_say").await, said("b_say").await], ["first", "second"]);
    let before = compiled();
    assert_eq!(before.len(), 1);

    build(&yard, "a.wasm", r#""third""#, "say: func() -> string; shout: func() -> string;");
    host.replace_plugin(plugin("a.wasm")).await.unwrap();
    assert_eq!([said("a_shout").await, said("b_say").await], ["third", "second"]);
    assert_eq!(compiled(), before);
}

#[test]
fn a_dispatched_call_is_held_to_its_declaration_both_ways() {
    let yard = Yard::new();
    let tools = "use toolyard:plugin/types@0.1.1.{json}; use toolyard:plugin/files@0.1.1.{file};
        /// @default line-count 3
        /// @range line-count 1 9
        echo: func(path: file, line-count: u8, note: option<string>) -> result<json, string>;
        count: func() -> u8;";
    build(&yard, "it.wasm", "", tools);
    yard.write("a.txt", "");
    let call = |words: &[&str]| yard.run(&[&["call", "--plugin=it.wasm"], words].concat()).stdout;

    let echoed: serde_json::Value = call(&["it_echo", "path=a.txt"]).parse().unwrap();
    let path = toolyard_files::guest_path(&yard.path("a.txt")).into_owned();
    assert_eq!(echoed["result"], json!({ "path": path, "line_count": 3 }));
    assert_has(&call(&["it_echo", "path=a.txt", "line_count=10"]), &["from 1 to 9"]);
    assert_has(&call(&["it_count"]), &["another type than it declares. Wrong value `result`"]);
}

#[test]
fn callers_see_a_json_name_and_the_guest_does_not() {
    let yard = Yard::new();
    let tools = r#"enum span {
          /// json-name = "1h"
          /// Short.
          hour,
          /// json-name = "1"
          one,
          /// json-name = "EUR"
          eur,
        }
        record row {
          /// json-name = "createdAt"
          created-at: span,
        }
        record both { rows: list<row>, span: option<span> }
        /// @default rows [{"created_at": "eur"}]
        echo: func(rows: list<row>, span: option<span>) -> both;"#;
    let call = |arguments: serde_json::Value| {
        yard.run(&["call", "--plugin=it.wasm", "it_echo", "--args", &arguments.to_string()]).stdout
    };
    build(&yard, "it.wasm", "", tools);
    assert_has(
        &yard.run(&["inspect", "it.wasm"]).stdout,
        &[r#"["1h","1","EUR"]"#, r#""`1h`: Short.""#, r#""default":[{"createdAt":"EUR"}]"#],
    );
    assert_has(&call(json!({ "span": 1 })), &[r#"{"rows":[{"createdAt":"EUR"}],"span":"1"}"#]);
    assert_has(&call(json!({ "span": "-1" })), &["expected one of `1h`, `1`, `EUR`"]);

    build(&yard, "it.wasm", r#"{"rows": [{"created_at": "hour"}]}"#, tools);
    assert_has(&call(json!({})), &[r#"{"rows":[{"createdAt":"1h"}]}"#]);
}

#[test]
fn folders_made_for_a_file_that_is_never_written_do_not_land() {
    let yard = Yard::new();
    let tools = "use toolyard:plugin/files@0.1.1.{writable-file, writable-directory};
        idle: func(file: writable-file, folder: option<writable-directory>);";
    build(&yard, "it.wasm", "", tools);
    let idle = ["call", "--plugin=it.wasm", "it_idle", "file=a/b/c.txt"];
    succeed(yard.command().args(idle));
    assert!(!yard.path("a").exists());
    succeed(yard.command().args(idle).arg("folder=a"));
    assert!(yard.path("a").exists() && !yard.path("a/b").exists());
}
