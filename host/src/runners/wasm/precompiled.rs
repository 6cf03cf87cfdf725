//! Native code that was compiled when a package was built, so that a first call waits for no compiler.

use std::io::Read;
use std::sync::OnceLock;

use wasmtime::Engine;
use wasmtime::component::Component;

use super::Binary;
use super::engine::compiling_for_any_machine;

/// Opens the code that goes by a name. It should do its work only once that is read.
pub type ShippedCode = fn(name: &str) -> Option<Box<dyn Read>>;

static SHIPPED: OnceLock<ShippedCode> = OnceLock::new();

/// The name of an empty component's code, which shows at no cost whether the rest would load.
const SAMPLE: &str = "sample";
const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

/// The names and code that a package needs for these components, which come with their digests.
pub(crate) fn precompile<'a>(
    components: impl IntoIterator<Item = (&'a str, &'a Binary)>,
) -> wasmtime::Result<Vec<(String, Vec<u8>)>> {
    let engine = Engine::new(&compiling_for_any_machine()?)?;
    let mut all = vec![(SAMPLE.to_owned(), engine.precompile_component(EMPTY_COMPONENT)?)];
    for (digest, binary) in components {
        let bytes = binary.bytes().map_err(wasmtime::Error::msg)?;
        all.push((digest.to_owned(), engine.precompile_component(&bytes)?));
    }
    Ok(all)
}

/// Has every host of this process use this code.
///
/// # Safety
///
/// It runs as native code, and so must be just what this version's `precompiled_code` gave.
#[allow(unsafe_code)]
pub unsafe fn use_precompiled(shipped: ShippedCode) {
    let _ = SHIPPED.set(shipped);
}

pub(super) fn has(engine: &Engine, digest: &str) -> bool {
    open(engine, digest).is_some()
}

/// None also on an old processor, or with an engine that needs other code.
#[allow(unsafe_code)]
pub(super) fn open(engine: &Engine, digest: &str) -> Option<Box<dyn Read>> {
    let shipped = SHIPPED.get()?;
    let (code, mut sample) = (shipped(digest)?, Vec::new());
    shipped(SAMPLE)?.read_to_end(&mut sample).ok()?;
    // SAFETY: whoever called `use_precompiled` has promised that wasmtime made these bytes.
    let loaded = unsafe { Component::deserialize(engine, sample) };
    loaded
        .inspect_err(|error| tracing::debug!("the package's code does not fit: {error:#}"))
        .ok()?;
    Some(code)
}
