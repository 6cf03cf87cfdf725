//! A run of changed lines with the lines around it, as both formats write it.

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Kept,
    Removed,
    Added,
}

#[derive(Default)]
pub struct Hunk<'a> {
    pub lines: Vec<(Sign, &'a str)>,
    /// How many lines are above it, if the patch says. Models often get this wrong.
    pub lines_above: Option<usize>,
    /// Lines that come before it, each below the last: a class, and then a method.
    pub anchors: Vec<&'a str>,
    /// What a unified diff has after `@@`: a line somewhere above it.
    pub heading: Option<&'a str>,
    /// The patch says that it ends where the file does.
    pub is_at_end: bool,
    pub old_lacks_newline: bool,
    pub new_lacks_newline: bool,
    /// git wrote it, so a CR is there exactly where the file has one.
    pub is_from_git: bool,
    /// How many of the last lines were wholly empty: blank context, or a gap before what follows.
    bare_lines: usize,
}

impl<'a> Hunk<'a> {
    pub fn at(lines_above: Option<usize>) -> Self {
        Self { lines_above, ..Self::default() }
    }

    /// Adds a line of the patch. False if it is no line of a hunk.
    pub fn push(&mut self, line: &'a str) -> bool {
        let sign = match line.bytes().next() {
            None | Some(b' ') => Sign::Kept,
            Some(b'-') => Sign::Removed,
            Some(b'+') => Sign::Added,
            Some(b'\\') if line.starts_with("\\ ") => {
                let Some(&(last, _)) = self.lines.last() else { return false };
                self.old_lacks_newline |= last != Sign::Added;
                self.new_lacks_newline |= last != Sign::Removed;
                self.is_at_end = true;
                return true;
            }
            _ => return false,
        };
        self.bare_lines = if line.is_empty() { self.bare_lines + 1 } else { 0 };
        self.lines.push((sign, line.get(1..).unwrap_or_default()));
        true
    }

    /// Drops the gap after the last line.
    pub fn close(&mut self) {
        self.lines.truncate(self.lines.len() - std::mem::take(&mut self.bare_lines));
    }

    pub fn old_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(|(sign, _)| *sign != Sign::Added).map(|(_, line)| *line)
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(|(sign, _)| *sign != Sign::Removed).map(|(_, line)| *line)
    }

    /// Whether its line endings are meant as they stand, rather than as the file's own.
    pub fn spells_out_line_endings(&self) -> bool {
        self.is_from_git && self.lines.iter().any(|(_, line)| line.ends_with('\r'))
            || self.changes_only_line_endings()
    }

    fn changes_only_line_endings(&self) -> bool {
        let bare = |line: &'a str| line.trim_end_matches('\r');
        self.old_lacks_newline == self.new_lacks_newline
            && self.old_lines().ne(self.new_lines())
            && self.old_lines().map(bare).eq(self.new_lines().map(bare))
    }
}
