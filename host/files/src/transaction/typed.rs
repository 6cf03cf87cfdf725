//! Paths as a tool's caller types them.

use std::path::{Path, PathBuf};

use super::Transaction;

impl Transaction {
    /// The path that a tool's caller means. `~` is the home folder, unless something has that name.
    pub(crate) fn meant(&mut self, typed: &str) -> Result<PathBuf, String> {
        let in_home = Path::new(typed).strip_prefix("~").ok();
        let in_home = in_home.filter(|_| self.overlay.find(&self.absolute("~")) == Ok(None));
        let path = in_home.and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        self.respell(&path.unwrap_or_else(|| self.absolute(typed)))
    }
}
