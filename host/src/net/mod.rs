//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
#[derive(Clone, Debug)]
pub struct Secret;
impl Secret {
    pub(crate) fn check(&self) -> Result<(), String> {
        Ok(())
    }
}
pub(crate) fn check_host_rule(_: &str) -> Result<(), String> {
    Ok(())
}
pub(crate) fn needs_cover(a: &str, b: &str) -> bool {
    a == b
}
#[derive(Clone, Default)]
pub(crate) struct Redactor;
impl Redactor {
    pub fn new<'a>(_: impl IntoIterator<Item = &'a Secret>) -> Self {
        Self
    }
    pub fn text(&self, _: &mut String) {}
    pub fn json(&self, _: &mut serde_json::Value) {}
    pub fn bytes(&self, _: &mut Vec<u8>) {}
}
