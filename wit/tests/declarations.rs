//! Reading WIT and components, with no host.

use std::path::Path;

use serde_json::{Value, json};
use toolyard_wit::compatibility::compare;
use toolyard_wit::source::{PluginWit, WitFile};
use toolyard_wit::{
    Access, Declaration, DeclarationError, Effect, EmbedError, Need, Section, Stability, embed,
    is_wit, read_wit,
};

/// The smallest component: a header alone.
const EMPTY: &[u8] = b"\0asm\x0d\0\x01\0";

/// A package whose one interface holds `items`, which start on line 3.
fn section(items: &str) -> Result<Section, String> {
    let text = format!(
        "package a:b@1.0.0;\ninterface tools {{\n{items}\n}}\nworld plugin {{ export tools; }}"
    );
    let file = WitFile { path: "it.wit".into(), text };
    Ok(PluginWit::parse(vec![vec![file]], None)?.section)
}

fn declaration(items: &str) -> Declaration {
    Declaration::from_section(section(items).unwrap()).unwrap()
}

#[test]
fn a_function_is_read_with_its_tags_gate_and_types() {
    let declaration = declaration(
        "use toolyard:plugin/files@0.1.0.{directory};
        /// Counts words.
        /// - `in-folder`: Where.
        /// @effect read
        /// @needs net Example.com
        @unstable(feature = preliminary)
        count-words: func(in-folder: directory, quick: option<bool>) -> u8;",
    );
    let [tool] = &declaration.tools[..] else { panic!("{declaration:?}") };
    assert_eq!((&*tool.name, &*tool.description), ("count_words", "Counts words."));
    assert_eq!((tool.effect, tool.stability), (Effect::Read, Stability::Preliminary));
    assert_eq!(tool.needs, [Need::Workspace(Access::Read), Need::Net("example.com".into())]);
    let schema = json!({
        "type": "object",
        "properties": {
            "in_folder": { "type": "string", "description": "Where.\nA folder's path." },
            "quick": { "type": "boolean" },
        },
        "required": ["in_folder"],
        "additionalProperties": false,
    });
    assert_eq!(Value::from(tool.input_schema()), schema);
}

#[test]
fn a_wrong_tag_is_reported_at_its_line() {
    let problem = section("/// Fine.\n/// @effect reed\none: func();").unwrap_err();
    assert!(problem.starts_with("it.wit:4: `reed` is no effect"), "{problem}");
}

#[test]
fn the_widest_workspace_need_counts_in_any_order() {
    let (read, write) = (Need::Workspace(Access::Read), Need::Workspace(Access::Write));
    assert_eq!(Need::widest_workspace([&Need::State]), None);
    assert_eq!(Need::widest_workspace([&Need::State, &read]), Some(Access::Read));
    assert_eq!(Need::widest_workspace([&read, &write]), Some(Access::Write));
    assert_eq!(Need::widest_workspace([&write, &read]), Some(Access::Write));
}

#[test]
fn an_input_may_widen_and_may_not_narrow() {
    let (narrow, wide) = (declaration("one: func(n: u8);"), declaration("one: func(n: u16);"));
    assert_eq!(compare(&narrow, &wide).breaks, [""; 0]);
    let expected =
        "`one`: input.n was an integer from 0 to 65535, and is now an integer from 0 to 255";
    assert_eq!(compare(&wide, &narrow).breaks, [expected]);
}

#[test]
fn an_embedded_section_is_read_back_and_must_match_the_exports() {
    let no_tools = section("type t = u8;").unwrap();
    let plugin = embed(EMPTY.into(), no_tools.clone()).unwrap();
    assert_eq!(Declaration::read(&plugin).unwrap().section, Some(no_tools));

    let refused = embed(EMPTY.into(), section("one: func();").unwrap());
    assert!(matches!(refused, Err(EmbedError::NotExported { name, .. }) if name == "one"));
}

#[test]
fn what_is_no_plugin_is_told_apart() {
    let error = |bytes: &[u8]| Declaration::read(bytes).unwrap_err();
    assert!(matches!(error(b"plain text"), DeclarationError::NotWasm));
    assert!(matches!(error(b"\0asm\x01\0\0\0"), DeclarationError::CoreModule));
    assert!(matches!(error(&EMPTY[..5]), DeclarationError::Damaged(_)));
    let newer = Section { version: 2, ..section("type t = u8;").unwrap() };
    assert!(matches!(error(&embed(EMPTY.into(), newer).unwrap()), DeclarationError::TooNew(2)));
}

#[test]
fn the_offered_package_has_every_file_of_its_folder() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert!(is_wit(&folder.join("world.wit")) && !is_wit(&folder.join("Cargo.toml")));
    for (version, folder) in [("0.1.0", folder), ("0.1.1", &folder.join("0.1.1"))] {
        let offered = section(&format!("use toolyard:plugin/types@{version}.{{json}};")).unwrap();
        assert_eq!(read_wit(folder, None).unwrap().packages[0], offered.packages[0]);
    }
}
