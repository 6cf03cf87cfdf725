//! What a model should know before it uses a scope's tools.

use std::fmt::Write;

use toolyard_files::ReadablePath;
use toolyard_wit::Access;

use super::Scope;

/// Claude Code cuts a server's instructions near 4,096 characters.
const MOST_CHARACTERS: usize = 4_000;
/// Shorter than this, a description says nothing.
const SHORTEST_ENTRY: usize = 24;

impl Scope {
    /// The folders, the skills, and what upstream servers say. The longest entries are cut to fit.
    pub(crate) fn instructions(&self) -> String {
        let (folders, tools) = (self.folders_section(), self.tools());
        let with_entries_of = |longest| {
            let sections = [tools.skills_section(longest), tools.servers_section(longest)];
            sections.into_iter().flatten().fold(folders.clone(), |text, it| format!("{text}\n{it}"))
        };
        let fits = |text: &str| text.encode_utf16().count() <= MOST_CHARACTERS;
        let lengths = Vec::from_iter(SHORTEST_ENTRY..=MOST_CHARACTERS);
        let fitting = lengths.partition_point(|longest| fits(&with_entries_of(*longest)));
        let mut text = with_entries_of(lengths[fitting.saturating_sub(1)]);
        if !fits(&text) {
            const MORE: &str = "There is more. `read_skill` without a name lists every skill.\n";
            let mut length = MORE.len();
            let lines = text.split_inclusive('\n').take_while(|line| {
                length += line.encode_utf16().count();
                length <= MOST_CHARACTERS
            });
            text = lines.chain([MORE]).collect();
        }
        text
    }

    fn folders_section(&self) -> String {
        let mut text = match self.workspace() {
            Some(folder) => format!(
                "The workspace is {}. Paths may be relative to it, or absolute. \
                 A call's file changes land whole or not at all.\n",
                folder.readable()
            ),
            None => format!("There is no workspace. {}\n", crate::policy::no_workspace()),
        };
        // A scope with a folder of its own reaches no other.
        let further = &self.state().calls.folders.further;
        for (folder, access) in further.iter().filter(|_| self.terms().dir.is_none()) {
            let can_write = *access == Access::Write && !self.terms().read_only;
            let verb = if can_write { "read and change" } else { "read" };
            let _ = writeln!(text, "The tools can also {verb} {}.", folder.readable());
        }
        text
    }
}
