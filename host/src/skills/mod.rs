//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Skill {
    pub name: String,
    pub description: String,
    pub folder: std::path::PathBuf,
}
pub(crate) fn discover(_: &[std::path::PathBuf], _: &mut dyn FnMut(String)) -> Vec<Skill> {
    Vec::new()
}
