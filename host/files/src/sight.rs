//! What a transaction may read, for a runner that copies it all at once.

use std::path::Path;
use std::sync::Arc;

use crate::Transaction;
use crate::git::LinkedWorktree;
use crate::paths::Folded;
use crate::view::{Gatekeeper, Intent};

/// Judges canonical paths within a transaction's current folder, on any thread.
#[derive(Clone)]
pub struct Sight(Arc<Gatekeeper>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Visible,
    /// By a default alone, and by nothing that the operator wrote.
    HiddenByDefault,
    Hidden,
}

impl Transaction {
    pub fn sight(&self) -> Sight {
        Sight(self.gatekeeper.clone())
    }
}

impl Sight {
    pub fn of(&self, path: &Path) -> Visibility {
        if self.0.check(path, Intent::Read).is_ok() {
            return Visibility::Visible;
        }
        let (rules, path) = (&self.0.workspace.0.rules, Folded::new(path));
        match rules.not_private(&path).and_then(|()| rules.not_hidden_by_operator(&path)) {
            Ok(()) => Visibility::HiddenByDefault,
            Err(_) => Visibility::Hidden,
        }
    }

    /// The repository's data, if the current folder is a linked worktree.
    pub fn linked_worktree(&self) -> Option<&LinkedWorktree> {
        self.0.linked_worktree().filter(|it| self.of(&it.common) == Visibility::Visible)
    }
}

/// Whether a name is that of a commit's temporary file.
pub fn is_temporary(name: &[u8]) -> bool {
    name.starts_with(crate::defaults::TEMPORARY.as_bytes())
}
