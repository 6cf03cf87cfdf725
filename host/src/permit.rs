//! What one call may reach: what its tool needs ∩ what the operator granted ∩ what the scope allows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::declaration::Need;
use crate::grant::Grants;
use crate::tool::Run;
use crate::trail::Refusal;
use crate::workspace::{Fence, View};
use crate::{Access, Effect, Scope};

pub(crate) const NO_WORKSPACE: &str = "toolyard was started in the root or home folder: \
    start it with `--workspace DIR`, or set `workspace` in toolyard.toml.";

#[derive(Clone)]
pub(crate) struct Permit {
    pub plugin: Arc<str>,
    /// None for a component without a declaration, which gets what it is granted.
    pub needs: Option<Arc<[Need]>>,
    /// Its `dirs` are absolute and real.
    pub grants: Arc<Grants>,
    /// Whether only GET and HEAD may be sent.
    pub read_only: bool,
}

impl Permit {
    /// Whether the call may use a capability that is simply on or off, and if not, why.
    pub fn allows(&self, need: &Need, operation: &str) -> Result<(), Refusal> {
        let (layer, remedy) = if !self.asks_for(need) {
            ("the plugin's declaration", format!("Its author can add `@needs {need}`."))
        } else if !self.grants.covers(need) {
            ("the plugin's grants", format!("`--grant {}:{need}` allows it.", self.plugin))
        } else {
            return Ok(());
        };
        let target = format!("the {need}");
        Err(Refusal { operation: operation.into(), target, layer: layer.into(), remedy })
    }

    pub fn has(&self, need: &Need) -> bool {
        self.asks_for(need) && self.grants.covers(need)
    }

    fn asks_for(&self, need: &Need) -> bool {
        self.needs.as_ref().is_none_or(|needs| needs.contains(need))
    }

    /// The most that the tool asks to do in the workspace.
    fn workspace_need(&self) -> Option<Access> {
        let mut accesses = [Access::Write, Access::Read].into_iter();
        accesses.find(|access| self.asks_for(&Need::Workspace(*access)))
    }

    /// The folders of one run. `typed` are those that a person named, which grant themselves.
    pub fn view(&self, run: &Run, typed: Vec<(PathBuf, Access)>) -> View {
        let root = run.scope.shared().workspace.root();
        let mut granted = Vec::from_iter(root.map(Path::to_owned).zip(self.grants.workspace));
        granted.extend(self.grants.dirs.iter().cloned());
        granted.retain(|(folder, _)| typed.iter().all(|(named, _)| named != folder));
        granted.extend(typed);

        // Where several fences refuse, the first is named, so the grant, which is easiest to widen, is last.
        let mut fences = Vec::new();
        let need = self.workspace_need();
        if need != Some(Access::Write) {
            fences.push(Fence {
                layer: "the plugin's declaration".into(),
                folders: need.map_or_else(Vec::new, |access| everywhere(&granted, root, access)),
                read_remedy: "Its author can add `@needs workspace read`.".into(),
                write_remedy: "Its author can add `@needs workspace write`.".into(),
            });
        }
        let access = if run.tool.effect == Effect::Read { Access::Read } else { Access::Write };
        if access == Access::Read {
            fences.insert(
                0,
                Fence {
                    layer: "the tool's `@effect read`".into(),
                    folders: everywhere(&granted, root, Access::Read),
                    read_remedy: self.folder_remedy(root, Access::Read),
                    write_remedy: "Only a tool with another effect may write.".into(),
                },
            );
        }
        fences.extend(run.scope.fence());
        fences.push(Fence {
            layer: format!("the grants of `{}`", self.plugin),
            folders: granted,
            read_remedy: self.folder_remedy(root, Access::Read),
            write_remedy: self.folder_remedy(root, Access::Write),
        });

        let mut extra = Vec::from_iter(self.state_folder(&run.scope).map(|state| (state, access)));
        if self.has(&Need::Skills) {
            let skills = run.scope.shared().skills.iter();
            extra.extend(skills.map(|skill| (skill.folder.clone(), Access::Read)));
        }
        View { fences, extra, ..run.scope.bare_view() }
    }

    /// The plugin's private folder: one for each workspace, and for each folder that a scope is confined to.
    pub fn state_folder(&self, scope: &Scope) -> Option<PathBuf> {
        if !self.has(&Need::State) {
            return None;
        }
        let mut folder = scope.shared().workspace.state_dir();
        if let Some(dir) = scope.dir() {
            let hash = crate::digest::hex(dir.as_os_str().as_encoded_bytes());
            folder.extend(["scopes", &hash[..16]]);
        }
        folder.extend(["plugins", &self.plugin]);
        Some(folder)
    }

    fn folder_remedy(&self, root: Option<&Path>, access: Access) -> String {
        let plugin = &self.plugin;
        let one_folder = format!("`--grant {plugin}:dir=FOLDER:{access}`");
        match root {
            None => NO_WORKSPACE.to_owned(),
            Some(_) if self.grants.workspace >= Some(access) => {
                format!("{one_folder} allows it in one more folder.")
            }
            Some(_) => format!(
                "`--grant {plugin}:workspace={access}` allows it in the workspace, and {one_folder} in one folder."
            ),
        }
    }
}

impl Scope {
    /// Every folder that the bundled tools reach in this scope.
    pub(crate) fn view(&self) -> View {
        let shared = self.shared();
        let root = shared.workspace.root();
        let mut folders = Vec::from_iter(root.map(|root| (root.to_owned(), Access::Write)));
        folders.extend(shared.settings.dirs.iter().cloned());
        let remedy =
            root.map_or(NO_WORKSPACE, |_| "A [dirs] table in toolyard.toml adds a folder.");
        let mut fences = Vec::from_iter(self.fence());
        if self.is_read_only() {
            fences.push(Fence {
                layer: format!("the read-only scope `{}`", self.name()),
                folders: everywhere(&folders, root, Access::Read),
                read_remedy: remedy.into(),
                write_remedy: "Leave out `--read-only` or `read_only`.".into(),
            });
        }
        fences.push(Fence {
            layer: "the workspace".into(),
            folders,
            read_remedy: remedy.into(),
            write_remedy: remedy.into(),
        });
        View { fences, ..self.bare_view() }
    }

    fn bare_view(&self) -> View {
        View { cwd: self.workspace().map(Path::to_owned), fences: Vec::new(), extra: Vec::new() }
    }

    fn fence(&self) -> Option<Fence> {
        let dir = self.dir()?;
        let remedy =
            format!("Its `dir` is {}, and only a wider scope reaches further.", dir.display());
        Some(Fence {
            layer: format!("the scope `{}`", self.name()),
            folders: vec![(dir.to_owned(), Access::Write)],
            read_remedy: remedy.clone(),
            write_remedy: remedy,
        })
    }
}

/// For a fence that limits the access but not the place: the roots of the disks that are in play.
fn everywhere(
    folders: &[(PathBuf, Access)],
    workspace: Option<&Path>,
    access: Access,
) -> Vec<(PathBuf, Access)> {
    let places = folders.iter().map(|(folder, _)| folder.as_path()).chain(workspace);
    let roots = places.filter_map(|place| place.ancestors().last());
    let roots = roots.chain(cfg!(unix).then(|| Path::new("/")));
    let mut roots: Vec<_> = roots.map(|root| (root.to_owned(), access)).collect();
    roots.dedup();
    roots
}
