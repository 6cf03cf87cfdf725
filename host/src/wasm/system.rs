//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(super) fn link(_: &mut wasmtime::component::Linker<super::CallState>) -> wasmtime::Result<()> {
    Ok(())
}
