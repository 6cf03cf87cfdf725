//! A WASI command as a tool.

use serde_json::{Value, json};

use crate::support::{Ran, Yard, assert_has, guest};

/// For WASI 0.1. It prints its arguments, saves its stdin as `out.txt`, and fails if it cannot.
const PREVIEW_1: &str = r#"(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  ;; At 0, a buffer's address and length. At 8, a count. At 12, the opened file.
  (data (i32.const 0) "\00\04\00\00")
  (data (i32.const 16) "out.txt")
  (func (export "_start")
    (drop (call $sizes (i32.const 8) (i32.const 4)))
    (drop (call $args (i32.const 64) (i32.const 1024)))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i32.store (i32.const 4) (i32.const 1024))
    (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i32.store (i32.const 4) (i32.load (i32.const 8)))
    (if (call $open (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 7) (i32.const 1)
          (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 12))
      (then (call $exit (i32.const 1))))
    (drop (call $write (i32.load (i32.const 12)) (i32.const 0) (i32.const 1) (i32.const 8)))))"#;

fn run(yard: &Yard, settings: &str, arguments: &Value) -> Ran {
    let source = json!(guest("command"));
    yard.write("../toolyard.toml", format!("[plugins.it]\nsource = {source}\n{settings}"));
    yard.run(&["call", "--config=../toolyard.toml", "it_run", "--args", &arguments.to_string()])
}

#[test]
#[ignore = "needs the test guests"]
fn a_command_gets_its_arguments_and_answers_with_what_it_prints() {
    let yard = Yard::new();
    let ran = run(&yard, "", &json!({ "args": ["a b", "", "$é"] }));
    assert_eq!((ran.code, &*ran.stdout), (Some(0), "it|a b||$é\n[stderr]\na warning\n"), "{ran:?}");
    assert_has(&run(&yard, "description = 'Juggles.'", &json!({})).stdout, &["it\n"]);
    let listed = yard.run(&["tools", "--config=../toolyard.toml"]).stdout;
    assert_has(&listed, &["it_run(args?", "stdin?", "Juggles."]);
    assert_has(&run(&yard, "", &json!({ "args": ["binary"] })).stdout, &["not UTF-8"]);
}

#[test]
#[ignore = "needs the test guests"]
fn a_command_is_granted_staged_and_limited_like_any_plugin() {
    let yard = Yard::new();
    let save = json!({ "args": ["save", "a.txt"], "stdin": "kept\n" });
    assert_has(
        &run(&yard, "workspace = 'read'", &save).stdout,
        &["Refused", "--grant it:workspace=write"],
    );
    assert_has(&run(&yard, "workspace = 'write'", &save).stdout, &["Change "]);
    let cat = json!({ "args": ["cat", "a.txt"] });
    assert_eq!(run(&yard, "workspace = 'read'", &cat).stdout, "kept\n");
    assert_eq!(run(&yard, "", &cat).code, Some(1));

    let failed =
        run(&yard, "workspace = 'write'", &json!({ "args": ["save", "a.txt", "then-fail"] }));
    assert_has(
        &failed.stdout,
        &["exited with status 1", "no luck", "saved", "Nothing was changed"],
    );
    assert_eq!(yard.read("a.txt"), "kept\n");

    let spun = run(&yard, "limits.timeout = '100ms'", &json!({ "args": ["spin"] }));
    assert_has(&spun.stdout, &["100ms", "timeout"]);
    let flooded = run(&yard, "", &json!({ "args": ["flood"] }));
    assert_has(&flooded.stdout, &["The command printed more than"]);
}

#[test]
fn a_command_for_wasi_0_1_runs_likewise() {
    let yard = Yard::new();
    yard.write("../old.wasm", wat::parse_str(PREVIEW_1).unwrap());
    let call =
        ["call", "--plugin=../old.wasm", "old_run", r#"args=["x"]"#, "stdin=typed", "--json"];
    let refused = yard.run(&call);
    assert_has(&refused.stdout, &["exited with status 1", "Refused"]);
    let ran = yard.run(&[&call[..], &["--grant=old:workspace=write"]].concat());
    assert_has(&ran.stdout, &[r"old\u0000x\u0000"]);
    assert_eq!(yard.read("out.txt"), "typed");

    let foreign = PREVIEW_1.replace(r#""wasi_snapshot_preview1" "proc_exit""#, r#""env" "quit""#);
    yard.write("../old.wasm", wat::parse_str(foreign).unwrap());
    assert_has(&yard.run(&["inspect", "../old.wasm"]).stderr, &["`env::quit`"]);
}
