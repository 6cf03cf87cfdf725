//! Permission bits and the true case of names, which WASI lacks. Only the bundled `run_shell` and `run_python` may import them.

use std::path::PathBuf;

use toolyard_files::guest_path;
use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut};

use crate::runners::wasm::CallState;

/// The `coding.wit` of each of the two describes its interfaces.
pub(super) fn link(linker: &mut Linker<CallState>) -> Result<()> {
    linker.instance("toolyard:coding/names@0.1.0")?.func_wrap(
        "spelled",
        |mut store: StoreContextMut<CallState>, (path,): (String,)| {
            let files = &mut store.data_mut().files;
            let path = files.absolute(&path);
            Ok((files.spelled(&path).map(|path| guest_path(&path).into_owned()),))
        },
    )?;
    let mut modes = linker.instance("toolyard:coding/modes@0.1.0")?;
    for (name, follow) in [("get", false), ("get-followed", true)] {
        modes.func_wrap(
            name,
            move |mut store: StoreContextMut<CallState>, (path,): (String,)| {
                let state = store.data_mut();
                let found =
                    place(state, &path).and_then(|path| state.files.stat(&path, follow).ok());
                Ok((found.map(|stat| stat.mode),))
            },
        )?;
    }
    modes.func_wrap("set", |mut store: StoreContextMut<CallState>, (path, mode): (String, u32)| {
        let state = store.data_mut();
        Ok((place(state, &path).is_some_and(|path| state.files.set_mode(&path, mode).is_ok()),))
    })
}

fn place(state: &mut CallState, path: &str) -> Option<PathBuf> {
    Some(state.in_scratch(path).ok()?.unwrap_or_else(|| state.files.absolute(path)))
}
