//! What the crates in `packages/` need of the host.

pub use crate::runners::wasm::use_precompiled;

/// The native code of these bundled plugins, for any recent machine of this kind. Each part comes
/// with the name by which a host asks for it.
pub fn precompiled_code(plugins: &[&str]) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let (bundled, mut components) = (crate::host::plugin::bundled::all(), Vec::new());
    for name in plugins {
        let Some(parts) = bundled.get(*name) else { anyhow::bail!("`{name}` is not bundled") };
        components.extend(parts.iter().map(|part| (part.digest.as_str(), &part.binary)));
    }
    crate::runners::wasm::precompile(components).map_err(|error| anyhow::anyhow!("{error:#}"))
}
