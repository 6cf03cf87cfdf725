//! Placeholder.
#![allow(dead_code, unused, missing_docs)]
pub(super) fn link(_: &mut wasmtime::component::Linker<super::CallState>) -> wasmtime::Result<()> {
    Ok(())
}
pub(super) fn directory_handle(
    _: &mut wasmtime::Store<super::CallState>,
    _: std::path::PathBuf,
    _: crate::Access,
) -> wasmtime::Result<wasmtime::component::Val> {
    unimplemented!()
}
