//! Permission bits, which WASI lacks. Only the bundled shell may import them.

use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut};

use crate::runners::wasm::CallState;

/// plugins/shell/coding.wit describes the interface.
pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    let mut modes = linker.instance("toolyard:coding/modes@0.1.0")?;
    modes.func_wrap("get", |mut store: StoreContextMut<CallState>, (path,): (String,)| {
        let files = &mut store.data_mut().files;
        let path = files.absolute(&path);
        Ok((files.stat(&path, false).ok().map(|stat| stat.mode),))
    })?;
    modes.func_wrap("set", |mut store: StoreContextMut<CallState>, (path, mode): (String, u32)| {
        let files = &mut store.data_mut().files;
        let path = files.absolute(&path);
        Ok((files.set_mode(&path, mode).is_ok(),))
    })
}
