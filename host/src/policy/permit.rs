//! What one run may use: what its tool needs ∩ what the operator granted ∩ what the scope allows.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use toolyard_files::path_digest;
use toolyard_wit::{Effect, Need, Stability};

use super::{Approval, Entitlement, HostFolders};

/// What a scope, with all those above it, lays down for every call in it.
#[derive(Clone, Debug)]
pub(crate) struct ScopeTerms {
    pub name: String,
    /// Whose changes it makes: its name after those above it, and unique if it was given none.
    pub author: String,
    /// The folder that it is confined to.
    pub dir: Option<PathBuf>,
    pub read_only: bool,
    /// Whether it offers preliminary tools.
    pub preliminary: bool,
    pub approval: Approval,
}

impl ScopeTerms {
    pub fn offers(&self, stability: Stability) -> bool {
        self.preliminary || stability != Stability::Preliminary
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Skill {
    pub name: String,
    pub description: String,
    /// Absolute and canonical.
    pub folder: PathBuf,
}

/// All that a run may use besides files. Its transaction judges those.
#[derive(Clone, Default)]
pub(crate) struct Permit {
    pub entitlement: Entitlement,
    /// The name of the calling scope.
    pub scope: String,
    /// Whether only GET and HEAD may be sent.
    pub safe_requests_only: bool,
    /// The plugin's private folder: one for each workspace, and for each `dir` of a scope.
    pub state_folder: Option<PathBuf>,
    pub skills: Option<Arc<[Skill]>>,
    /// Where its private `/tmp` is staged.
    pub scratch: Option<PathBuf>,
}

impl Permit {
    pub fn new(
        entitlement: &Entitlement,
        effect: Effect,
        scope: &ScopeTerms,
        host: &HostFolders,
        dry_run: bool,
    ) -> Self {
        // A `read` label spares a call the approval of writes, so it must hold on the network too.
        let was_spared = effect == Effect::Read && scope.approval == Approval::Writes;
        let state_folder = entitlement.has(&Need::State).then(|| {
            let mut folder = host.state.clone();
            if let Some(dir) = &scope.dir {
                folder.extend(["scopes", &path_digest(dir)]);
            }
            folder.extend(["plugins", &entitlement.plugin]);
            folder
        });
        Self {
            entitlement: entitlement.clone(),
            scope: scope.name.clone(),
            safe_requests_only: dry_run || scope.read_only || was_spared,
            state_folder,
            skills: entitlement.has(&Need::Skills).then(|| host.skills.clone()),
            scratch: entitlement.is_python.then(|| host.state.join("scratch")),
        }
    }
}
