//! What the crates in `packages/` need of the host.

pub use crate::runners::wasm::use_precompiled;

/// The native code of these bundled plugins, for any recent machine of this kind.
pub fn precompiled_code(plugins: &[&str]) -> anyhow::Result<Vec<u8>> {
    let (bundled, mut entries) = (crate::host::plugin::bundled::all(), Vec::new());
    for name in plugins {
        let Some(components) = bundled.get(*name) else { anyhow::bail!("`{name}` is not bundled") };
        for component in components {
            let entry =
                crate::runners::wasm::precompiled_entry(&component.digest, &component.binary);
            entries.extend(entry.map_err(|error| anyhow::anyhow!("{error:#}"))?);
        }
    }
    Ok(entries)
}
