//! The folders that a run reaches, as the boundaries that the file layer enforces.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolyard_files::{Boundary, Permission, ReadablePath, View};
use toolyard_wit::{Access, Effect};

use super::grant::granting;
use super::{Entitlement, Permit, ScopeTerms, Skill};
use crate::support::program;

pub(crate) fn no_workspace() -> &'static str {
    program::worded(
        "toolyard was started in the root or home folder: \
         start it with `--workspace DIR`, or set `workspace` in toolyard.toml.",
        "The host was made without a workspace.",
    )
}

type Folders = Vec<(PathBuf, Permission)>;

/// The folders of a host. All are absolute and real.
pub(crate) struct HostFolders {
    pub workspace: Option<PathBuf>,
    /// Those that the bundled tools reach besides.
    pub further: Vec<(PathBuf, Access)>,
    /// The workspace's own folder of state.
    pub state: PathBuf,
    pub skills: Arc<[Skill]>,
}

impl HostFolders {
    /// Where a scope's relative paths start.
    pub fn cwd<'a>(&'a self, scope: &'a ScopeTerms) -> Option<&'a Path> {
        scope.dir.as_deref().or(self.workspace.as_deref())
    }

    /// What a plugin's tool reaches. `typed` are folders that a person named, which grant themselves.
    pub fn plugin_view(
        &self,
        permit: &Permit,
        effect: Effect,
        scope: &ScopeTerms,
        typed: Folders,
    ) -> View {
        let Entitlement { plugin, grants, .. } = &permit.entitlement;
        let mut granted = self.with_workspace(grants.workspace, &grants.dirs);
        granted.retain(|(folder, _)| typed.iter().all(|(named, _)| named != folder));
        granted.extend(typed);

        // Where several refuse, the first is named, so the grant, which is easiest to widen, is last.
        let mut boundaries = Vec::new();
        if effect == Effect::Read {
            boundaries.push(Boundary {
                layer: "the tool's `@effect read`".into(),
                folders: self.read_anywhere(&granted),
                read_remedy: self.how_to_grant(&permit.entitlement, Access::Read),
                write_remedy: "Only a tool with another effect may write.".into(),
            });
        }
        let need = permit.entitlement.workspace_need();
        if need != Some(Access::Write) {
            boundaries.push(Boundary {
                layer: "the plugin's declaration".into(),
                folders: need.map_or_else(Vec::new, |_| self.read_anywhere(&granted)),
                read_remedy: "Its author can add `@needs workspace read`.".into(),
                write_remedy: "Its author can add `@needs workspace write`.".into(),
            });
        }
        boundaries.extend(scope_boundary(scope));
        boundaries.push(Boundary {
            layer: format!("the grants of `{plugin}`"),
            folders: granted,
            read_remedy: self.how_to_grant(&permit.entitlement, Access::Read),
            write_remedy: self.how_to_grant(&permit.entitlement, Access::Write),
        });

        let in_state = if effect == Effect::Read { Permission::Read } else { Permission::Write };
        let mut extra = Vec::from_iter(permit.state_folder.clone().map(|state| (state, in_state)));
        let skills = permit.skills.as_deref().unwrap_or_default().iter();
        extra.extend(skills.map(|skill| (skill.folder.clone(), Permission::Read)));
        if let Some(scratch) = &permit.scratch {
            extra.push((scratch.clone(), Permission::Write));
            extra.extend(grants.python_path.iter().map(|it| (it.clone(), Permission::Read)));
        }
        View { cwd: self.cwd(scope).map(Path::to_owned), boundaries, extra, has_git: false }
    }

    /// Every folder that the bundled tools reach in a scope, with what commands change in `.git`.
    pub fn scope_view(&self, scope: &ScopeTerms) -> View {
        let folders = self.with_workspace(Some(Access::Write), &self.further);
        let remedy = match self.workspace {
            Some(_) => "A [dirs] table in toolyard.toml adds a folder.",
            None => no_workspace(),
        };
        let mut boundaries = Vec::from_iter(scope_boundary(scope));
        if scope.read_only {
            boundaries.push(Boundary {
                layer: format!("the read-only scope `{}`", scope.name),
                folders: self.read_anywhere(&folders),
                read_remedy: remedy.into(),
                write_remedy: program::worded(
                    "Leave out `--read-only` or `read_only`.",
                    "Leave out `read_only`.",
                )
                .into(),
            });
        }
        boundaries.push(Boundary {
            layer: "the workspace".into(),
            folders,
            read_remedy: remedy.into(),
            write_remedy: remedy.into(),
        });
        View {
            cwd: self.cwd(scope).map(Path::to_owned),
            boundaries,
            extra: Vec::new(),
            has_git: true,
        }
    }

    /// What a native tool's files reach: as much as the bundled tools, if its effect lets it write.
    pub fn native_view(&self, effect: Effect, scope: &ScopeTerms) -> View {
        let mut view = View { has_git: false, ..self.scope_view(scope) };
        if effect == Effect::Read {
            let folders = self.with_workspace(Some(Access::Read), &self.further);
            let only_reads = Boundary {
                layer: "the tool's effect, `read`".into(),
                folders: self.read_anywhere(&folders),
                read_remedy: "It is outside the workspace.".into(),
                write_remedy: "Only a tool with another effect may write.".into(),
            };
            view.boundaries.insert(0, only_reads);
        }
        view
    }

    fn with_workspace(&self, access: Option<Access>, others: &[(PathBuf, Access)]) -> Folders {
        let all = self.workspace.clone().zip(access).into_iter().chain(others.iter().cloned());
        all.map(|(folder, access)| (folder, permission(access))).collect()
    }

    /// For a boundary that forbids writes but limits no place: the roots of the disks in play.
    fn read_anywhere(&self, folders: &Folders) -> Folders {
        let places = folders.iter().map(|(folder, _)| folder).chain(&self.workspace);
        let roots = places.filter_map(|place| place.ancestors().last());
        let roots = roots.chain(cfg!(unix).then(|| Path::new("/")));
        let mut roots: Vec<_> = roots.map(|root| (root.to_owned(), Permission::Read)).collect();
        roots.dedup();
        roots
    }

    fn how_to_grant(&self, entitlement: &Entitlement, access: Access) -> String {
        let plugin = &entitlement.plugin;
        let one_folder = granting(plugin, format_args!("dir=FOLDER:{access}"));
        match self.workspace {
            None => no_workspace().to_owned(),
            Some(_) if entitlement.grants.workspace >= Some(access) => {
                format!("{one_folder} allows it in one more folder.")
            }
            Some(_) => format!(
                "{} allows it in the workspace. {one_folder} allows it in one folder.",
                granting(plugin, format_args!("workspace={access}"))
            ),
        }
    }
}

fn scope_boundary(scope: &ScopeTerms) -> Option<Boundary> {
    let dir = scope.dir.as_ref()?;
    let remedy =
        format!("Its `dir` is {}, and only a wider scope reaches further.", dir.readable());
    Some(Boundary {
        layer: format!("the scope `{}`", scope.name),
        folders: vec![(dir.clone(), Permission::Write)],
        read_remedy: remedy.clone(),
        write_remedy: remedy,
    })
}

/// The file layer knows nothing of declarations, and so has its own word for this.
pub(crate) fn permission(access: Access) -> Permission {
    match access {
        Access::Read => Permission::Read,
        Access::Write => Permission::Write,
    }
}
