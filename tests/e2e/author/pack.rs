//! `toolyard pack` and `toolyard inspect`, on a component that no SDK has touched.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Ran, Yard, assert_has};

const COMPONENT: &str = r#"(component
    (core module $m (func (export "f") (param i32) (result i32) (i32.mul (local.get 0) (i32.const 2))))
    (core instance $i (instantiate $m))
    (func (export "double") (param "n" u32) (result u32) (canon lift (core func $i "f"))))"#;

const WIT: &str = "package a:b;
/// @needs state
world plugin {
  /// Doubles a number.
  /// - `n`: which one
  /// @effect read
  export double: func(n: u32) -> u32;
}
";

fn yard() -> Yard {
    let yard = Yard::new();
    yard.write("plain.wasm", wat::parse_str(COMPONENT).unwrap());
    yard
}

fn pack(yard: &Yard, input: &str, wit: &str) -> Ran {
    yard.write("wit/plugin.wit", wit);
    yard.run(&["pack", input, "--wit", "wit", "--output", "math.wasm"])
}

#[test]
fn a_packed_component_has_its_declaration_and_still_runs() {
    let yard = yard();
    assert_eq!(pack(&yard, "plain.wasm", WIT).stdout, "math.wasm\n");

    let report = yard.run(&["inspect", "math.wasm", "--json"]).stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let digest = Sha256::digest(fs::read(yard.path("math.wasm")).unwrap());
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(report["digest"], format!("sha256:{digest}"));
    assert_eq!(report["needs"], json!(["state"]));
    let tool = &report["tools"][0];
    assert_eq!(tool["description"], "Doubles a number.");
    assert_eq!(tool["inputSchema"]["properties"]["n"]["description"], "which one");

    let text = yard.run(&["inspect", "math.wasm"]).stdout;
    assert_has(&text, &[&digest, "Needs     state", "double (read, stable)", "\"which one\""]);
    assert_eq!(yard.run(&["inspect", "math.wasm", "--wit"]).stdout, WIT);

    let answer = yard.run(&["call", "--plugin", "math.wasm", "math_double", "n=21"]);
    assert_has(&answer.stdout, &["42"]);
}

#[test]
fn packing_again_replaces_the_declaration() {
    let yard = yard();
    pack(&yard, "plain.wasm", WIT);
    let second = WIT.replace("Doubles", "Twice");
    pack(&yard, "math.wasm", &second);
    assert_eq!(yard.run(&["inspect", "math.wasm", "--wit"]).stdout, second);
}

#[test]
fn wit_that_the_component_does_not_implement_is_refused() {
    let yard = yard();
    for (from, to, problem) in [
        ("export double", "export triple", "does not export `triple`"),
        ("(n: u32)", "(n: u64)", "exports `double` with other parameters"),
        ("-> u32", "-> string", "or another result"),
    ] {
        let ran = pack(&yard, "plain.wasm", &WIT.replace(from, to));
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.stderr, &["plain.wasm was not built from wit", problem]);
        assert!(!yard.path("math.wasm").exists());
    }
}

#[test]
fn a_component_without_a_declaration_promises_less() {
    let yard = yard();
    assert_has(&yard.run(&["inspect", "plain.wasm"]).stdout, &["not declared", "double (write"]);
    assert_has(
        &yard.run(&["inspect", "plain.wasm", "--wit"]).stderr,
        &["`toolyard pack` adds one"],
    );

    pack(&yard, "plain.wasm", WIT);
    assert_eq!(yard.run(&["check", "plain.wasm", "math.wasm"]).code, Some(0));
    let ran = yard.run(&["check", "math.wasm", "plain.wasm"]);
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.stdout, &["no longer declares its needs"]);
}

#[test]
fn a_file_that_is_no_component_is_named_with_the_cause() {
    let yard = yard();
    let whole = wat::parse_str(COMPONENT).unwrap();
    yard.write("cut.wasm", &whole[..whole.len() / 2]);
    yard.write("core.wasm", wat::parse_str("(module)").unwrap());
    yard.write("text.wasm", "hello");
    for (file, cause) in [
        ("cut.wasm", "truncated"),
        ("core.wasm", "core module"),
        ("text.wasm", "not a WebAssembly file"),
        ("missing.wasm", "cannot read"),
    ] {
        let runs = [
            yard.run(&["inspect", file]),
            yard.run(&["check", file, file]),
            pack(&yard, file, WIT),
        ];
        for ran in runs {
            assert_eq!(ran.code, Some(2));
            assert_has(&ran.stderr, &[file, cause]);
        }
    }
}
