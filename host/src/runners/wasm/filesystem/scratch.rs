//! The private `/tmp` and the `/dev/null` of `run_python`.
//!
//! Both are staged in a folder of the host's state like any other write, under the same limits, and
//! are taken out before the call's change is made up. So that folder stays empty on disk.

use std::path::{Path, PathBuf};

use toolyard_files::{Errno, OpenOptions, Transaction, guest_path};

use crate::runners::wasm::CallState;

const TMP: &str = "/tmp";
/// Where `/tmp` really is: on Linux, and on macOS.
const REAL_TMP: [&str; 2] = [TMP, "/private/tmp"];

/// Where temporary files go. A `/tmp` that was granted is the real one, and would keep them.
pub(in crate::runners::wasm) fn temporary_folder(files: &Transaction, scratch: &Path) -> String {
    let holds_tmp = |root: &PathBuf| REAL_TMP.iter().any(|tmp| Path::new(tmp).starts_with(root));
    match files.roots().iter().any(holds_tmp) {
        true => guest_path(scratch).into_owned(),
        false => TMP.to_owned(),
    }
}

impl CallState {
    /// What stands for a guest's absolute `path`, if it is private to the call.
    pub(super) fn in_scratch(&mut self, path: &str) -> Result<Option<PathBuf>, Errno> {
        let Some(scratch) = &self.permit.scratch else { return Ok(None) };
        if path == "/dev/null" {
            // A used one is replaced, so that nobody reads what another wrote.
            let null = scratch.join(".null");
            let create = OpenOptions { write: true, create: true, ..OpenOptions::default() };
            if self.files.stat(&null, false).is_ok_and(|found| found.size > 0) {
                self.files.remove_file(&null)?;
            }
            return self.files.open(&null, create).map(|_| Some(null));
        }
        let Ok(rest) = Path::new(path).strip_prefix(TMP) else { return Ok(None) };
        // Of the real `/tmp`, the folders that hold something granted are still seen.
        let first = Path::new(rest.iter().next().unwrap_or_default());
        let is_real = |root: &PathBuf| {
            let mut inside = REAL_TMP.iter().filter_map(|tmp| root.strip_prefix(tmp).ok());
            inside.any(|inside| inside.iter().next().unwrap_or_default() == first || inside == "")
        };
        Ok((!self.files.roots().iter().any(is_real)).then(|| scratch.join(rest)))
    }
}
