//! Links to the host's own files, so that both sides agree on the section and on the tags.

pub(crate) mod section;
#[allow(dead_code, reason = "only the host reads a description")]
pub(crate) mod tags;
