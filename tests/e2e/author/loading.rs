//! What an author is told about a build that cannot load, and what is kept of earlier builds.

use std::fs;

use crate::support::{Yard, assert_has};

/// A component whose function `answer` returns `number`.
fn component(number: u32, in_module: &str, beside: &str) -> Vec<u8> {
    let source = format!(
        r#"(component
             (core module $m {in_module} (func (export "f") (result i32) i32.const {number}))
             (core instance $i (instantiate $m))
             (func (export "answer") (result u32) (canon lift (core func $i "f"))) {beside})"#
    );
    wat::parse_str(source).unwrap()
}

#[test]
fn a_component_that_the_engine_cannot_compile_is_refused_whole() {
    let yard = Yard::new();
    let wait = r#"(func (export "wait") async (result u32) (canon lift (core func $i "f")))"#;
    for (bytes, cause) in [
        (component(1, "", wait), "the async function `wait`"),
        (component(1, "(tag)", ""), "WebAssembly exceptions"),
    ] {
        yard.write("it.wasm", bytes);
        let ran = yard.run(&["tools", "--plugin=it.wasm"]);
        assert_eq!(ran.code, Some(2), "{ran:?}");
        assert_has(&ran.stderr, &[cause]);
        assert!(!ran.stdout.contains("it_answer") && !ran.stderr.contains("skipped `"), "{ran:?}");
    }
}

#[test]
fn listing_the_tools_of_a_missing_plugin_fails() {
    let ran = Yard::new().run(&["tools", "--plugin", "nope.wasm"]);
    assert_eq!(ran.code, Some(2));
    assert_has(&ran.stderr, &["nope.wasm", "`nope` did not load"]);
}

#[test]
fn the_init_export_of_componentize_py_is_no_tool() {
    let yard = Yard::new();
    let init = r#"(func (export "init") (param "stub-wasi" bool) (canon lift (core func $i "g")))"#;
    yard.write("it.wasm", component(1, r#"(func (export "g") (param i32))"#, init));
    let report = yard.run(&["inspect", "it.wasm"]).stdout;
    assert!(report.contains("answer (") && !report.contains("init"), "{report}");
}

#[test]
fn only_the_last_build_of_a_file_stays_compiled() {
    let yard = Yard::with_empty_cache();
    for (file, number) in [("other.wasm", 0), ("it.wasm", 1), ("it.wasm", 2), ("it.wasm", 3)] {
        yard.write(file, component(number, "", ""));
        let ran = yard.run(&["call", &format!("--plugin=it={file}"), "it_answer"]);
        assert_eq!(ran.stdout, format!("{{\"result\":{number}}}\n"));
    }
    assert_eq!(fs::read_dir(yard.home.join("cache/compiled")).unwrap().count(), 2);
}
