//! `hide`, `protect` and `expose`, and toolyard's private folders.
//!
//! Rules ignore letter case on every disk, so that they cannot be wrong about which disks do.

use std::borrow::Cow;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::disk::Disk;
use super::paths::{self, Folded};
use super::{WorkspaceSettings, defaults};
use crate::WorkspaceError;

/// Each is compiled at every start, and matched against every path.
const MOST_PATTERNS: usize = 2000;

/// Why something is not allowed.
#[derive(Clone, Debug)]
pub(crate) struct RefusalReason {
    /// Completes "by …".
    pub layer: Cow<'static, str>,
    pub remedy: Cow<'static, str>,
}

impl RefusalReason {
    pub fn new(layer: impl Into<Cow<'static, str>>, remedy: impl Into<Cow<'static, str>>) -> Self {
        Self { layer: layer.into(), remedy: remedy.into() }
    }

    /// For what no setting allows.
    pub fn sandbox(reason: &'static str) -> Self {
        Self::new("the sandbox", reason)
    }
}

pub(crate) type Verdict = Result<(), RefusalReason>;

pub(crate) struct PathRules {
    root: Option<Folded>,
    further: Vec<Folded>,
    private: Vec<Folded>,
    hide: RuleGlobs,
    protect: RuleGlobs,
    expose: RuleGlobs,
}

impl PathRules {
    pub fn new(settings: &WorkspaceSettings, disk: &dyn Disk) -> Result<Self, WorkspaceError> {
        Ok(Self {
            root: settings.root.as_deref().map(Folded::new),
            further: settings.further.iter().map(|path| Folded::new(path)).collect(),
            private: settings
                .private
                .iter()
                .map(|path| Folded::new(&disk.trace(path).end))
                .collect(),
            hide: RuleGlobs::new("hide", &settings.hide, Extent::Subtree)?,
            protect: RuleGlobs::new("protect", &settings.protect, Extent::Subtree)?,
            expose: RuleGlobs::new("expose", &settings.expose, Extent::Exact)?,
        })
    }

    pub fn not_private(&self, path: &Folded) -> Verdict {
        if self.private.iter().any(|folder| path.below(folder).is_some()) {
            return Err(RefusalReason::sandbox(
                "No tool may reach toolyard's config, cache or state.",
            ));
        }
        Ok(())
    }

    /// Whether only the default rules can hide anything below `folder`.
    pub fn only_defaults_hide_below(&self, folder: &Folded) -> bool {
        self.hide.set.is_empty() && !self.private.iter().any(|it| it.below(folder).is_some())
    }

    pub fn not_hidden(&self, path: &Folded) -> Verdict {
        self.not_matched(path, &self.hide, defaults::hides)
    }

    pub fn not_protected(&self, path: &Folded) -> Verdict {
        self.not_matched(path, &self.protect, defaults::protects)
    }

    pub fn not_hidden_by_operator(&self, path: &Folded) -> Verdict {
        self.not_matched(path, &self.hide, |_, _| false)
    }

    pub fn not_protected_by_operator(&self, path: &Folded) -> Verdict {
        self.not_matched(path, &self.protect, |_, _| false)
    }

    /// Whether a rule names something below `path`, which a link there would take out of its reach.
    pub fn name_something_below(&self, path: &Folded) -> bool {
        self.rests(path).any(|rest| {
            defaults::start_with(rest.rsplit('/').next().unwrap_or(rest))
                || self.hide.pass_through(rest)
                || self.protect.pass_through(rest)
        })
    }

    /// The length of the part of `path` that rules do not match: its granted folder.
    pub fn root_len(&self, path: &Folded) -> usize {
        path.as_str().len() - self.rests(path).map(str::len).max().unwrap_or(0)
    }

    /// `path` from each folder that rules match from. Within the workspace, that is the workspace.
    fn rests<'a>(&'a self, path: &'a Folded) -> impl Iterator<Item = &'a str> {
        let inside = self.root.as_ref().and_then(|root| path.below(root));
        let further = if inside.is_some() { &[] } else { &self.further[..] };
        let mut rests = further.iter().filter_map(|folder| path.below(folder));
        let first = inside.or_else(|| rests.next());
        std::iter::once(first.unwrap_or(path.as_str().trim_start_matches('/'))).chain(rests)
    }

    fn not_matched(
        &self,
        path: &Folded,
        patterns: &RuleGlobs,
        default: fn(&str, &str) -> bool,
    ) -> Verdict {
        let key = patterns.key;
        for rest in self.rests(path) {
            if let Some(pattern) = patterns.find(rest).or_else(|| patterns.find_absolute(path)) {
                let remedy = format!("Take it out of `{key}` to allow this.");
                return Err(RefusalReason::new(format!("the {key} rule `{pattern}`"), remedy));
            }
            if let Some(name) = self.first_default(rest, default) {
                let layer = format!("the default {key} rule for `{name}`");
                return Err(RefusalReason::new(
                    layer,
                    "`expose` in toolyard.toml lifts a default.",
                ));
            }
        }
        Ok(())
    }

    /// The first name in `rest` that a default matches, unless it or something after it is exposed.
    fn first_default<'a>(&self, rest: &'a str, default: fn(&str, &str) -> bool) -> Option<&'a str> {
        let (mut parent, mut end, mut found) = ("", 0, None);
        for name in rest.split('/') {
            end += name.len();
            if found.is_none() && default(parent, name) {
                found = Some(name);
            }
            if found.is_some() && self.expose.find(&rest[..end]).is_some() {
                found = None;
            }
            (parent, end) = (name, end + 1);
        }
        found
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Exact,
    /// A match covers all below it, and `a/**` covers `a`.
    Subtree,
}

/// Globs in the manner of `.gitignore`: one without a slash matches at any depth.
struct RuleGlobs {
    key: &'static str,
    set: GlobSet,
    /// For each glob in `set`: the pattern as it was written.
    written: Vec<String>,
    /// The folders that patterns pass through: `a` and `a/b` for `a/b/c`.
    stems: GlobSet,
    any_absolute: bool,
}

impl RuleGlobs {
    fn new(key: &'static str, patterns: &[String], extent: Extent) -> Result<Self, WorkspaceError> {
        let count = patterns.iter().filter(|it| it.contains(['*', '?', '[', '{'])).count();
        if count > MOST_PATTERNS {
            let problem = format!(
                "`{key}` has {count} patterns with wildcards, and may have {MOST_PATTERNS}"
            );
            return Err(WorkspaceError::Rule(problem));
        }
        let (mut set, mut stems) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        let mut written = Vec::new();
        let compile = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
        let invalid = |error: globset::Error| WorkspaceError::Rule(format!("`{key}`: {error}"));
        for pattern in patterns {
            let folded = paths::fold(pattern);
            let trimmed = folded.trim_end_matches('/');
            let bare = trimmed.trim_start_matches("./").trim_start_matches('/');
            if bare.is_empty() || bare.starts_with('!') || bare.split('/').any(|name| name == "..")
            {
                return Err(WorkspaceError::Rule(format!(
                    "`{key}`: `{pattern}` would match nothing. Write a glob such as `secrets/**`, \
                     without `!` or `..`"
                )));
            }
            let glob = if trimmed.contains('/') { bare.to_owned() } else { format!("**/{bare}") };
            let top = glob.strip_suffix("/**").unwrap_or(&glob);
            let mut globs = match extent {
                Extent::Exact => vec![glob.clone()],
                Extent::Subtree => vec![top.to_owned(), format!("{top}/**")],
            };
            if trimmed.starts_with('/') {
                globs.extend(globs.clone().iter().map(|glob| format!("/{glob}")));
            }
            for glob in globs {
                set.add(compile(&glob).map_err(invalid)?);
                written.push(pattern.clone());
            }
            let folders = top.match_indices('/').map(|(end, _)| &top[..end]);
            for stem in folders.filter(|stem| !stem.ends_with('*')).flat_map(compile) {
                stems.add(stem);
            }
        }
        Ok(Self {
            key,
            set: set.build().map_err(invalid)?,
            written,
            stems: stems.build().map_err(invalid)?,
            any_absolute: patterns.iter().any(|pattern| pattern.starts_with('/')),
        })
    }

    fn find(&self, path: &str) -> Option<&str> {
        if self.set.is_empty() || path.is_empty() {
            return None;
        }
        self.set.matches(path).first().map(|&index| self.written[index].as_str())
    }

    /// A leading slash may mean the workspace or the whole disk, so it matches as either.
    fn find_absolute(&self, path: &Folded) -> Option<&str> {
        let matches = self.any_absolute.then(|| self.set.matches(path.as_str()))?;
        matches.into_iter().map(|index| &*self.written[index]).find(|glob| glob.starts_with('/'))
    }

    fn pass_through(&self, path: &str) -> bool {
        self.stems.is_match(path)
    }
}
