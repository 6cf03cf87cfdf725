//! The custom section in which a plugin carries its WIT source, docs and gates included.

use serde::{Deserialize, Serialize};

/// The section's name, in the component itself or in one of its core modules.
pub const NAME: &str = "toolyard-declaration";

/// The version of the JSON that [`Section`] is stored as.
pub const VERSION: u32 = 1;

/// The name of the one file in the section of a `#[tools]` module. Only such sections can be joined.
pub const GENERATED: &str = "generated-tools.wit";

/// A plugin's WIT source, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub version: u32,
    /// The world that the component implements.
    pub world: String,
    /// The files of each WIT package. A package follows those it uses, so the plugin's own is last.
    pub packages: Vec<Vec<SourceFile>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// The file's name, without its folder.
    pub name: String,
    pub text: String,
}

impl Section {
    /// The bytes that a component holds.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("text and numbers always have a JSON form")
    }
}
