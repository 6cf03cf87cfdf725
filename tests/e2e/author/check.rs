//! `toolyard check`: each kind of break, and its allowed twin.

use super::wit;
use crate::support::{Ran, Yard, assert_has};

fn check(old: &str, new: &str) -> Ran {
    let yard = Yard::new();
    yard.write("old.wit", wit(old));
    yard.write("new.wit", wit(new));
    yard.run(&["check", "old.wit", "new.wit"])
}

#[track_caller]
fn breaks(old: &str, new: &str, reason: &str) {
    let ran = check(old, new);
    assert_eq!(ran.code, Some(1), "{old} -> {new}: {ran:?}");
    assert_has(&ran.stdout, &[&format!("breaking: {reason}")]);
}

#[track_caller]
fn keeps(old: &str, new: &str) -> String {
    let ran = check(old, new);
    assert_eq!(ran.code, Some(0), "{old} -> {new}: {ran:?}");
    ran.stdout
}

/// The change breaks, and its reverse does not.
#[track_caller]
fn breaks_one_way(old: &str, new: &str, reason: &str) {
    breaks(old, new, reason);
    keeps(new, old);
}

const PRELIMINARY: &str = "@unstable(feature = preliminary)";
const DEPRECATED: &str = "@since(version = 0.1.0) @deprecated(version = 1.0.0) f: func();";

#[test]
fn a_stable_tool_leaves_only_through_deprecation() {
    breaks_one_way("f: func(); g: func();", "g: func();", "`f` is removed");
    breaks_one_way("f: func();", &format!("{PRELIMINARY} f: func();"), "`f` is demoted");
    assert_has(&keeps("f: func();", DEPRECATED), &["note: `f` is now deprecated"]);
    assert_has(&keeps(DEPRECATED, "g: func();"), &["note: `f`, which was deprecated, is removed"]);
    breaks(DEPRECATED, &DEPRECATED.replace("func()", "func(x: u8)"), "`f`: input.x is new");
}

#[test]
fn a_preliminary_tool_changes_freely() {
    let old = format!("/// @effect read\n{PRELIMINARY} f: func(x: u8) -> u8;");
    keeps(&old, "g: func();");
    let new = format!("/// @needs camera\n{PRELIMINARY} f: func(y: string) -> bool;");
    assert_has(&keeps(&old, &new), &["note: `f` needs `camera`"]);
    breaks(&old, &new.replace(PRELIMINARY, ""), "`f` needs `camera`, and the plugin did not");
}

#[test]
fn an_input_may_only_accept_more() {
    let f = |parameters: &str| format!("f: func({parameters});");
    breaks_one_way(&f("x: option<u8>"), &f(""), "`f`: input.x is removed");
    breaks(&f(""), &f("x: u8"), "`f`: input.x is new and required");
    breaks_one_way(&f("x: option<u8>"), &f("x: u8"), "`f`: input.x was");
    breaks_one_way(&f("x: s16"), &f("x: u8"), "`f`: input.x was an integer from -32768");
    breaks_one_way(&f("x: list<string>"), &f("x: list<char>"), "`f`: input.x[] was a string");
    breaks_one_way(&f("x: tuple<u8, f64>"), &f("x: tuple<u8, u32>"), "`f`: input.x[1] was");
    breaks(&f("x: list<u8>"), &f("x: list<u16>"), "`f`: input.x was a base64 string");
    breaks(&f("x: option<u8>"), &f("x: option<option<u8>>"), "`f`: input.x was");

    let with = |definition: &str| format!("{definition} f: func(x: t);");
    breaks_one_way(
        &with("enum t { a, b }"),
        &with("enum t { a }"),
        "`f`: input.x no longer accepts `b`",
    );
    breaks_one_way(
        &with("variant t { a(u16) }"),
        &with("variant t { a(u8) }"),
        "`f`: input.x.a was",
    );
    breaks(
        &with("variant t { a, b(u8) }"),
        &with("variant t { a(u8), b(u8) }"),
        "`f`: input.x.a gained",
    );
    breaks(
        &with("record t { a: u8 }"),
        &with("record t { a: u8, b: u8 }"),
        "`f`: input.x.b is new",
    );
}

#[test]
fn an_output_may_only_hold_less() {
    let with = |definition: &str| format!("{definition} f: func() -> t;");
    let record = |fields: &str| with(&format!("record t {{ {fields} }}"));
    breaks_one_way(&record("a: u8, b: u8"), &record("a: u8"), "`f`: output.b is removed");
    breaks_one_way(&record("a: u8"), &record("a: option<u8>"), "`f`: output.a was");
    breaks_one_way(&record("a: u8"), &record("a: u64"), "`f`: output.a was");
    breaks_one_way(&with("enum t { a }"), &with("enum t { a, b }"), "`f`: output can now be `b`");
    breaks_one_way("f: func() -> u8;", "f: func();", "`f`: it no longer returns anything");
    // The value would move from the text to `result`.
    breaks("f: func() -> string;", "f: func() -> char;", "`f`: output was a string");
    keeps("f: func() -> u8;", "f: func() -> result<u8, string>;");
}

#[test]
fn what_callers_never_see_may_change() {
    keeps(
        "record a { x: u8, y: bool } f: func(p: a, q: u8) -> a;",
        "record b { y: bool, x: u8 }\n/// New words.\nf: func(q: u8, p: b) -> b;",
    );
}

#[test]
fn effects_and_needs_may_only_shrink() {
    let f = |tag: &str| format!("/// {tag}\nf: func();");
    breaks_one_way(&f("@effect read"), &f(""), "`f`: its effect grew from read to write");
    breaks_one_way(&f(""), &f("@effect destructive"), "`f`: its effect grew");
    breaks_one_way(&f(""), &f("@needs state"), "`f` now needs `state`");
    for (less, more) in [
        ("workspace read", "workspace write"),
        ("net api.example.com", "net *.example.com"),
        ("net *.example.com", "net *"),
        ("net example.com:8080", "net example.com"),
    ] {
        let reason = format!("`f` now needs `{more}`");
        breaks_one_way(&f(&format!("@needs {less}")), &f(&format!("@needs {more}")), &reason);
    }
    breaks(&f("@needs net *.example.com"), &f("@needs net badexample.com"), "`f` now needs");

    let and_g = |need: &str| format!("{}\n/// @needs {need}\ng: func();", f("@needs state"));
    keeps(&f("@needs state"), &and_g("state"));
    breaks(&f("@needs state"), &and_g("skills"), "`g` needs `skills`, and the plugin did not");
}

#[test]
fn a_tool_may_not_reach_further_than_its_directory_arguments_did() {
    let with = |items: &str| {
        format!("use toolyard:plugin/files@0.1.0.{{directory, writable-directory}};\n{items}")
    };
    let confined = with("f: func(d: directory);");
    breaks(&confined, &with("f: func(d: option<directory>);"), "`f` is no longer confined");
    let added = "f: func(d: directory);\n/// @needs workspace read\ng: func();";
    breaks(&confined, &with(added), "`g` is not confined");
    keeps(&confined, &with("f: func(d: directory); g: func(d: directory);"));
    let second = |kind: &str| with(&format!("f: func(d: writable-directory, e: {kind});"));
    breaks_one_way(&second("directory"), &second("writable-directory"), "`f`: input.e was");
}

#[test]
fn a_default_stays_and_a_range_only_widens() {
    let f = |tag: &str, ty: &str| format!("/// {tag}\nf: func(x: {ty});");
    let lost = "`f`: input.x has lost its default, 1";
    breaks_one_way(&f("@default x 1", "u8"), &f("", "u8"), lost);
    breaks_one_way(&f("@default x 1", "u8"), &f("", "option<u8>"), lost);
    breaks(&f("@default x 1", "u8"), &f("@default x 2", "u8"), "`f`: input.x had the default 1");
    keeps(&f("@default x 1", "f64"), &f("@default x 1.0", "f64"));
    keeps("f: func();", &f("@default x 1", "u8"));

    let was = "`f`: input.x was";
    breaks_one_way(&f("", "u8"), &f("@range x 1 9", "u8"), was);
    breaks_one_way(&f("@range x 0 9", "option<u8>"), &f("@range x 0 8", "option<u8>"), was);
    breaks_one_way(&f("@range x 0 *", "f64"), &f("@range x 0 1e9", "f64"), was);
    breaks_one_way(&f("@range x 0 9", "f64"), &f("@range x 0 9", "u64"), was);
    keeps(&f("@range x 1 9", "u64"), &f("", "u8"));

    // A record's tags say nothing about what a tool returns.
    let record = |tag: &str, f: &str| format!("/// {tag}\nrecord r {{ a: u8 }} f: {f};");
    breaks_one_way(
        &record("", "func(x: r)"),
        &record("@range a 1 2", "func(x: r)"),
        "`f`: input.x.a was",
    );
    keeps(&record("@default a 1", "func() -> r"), &record("", "func() -> r"));
}

#[test]
fn maps_and_files_are_judged_as_callers_meet_them() {
    let f = |ty: &str| {
        format!(
            "use toolyard:plugin/types@0.1.1.{{map-key as key}};
             use toolyard:plugin/files@0.1.1.{{file, directory, writable-file}};
             f: func(to: writable-file, x: {ty});"
        )
    };
    breaks_one_way(&f("list<tuple<key, u16>>"), &f("list<tuple<key, u8>>"), "`f`: input.x.* was");
    breaks(&f("list<tuple<string, u8>>"), &f("list<tuple<key, u8>>"), "`f`: input.x was an array");
    breaks(&f("file"), &f("directory"), "`f`: input.x was a file's path");
    breaks_one_way(&f("file"), &f("writable-file"), "`f`: input.x was");

    let in_version =
        |v| format!("use toolyard:plugin/files@{v}.{{directory}}; f: func(x: directory);");
    keeps(&in_version("0.1.0"), &in_version("0.1.1"));
}
