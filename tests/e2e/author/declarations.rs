//! Reading an author's WIT. The SDK's macro compiles the same code as the command tested here.

use super::wit;
use crate::support::{Ran, Yard, assert_has};

fn read(source: impl AsRef<[u8]>) -> Ran {
    let yard = Yard::new();
    yard.write("tools.wit", source);
    yard.run(&["check", "tools.wit", "tools.wit"])
}

#[track_caller]
fn assert_mistake(source: &str, line: usize, problem: &str) {
    let ran = read(source);
    assert_eq!(ran.code, Some(2), "{source}");
    assert_has(&ran.stderr, &[&format!("tools.wit:{line}:"), problem]);
}

#[test]
fn a_mistaken_tag_is_named_with_its_line() {
    for (comment, problem) in [
        ("@efect read", "unknown tag `@efect`"),
        ("@needs workspace reed", "`reed` is no access"),
        ("@effect write", "`@effect` is given twice"),
        ("@needs network", "`network` is no need"),
        ("@unstable(feature = x)", "unknown tag"),
        ("- `nmae`: whom", "`greet` has no parameter `nmae`: it has name"),
        ("- `name`: again", "`name` is described twice"),
    ] {
        let docs = format!("/// - `name`: whom\n/// @effect read\n/// {comment}\n/// More.");
        assert_mistake(&wit(&format!("{docs}\ngreet: func(name: string);")), 5, problem);
    }
    assert_mistake(&wit("/** Looks.\n @effect reed\n*/\nlook: func();"), 4, "`reed` is no effect");
    assert_mistake(&wit("/**\n * @effect read\n */\nlook: func();"), 4, "with `///`");
}

#[test]
fn a_tag_that_the_host_would_not_read_is_a_mistake() {
    let nothing = "means nothing here";
    assert_mistake(&wit("/// @needs state\nrecord r { x: u8 }\nf: func(x: r);"), 3, nothing);
    assert_mistake(&wit("f: func(\n/// @effect read\nx: u8);\ng: func();"), 4, nothing);
    assert_mistake(&wit("f: func();\n/// @effect read"), 4, nothing);

    let source = wit("f: func();");
    assert_mistake(&source.replace("interface", "/// @effect read\ninterface"), 2, nothing);
    assert_mistake(&source.replace("export", "\n/// @needs state\nexport"), 6, nothing);
    assert_mistake(&format!("/// @needs state\n{source}"), 1, nothing);
    assert_mistake(&format!("{source}/// @needs state\ninterface unused {{}}"), 6, nothing);
}

#[test]
fn tags_in_their_places_and_in_code_blocks_are_accepted() {
    let source = "package a:b;
        /// @needs state
        interface tools {
            /// ```python
            /// @cache
            /// ```
            /// - `max_depth`: in either case
            /// @needs skills
            @unstable(feature = preliminary)
            f: func(max-depth: u8);
        }
        /// @needs net example.com
        world plugin {
            export tools;
            /// @effect read
            export bare: func();
            /// @needs system
            export inline: interface { g: func(); }
        }";
    let from_windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let from_powershell: Vec<_> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [source.as_bytes(), from_windows.as_bytes(), &from_powershell] {
        let ran = read(saved);
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }
}

#[test]
fn a_syntax_error_or_an_unknown_package_is_named_with_its_line() {
    assert_mistake(&wit("f: func(;"), 3, "expected");
    assert_mistake(&wit("use no:such/thing.{t};"), 3, "no:such");
}

#[test]
fn a_folder_brings_its_dependencies_in_any_order() {
    let yard = Yard::new();
    yard.write("wit/tools.wit", wit("use dep:first/i.{t};\nf: func(x: t);"));
    yard.write("wit/deps/a/i.wit", "package dep:first; interface i { use dep:second/i.{t}; }");
    yard.write("wit/deps/b.wit", "package dep:second; interface i { type t = u16; }");
    yard.write("narrower.wit", wit("f: func(x: u8);"));

    assert_eq!(yard.run(&["check", "narrower.wit", "wit"]).code, Some(0));
    assert_has(&yard.run(&["check", "wit", "narrower.wit"]).stdout, &["0 to 65535"]);
}

#[test]
fn a_default_or_range_that_does_not_fit_is_named_with_its_line() {
    for (tag, problem) in [
        ("@default name you", "`you` is not JSON"),
        ("@default name 5", "5 cannot be the default of `name`: expected a string"),
        ("@default name", "write `@default NAME JSON`"),
        ("@default nmae 5", "`greet` has no `nmae`: it has name, max-count, share"),
        ("@default max_count 2", "`@default max_count` is given twice"),
        ("@range max-count 2 9", "expected an integer from 2 to 9"),
        ("@range max-count 0 256", "its range cannot end at 256"),
        ("@range max-count 0 1.5", "its range cannot end at 1.5"),
        ("@range share 2 1", "put the lower end first"),
        ("@range share 1..2", "write `@range NAME LOW HIGH`"),
        ("@range share 0 many", "`many` is neither a number nor `*`"),
        ("@range name 1 2", "only a number has a range"),
    ] {
        let docs = format!("/// @default max-count 1\n/// {tag}\n/// More.");
        let source =
            format!("{docs}\ngreet: func(name: string, max-count: u8, share: option<f32>);");
        assert_mistake(&wit(&source), 4, problem);
    }
    assert_mistake(
        &wit("/// @default x true\nrecord r { x: u8 }"),
        3,
        "true cannot be the default",
    );
    let file = "use toolyard:plugin/files@0.1.1.{file};\n/// @default x [\"/\"]";
    assert_mistake(&wit(&format!("{file}\nf: func(x: list<file>);")), 4, "only a caller names");
    assert_mistake(&wit("record r {\n/// @default x 1\nx: u8 }"), 4, "means nothing here");
}

#[test]
fn wasi_is_supplied_in_the_version_that_is_named() {
    let importing = |name: &str| format!("package a:b; world w {{ {name}; export f: func(); }}");
    for import in [
        "include wasi:cli/imports@0.2.0; import wasi:http/outgoing-handler@0.2.0",
        "include wasi:cli/command@0.2.12; include wasi:http/proxy@0.2.3",
        "import wasi:config/store@0.2.0-rc.1; include toolyard:plugin/imports@0.1.1",
    ] {
        let ran = read(importing(import));
        assert_eq!(ran.code, Some(0), "{ran:?}");
    }
    for (import, advice) in [
        ("import wasi:http/types", "use `wasi:http@0.2.0`"),
        ("import wasi:cli/exit@0.3.0", "use `wasi:cli@0.2.0`"),
        ("import toolyard:plugin/types@0.1.9", "use `toolyard:plugin@0.1.1`"),
    ] {
        assert_has(&read(importing(import)).stderr, &[advice]);
    }
}
