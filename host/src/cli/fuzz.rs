//! Ways into the parsers for `tests/fuzz`. A release build has none of this.

use std::fs;
use std::path::Path;

use toolyard_wit::{Declaration, Section, compatibility};

use crate::host::settings::Settings;
use crate::host::{config, skills};
use crate::runners::upstream::mcp_json;

/// Gives `input` to the parser that `target` names, by way of the folder `scratch`. It may refuse
/// anything, but must neither panic nor hang.
pub fn fuzz(target: &str, input: &[u8], scratch: &Path) {
    let file = |name: &str| {
        let path = scratch.join(name);
        fs::write(&path, input).expect("the scratch folder is writable");
        path
    };
    match target {
        "history" => toolyard_files::read_all_history(&file("history")),
        "component" => exercise(Declaration::read(input).ok()),
        "declaration" => {
            let section = crate::authoring::read_wit(&file("plugin.wit"), None).ok();
            let section = section.or_else(|| serde_json::from_slice::<Section>(input).ok());
            exercise(section.and_then(|section| Declaration::from_section(section).ok()));
        }
        "stdio" => crate::mcp::stdio::read_all_messages(input),
        "config" => drop(config::load(&file("toolyard.toml"), &mut Settings::default())),
        "mcp-json" => drop(mcp_json::read(&file("mcp.json"), Some(scratch))),
        "front-matter" => {
            file("SKILL.md");
            skills::discover(&[scratch.to_owned()], &mut drop);
        }
        _ => panic!("there is no fuzz target `{target}`"),
    }
}

fn exercise(declaration: Option<Declaration>) {
    let Some(declaration) = declaration else { return };
    for tool in &declaration.tools {
        drop((tool.input_schema(), tool.output_schema()));
    }
    let breaks = compatibility::compare(&declaration, &declaration).breaks;
    assert!(breaks.is_empty(), "it breaks its own promises: {breaks:?}");
}
