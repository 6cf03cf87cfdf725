//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(super) fn link(_: &mut wasmtime::component::Linker<super::CallState>) -> wasmtime::Result<()> {
    Ok(())
}
pub(super) struct Http;
impl Http {
    pub fn new(_: &crate::permit::Permit, _: &crate::Limits, _: crate::trail::Trail) -> Self {
        Self
    }
}
