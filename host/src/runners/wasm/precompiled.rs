//! Native code that was compiled when a package was built, so that a first call waits for no compiler.
//!
//! It is a row of entries: a component's digest, a line feed, a length of 8 bytes, and wasmtime's
//! own bytes. Only the build that wrote it reads it.

use std::sync::OnceLock;

use wasmtime::Engine;
use wasmtime::component::Component;

use super::Binary;
use super::engine::compiling_for_any_machine;

static SHIPPED: OnceLock<&'static [u8]> = OnceLock::new();

/// The entry for one component.
pub(crate) fn precompiled_entry(digest: &str, binary: &Binary) -> wasmtime::Result<Vec<u8>> {
    let engine = Engine::new(&compiling_for_any_machine()?)?;
    let code = engine.precompile_component(&binary.bytes()?)?;
    Ok([digest.as_bytes(), b"\n", &(code.len() as u64).to_le_bytes(), &code].concat())
}

/// Has every host of this process use these entries.
///
/// # Safety
///
/// They run as native code, and so must be just what this version's `precompiled_code` gave.
#[allow(unsafe_code)]
pub unsafe fn use_precompiled(entries: &'static [u8]) {
    let _ = SHIPPED.set(entries);
}

/// None also on an old processor, or with an engine that needs other code.
#[allow(unsafe_code)]
pub(super) fn load(engine: &Engine, digest: &str) -> Option<Component> {
    let mut rest = *SHIPPED.get()?;
    let code = loop {
        let name = rest.split_off(..=memchr::memchr(b'\n', rest)?)?;
        let length = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
        let code = rest.split_off(..length as usize)?;
        if name.trim_ascii_end() == digest.as_bytes() {
            break code;
        }
    };
    // SAFETY: whoever called `use_precompiled` has promised that wasmtime made these bytes.
    let loaded = unsafe { Component::deserialize(engine, code) };
    loaded.inspect_err(|error| tracing::debug!("the package's code does not fit: {error:#}")).ok()
}
