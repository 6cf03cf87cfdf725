//! The folders that a guest starts with, and where its paths lead from them.
//!
//! wasi-libc starts in `/` and passes `a/b` and `/a/b` to the host alike. A guest that has entered
//! the workspace, by asking for `initial-cwd` or by a `chdir` before all else, sends every path
//! whole. For any other guest, a path outside the preopened folders is relative unless it starts
//! like an absolute one.

use std::path::PathBuf;

use toolyard_files::{Errno, from_last_drive, guest_path, host_path};
use wasmtime::component::Resource;
use wasmtime_wasi::cli::WasiCliView;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::cli::environment;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};

use super::convert::fs_error;
use super::descriptor::Descriptor;
use crate::runners::wasm::CallState;

impl preopens::Host for CallState {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<types::Descriptor>, String)>> {
        let mut preopens = Vec::new();
        for root in self.files.roots() {
            let name = guest_path(&root).into_owned();
            preopens.push((self.push_descriptor(Descriptor::Root(root))?, name));
        }
        preopens.push((self.push_descriptor(Descriptor::Elsewhere)?, ".".to_owned()));
        Ok(preopens)
    }
}

impl environment::Host for CallState {
    fn get_environment(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        self.cli().get_environment()
    }

    fn get_arguments(&mut self) -> wasmtime::Result<Vec<String>> {
        self.cli().get_arguments()
    }

    fn initial_cwd(&mut self) -> wasmtime::Result<Option<String>> {
        self.files.has_entered_cwd.get_or_insert(true);
        Ok(self.files.cwd().map(|cwd| guest_path(cwd).into_owned()))
    }
}

impl CallState {
    /// The absolute path that `path` names from the folder `base`.
    pub(super) fn path_at(
        &mut self,
        base: &Resource<types::Descriptor>,
        path: &str,
    ) -> FsResult<PathBuf> {
        let base = Descriptor::of(&self.table, base)?;
        let is_chdir = path == "."
            && matches!(base, Descriptor::Root(root) if Some(&**root) == self.files.cwd());
        let has_entered = *self.files.has_entered_cwd.get_or_insert(is_chdir);
        if let Some(whole) = from_last_drive(path) {
            return Ok(host_path(whole).into());
        }
        let base = match base {
            _ if path.is_empty() => return Err(fs_error(Errno::NotFound)),
            Descriptor::Root(root) => root.clone(),
            Descriptor::Open(handle) => self.files.path_of(handle).map_err(fs_error)?,
            Descriptor::Elsewhere if has_entered || self.files.looks_absolute(path) => {
                let path = format!("/{path}");
                let private = self.in_scratch(&path).map_err(fs_error)?;
                return Ok(private.unwrap_or_else(|| host_path(&path).into()));
            }
            Descriptor::Elsewhere => self.files.absolute(""),
        };
        Ok(if path == "." { base } else { base.join(host_path(path)) })
    }
}
