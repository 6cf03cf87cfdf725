//! The custom section in which a plugin carries its WIT source, docs and gates included.
//!
//! The SDK's macros compile this file too.

use serde::{Deserialize, Serialize};

/// The section's name, in the component itself or in one of its core modules.
pub(crate) const NAME: &str = "toolyard-declaration";

/// The version of the JSON that [`Section`] is stored as.
pub(crate) const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Section {
    pub version: u32,
    /// The world that the component implements.
    pub world: String,
    /// The files of each WIT package. A package follows those it uses, so the plugin's own is last.
    pub packages: Vec<Vec<SourceFile>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    /// The file's name, without its folder.
    pub name: String,
    pub text: String,
}
