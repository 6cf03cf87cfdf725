//! Which tools a scope's own rules admit.

use std::collections::HashSet;

use globset::{Glob, GlobMatcher};
use toolyard_wit::Effect;

use crate::host::settings::Profile;
use crate::support::Error;
use crate::tool::{Containment, Tool};

#[derive(Default)]
pub(super) struct ToolRules {
    allow: Option<Vec<ToolPattern>>,
    deny: Vec<ToolPattern>,
    read_only: bool,
    has_dir: bool,
    /// The names that an isolated scope was made with.
    fixed: Option<HashSet<String>>,
}

impl ToolRules {
    pub fn new(profile: &Profile, fixed: Option<HashSet<String>>) -> Result<Self, Error> {
        let compile =
            |rules: &Vec<String>| rules.iter().map(|rule| ToolPattern::new(rule)).collect();
        Ok(Self {
            allow: profile.allow.as_ref().map(compile).transpose()?,
            deny: compile(&profile.deny)?,
            read_only: profile.read_only,
            has_dir: profile.dir.is_some(),
            fixed,
        })
    }

    pub fn read_only(read_only: bool) -> Self {
        Self { read_only, ..Self::default() }
    }

    pub fn admit(&self, tool: &Tool) -> bool {
        let allowed = self.allow.as_ref().is_none_or(|all| all.iter().any(|p| p.matches(tool)));
        // Nothing keeps an unsandboxed tool inside the folder, so it must be asked for by name.
        let stays_in_dir = !self.has_dir
            || tool.containment() != Containment::Unsandboxed
            || self.allow.iter().flatten().any(|pattern| pattern.names(tool));
        allowed
            && stays_in_dir
            && !self.deny.iter().any(|pattern| pattern.matches(tool))
            && (!self.read_only || tool.effect == Effect::Read)
            && self.fixed.as_ref().is_none_or(|names| names.contains(&tool.name))
    }

    /// The rules that match none of `tools`.
    pub fn unmatched<'a>(&'a self, tools: &'a [impl AsRef<Tool>]) -> impl Iterator<Item = &'a str> {
        let patterns = self.allow.iter().flatten().chain(&self.deny);
        patterns
            .filter(|pattern| !tools.iter().any(|tool| pattern.matches(tool.as_ref())))
            .map(|pattern| pattern.text.as_str())
    }
}

/// A glob for tools' names or, after `group:`, for their groups.
struct ToolPattern {
    text: String,
    on_group: bool,
    glob: GlobMatcher,
}

impl ToolPattern {
    fn new(text: &str) -> Result<Self, Error> {
        let group = text.strip_prefix("group:");
        let glob = Glob::new(group.unwrap_or(text)).map_err(|error| {
            Error::Config(format!("the rule `{text}` is wrong: {}", error.kind()))
        })?;
        Ok(Self { text: text.to_owned(), on_group: group.is_some(), glob: glob.compile_matcher() })
    }

    fn subject<'a>(&self, tool: &'a Tool) -> &'a str {
        if self.on_group { &tool.group } else { &tool.name }
    }

    fn matches(&self, tool: &Tool) -> bool {
        self.glob.is_match(self.subject(tool))
    }

    fn names(&self, tool: &Tool) -> bool {
        self.glob.glob().glob() == self.subject(tool)
    }
}
