//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(crate) fn tools() -> Vec<crate::Tool> {
    Vec::new()
}
