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
