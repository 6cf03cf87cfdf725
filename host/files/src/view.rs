//! What one call may reach.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Workspace;
use super::git::{self, LinkedWorktree};
use super::paths::{Folded, within};
use super::rules::{RefusalReason, Verdict};

/// What may be done in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Read,
    Write,
}

/// One layer's say on what a call may reach.
#[derive(Clone, Debug)]
pub struct Boundary {
    /// Completes "Refused: … by …".
    pub layer: String,
    /// Absolute and canonical. The deepest match decides.
    pub folders: Vec<(PathBuf, Permission)>,
    pub read_remedy: String,
    pub write_remedy: String,
}

#[derive(Clone, Debug, Default)]
pub struct View {
    /// Where relative paths start.
    pub cwd: Option<PathBuf>,
    /// A path is reachable as far as every boundary admits it.
    pub boundaries: Vec<Boundary>,
    /// Reachable whatever the boundaries say: skills, and the plugin's state folder.
    pub extra: Vec<(PathBuf, Permission)>,
    /// Whether the repositories in these folders can be read, and their data changed. Never for a plugin.
    pub has_git: bool,
}

/// What an operation needs of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Intent {
    /// Its metadata: the folders on the way to a reachable one have that much.
    Metadata,
    Read,
    /// To write a file there, or make a folder.
    Write,
    /// To change what the name leads to: delete it, move from or to it, or put a link there.
    Relink,
}

impl From<Permission> for Intent {
    fn from(access: Permission) -> Self {
        match access {
            Permission::Read => Self::Read,
            Permission::Write => Self::Write,
        }
    }
}

fn access_at(folders: &[(PathBuf, Permission)], path: &Path) -> Option<Permission> {
    let around = folders.iter().filter(|(folder, _)| within(path, folder));
    around.map(|(folder, access)| (folder.as_os_str().len(), *access)).max().map(|found| found.1)
}

/// Judges canonical paths by a view and its workspace's rules.
pub(crate) struct Gatekeeper {
    pub workspace: Workspace,
    pub view: View,
    /// Traced at a call's first write, since the links on the way may have changed.
    loaded: OnceLock<Vec<Folded>>,
    linked: OnceLock<Option<LinkedWorktree>>,
}

impl Gatekeeper {
    pub fn new(workspace: Workspace, view: View) -> Self {
        Self { workspace, view, loaded: OnceLock::new(), linked: OnceLock::new() }
    }

    pub fn check(&self, path: &Path, intent: Intent) -> Verdict {
        let verdict = self.check_by_rules(path, intent);
        verdict.or_else(|denial| self.check_in_git(path, intent).unwrap_or(Err(denial)))
    }

    /// Whether all at any depth below `folder` can be read, but for what a default hides by its name.
    pub fn is_plain(&self, folder: &Path) -> bool {
        self.workspace.root().is_some_and(|root| within(folder, root))
            && self.workspace.0.rules.only_defaults_hide_below(&Folded::new(folder))
            && self.check_by_rules(folder, Intent::Read).is_ok()
    }

    pub fn linked_worktree(&self) -> Option<&LinkedWorktree> {
        let cwd = self.view.cwd.as_deref().filter(|_| self.view.has_git)?;
        self.linked.get_or_init(|| LinkedWorktree::of(cwd, &mut *self.workspace.disk())).as_ref()
    }

    /// A repository's own folder is as open as its worktree. None if the path is in no such folder.
    fn check_in_git(&self, path: &Path, intent: Intent) -> Option<Verdict> {
        let in_linked = || {
            Some((
                self.view.cwd.as_deref()?,
                path.strip_prefix(&self.linked_worktree()?.common).ok()?,
            ))
        };
        let (worktree, rest) =
            in_linked().or_else(|| git::split(path)).filter(|_| self.view.has_git)?;
        self.check_by_rules(worktree, intent.clamp(Intent::Read, Intent::Write)).ok()?;
        let rules = &self.workspace.0.rules;
        let own = Folded::new(&worktree.join(".git"));
        rules
            .not_hidden_by_operator(&own)
            .and_then(|()| rules.not_private(&Folded::new(path)))
            .ok()?;
        Some(match intent {
            Intent::Metadata | Intent::Read => Ok(()),
            _ if git::is_data(rest) => rules.not_protected_by_operator(&own),
            _ => Err(RefusalReason::sandbox(
                "Git's hooks, its configuration and the layout of a repository are protected, since they can start programs.",
            )),
        })
    }

    fn check_by_rules(&self, path: &Path, intent: Intent) -> Verdict {
        if intent == Intent::Metadata {
            if self.holds_cwd(path) {
                return Ok(());
            }
            let verdict = self.check(path, Intent::Read);
            return verdict
                .or_else(|denial| self.leads_to(path, Intent::Read).then_some(()).ok_or(denial));
        }
        let parent = path.parent().filter(|_| intent == Intent::Relink);
        let extra = access_at(&self.view.extra, parent.unwrap_or(path));
        let is_extra =
            extra.is_some_and(|access| intent == Intent::Read || access == Permission::Write);
        if is_extra && self.is_state(path) {
            return Ok(());
        }
        let rules = &self.workspace.0.rules;
        let folded = Folded::new(path);
        if is_extra && intent == Intent::Read {
            return rules.not_hidden(&folded);
        }
        self.within_boundaries(path, intent)?;
        rules.not_private(&folded)?;
        self.each_spelling(path, &folded, |path| rules.not_hidden(path))?;
        if intent >= Intent::Write {
            self.not_loaded(&folded, intent)?;
            self.each_spelling(path, &folded, |path| rules.not_protected(path))?;
        }
        let Some(parent) = parent else { return Ok(()) };
        if self.holds_cwd(path) {
            return Err(RefusalReason::sandbox("The workspace itself cannot be moved or deleted."));
        }
        self.within_boundaries(parent, Intent::Write)
    }

    /// A link's own name counts too: a hidden one is not followed, nor a protected one written to.
    pub fn check_link(&self, link: &Path, intent: Intent) -> Verdict {
        if self.is_state(link) {
            return Ok(());
        }
        let (rules, folded) = (&self.workspace.0.rules, Folded::new(link));
        self.each_spelling(link, &folded, |link| rules.not_hidden(link))?;
        if intent >= Intent::Write && self.within_boundaries(link, Intent::Read).is_ok() {
            self.each_spelling(link, &folded, |link| rules.not_protected(link))?;
        }
        Ok(())
    }

    pub fn check_link_place(&self, link: &Path) -> Verdict {
        self.each_spelling(link, &Folded::new(link), |link| {
            if self.workspace.0.rules.name_something_below(link) {
                return Err(RefusalReason::sandbox(
                    "A link there would get round a hide or protect rule.",
                ));
            }
            Ok(())
        })
    }

    /// Whether a tool may leave a link at `link` that leads to `end`.
    pub fn check_new_link(&self, link: &Path, end: &Path) -> Verdict {
        let rules = &self.workspace.0.rules;
        let (from, to) = (Folded::new(link), Folded::new(end));
        self.check_link_place(link)?;
        let root = from.as_str()[..rules.root_len(&from)].trim_end_matches('/');
        let stays =
            to.as_str().strip_prefix(root).is_some_and(|r| r.is_empty() || r.starts_with('/'));
        if !stays || self.is_state(link) != self.is_state(end) {
            return Err(RefusalReason::sandbox(
                "A tool cannot make a link that leads out of its folder.",
            ));
        }
        self.check(end, Intent::Read)
    }

    /// Whether `path` is in the plugin's own state folder, where no rule applies.
    pub fn is_state(&self, path: &Path) -> bool {
        within(path, &self.workspace.0.state) && access_at(&self.view.extra, path).is_some()
    }

    fn holds_cwd(&self, path: &Path) -> bool {
        self.view.cwd.as_deref().is_some_and(|cwd| within(cwd, path))
    }

    /// Whether some granted folder at or below `path` allows `want`.
    fn leads_to(&self, path: &Path, intent: Intent) -> bool {
        self.granted().any(|folder| within(folder, path) && self.check(folder, intent).is_ok())
    }

    /// Whether `path` may be entered for `want`. Within the current folder, one that only leads to
    /// granted folders may, and shows those alone.
    pub fn check_folder(&self, path: &Path, intent: Intent) -> Verdict {
        self.check(path, intent).or_else(|denial| {
            let is_inside = self.view.cwd.as_deref().is_some_and(|cwd| within(path, cwd));
            (is_inside && self.leads_to(path, intent)).then_some(()).ok_or(denial)
        })
    }

    /// False if some boundary allows no write at all.
    pub fn may_write(&self) -> bool {
        let writes = |boundary: &Boundary| {
            boundary.folders.iter().any(|(_, access)| *access == Permission::Write)
        };
        self.view.boundaries.iter().all(writes)
    }

    /// Every folder that a boundary or `extra` names.
    pub fn granted(&self) -> impl Iterator<Item = &Path> {
        let bounded = self.view.boundaries.iter().flat_map(|boundary| &boundary.folders);
        bounded.chain(&self.view.extra).map(|(folder, _)| folder.as_path())
    }

    /// Outside the workspace, rules also match from each granted folder that holds the path.
    fn each_spelling(
        &self,
        path: &Path,
        folded: &Folded,
        rule: impl Fn(&Folded) -> Verdict,
    ) -> Verdict {
        rule(folded)?;
        if self.workspace.root().is_some_and(|root| within(path, root)) {
            return Ok(());
        }
        let mut rests = self.granted().filter_map(|folder| path.strip_prefix(folder).ok());
        rests.try_for_each(|rest| rule(&Folded::new(rest)))
    }

    fn within_boundaries(&self, path: &Path, intent: Intent) -> Verdict {
        if self.view.boundaries.is_empty() {
            return Err(RefusalReason::sandbox("This call has no folders."));
        }
        for boundary in &self.view.boundaries {
            let remedy = match access_at(&boundary.folders, path) {
                Some(Permission::Write) => continue,
                Some(Permission::Read) if intent == Intent::Read => continue,
                _ if intent == Intent::Read => &boundary.read_remedy,
                _ => &boundary.write_remedy,
            };
            return Err(RefusalReason::new(boundary.layer.clone(), remedy.clone()));
        }
        Ok(())
    }

    fn not_loaded(&self, path: &Folded, intent: Intent) -> Verdict {
        let loaded = self.loaded.get_or_init(|| {
            let guarded = self.workspace.0.guarded.read();
            let traces = guarded.iter().map(|path| self.workspace.0.disk.trace(path));
            let names = traces.flat_map(|trace| trace.links.into_iter().chain([trace.end]));
            names.map(|path| Folded::new(&path)).collect()
        });
        if loaded.iter().any(|file| path.below(file).is_some()) {
            return Err(RefusalReason::sandbox(
                "toolyard loads this file, so no tool may change it.",
            ));
        }
        if intent == Intent::Relink && loaded.iter().any(|file| file.below(path).is_some()) {
            return Err(RefusalReason::sandbox(
                "toolyard loads a file from this folder, so it must stay.",
            ));
        }
        Ok(())
    }
}
