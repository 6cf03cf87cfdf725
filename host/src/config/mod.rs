//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
use crate::{Error, settings::Settings};
pub(crate) fn load(_: &std::path::Path, _: &mut Settings) -> Result<(), Error> {
    unimplemented!()
}
pub(crate) fn apply_grant(_: &str, _: &mut Settings) -> Result<(), Error> {
    unimplemented!()
}
pub(crate) fn read_text(path: &std::path::Path) -> std::io::Result<String> {
    std::fs::read_to_string(path)
}
