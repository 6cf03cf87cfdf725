//! `wasi:config/store`, which holds the same plain settings as the guest's environment.

use toolyard_wit::CONFIG_STORES;
use wasmtime::component::{ComponentType, Linker, Lower};

use super::CallState;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface has it, but reading a map cannot fail")]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    for name in CONFIG_STORES {
        let mut config = linker.instance(name)?;
        config.func_wrap("get", |store, (key,): (String,)| {
            Ok((Ok::<_, ConfigError>(
                store.data().permit.entitlement.grants.env.get(&key).cloned(),
            ),))
        })?;
        config.func_wrap("get-all", |store, (): ()| {
            Ok((Ok::<_, ConfigError>(Vec::from_iter(
                store.data().permit.entitlement.grants.env.clone(),
            )),))
        })?;
    }
    Ok(())
}
