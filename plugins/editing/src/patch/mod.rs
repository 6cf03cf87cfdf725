//! `apply_patch`. Both formats are read into the same steps, which are then applied in order.

mod envelope;
mod hunk;
mod place;
mod splice;
mod unified;

use std::fs;
use std::path::{Path, PathBuf};

use self::hunk::Hunk;
use crate::output::{self, count, failure};
use crate::text::{Document, LineEndings};
use crate::{Result, manage, paths};

/// What a patch does to one file.
struct Step<'a> {
    action: Action,
    path: String,
    hunks: Vec<Hunk<'a>>,
    /// A mode that the patch gives the file, other than that of any new one.
    mode: Option<&'a str>,
}

enum Action {
    Add,
    Delete,
    Update,
    MoveTo(String),
    CopyTo(String),
}

pub fn apply(patch: &str) -> Result<String> {
    let run = || {
        let mut steps = parse(patch)?;
        // A copy is of the file as it was before the patch.
        steps.sort_by_key(|step| !matches!(step.action, Action::CopyTo(_)));
        steps.iter_mut().map(Step::apply).collect::<Result<Vec<_>>>()
    };
    let mut reports = run().map_err(|problem| format!("No file was changed. {problem}"))?;
    // `diff -r` names a new or deleted file, and holds its text only with `-N`.
    let named = patch.lines().filter(|line| line.starts_with("Only in ") && line.contains(": "));
    reports.extend(named.map(|line| format!("[Not applied, as the patch lacks its text: {line}]")));
    let (mut text, budget) = (String::new(), output::budget());
    for (shown, report) in reports.iter().enumerate() {
        if text.len() + report.len() >= budget {
            let more = count((reports.len() - shown) as u64, "more file");
            return Ok(format!("{text}[And {more}.]\n"));
        }
        text.extend([report, "\n"]);
    }
    Ok(text)
}

fn parse(patch: &str) -> Result<Vec<Step<'_>>> {
    let patch = patch.trim_start_matches('\u{feff}');
    let ending = if patch.contains('\n') { '\n' } else { '\r' };
    let mut lines: Vec<_> = patch.strip_suffix(ending).unwrap_or(patch).split(ending).collect();
    let starts_file = |line: &str| envelope::starts_file(line) || line.starts_with("--- ");
    let first = lines.iter().copied().find(|line| starts_file(line)).unwrap_or_default();
    // A CR after a header is the patch's own line ending. Any other belongs to a file.
    if first.ends_with('\r') || lines[0].ends_with('\r') {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }
    let steps = match envelope::starts_file(first) {
        true => envelope::parse(&lines)?,
        false => unified::parse(&lines, !patch.ends_with(ending))?,
    };
    if steps.is_empty() {
        return Err(
            "The patch names no file. Start each with `--- a/PATH`, `+++ b/PATH` and `@@`, \
                    or with `*** Update File: PATH`."
                .into(),
        );
    }
    Ok(steps)
}

/// The error for line `index` of a patch, counted from 0.
fn bad_line(index: usize, line: &str, why: &str) -> String {
    format!("Line {} of the patch, `{}`, {why}.", index + 1, &line[..line.floor_char_boundary(200)])
}

impl Step<'_> {
    /// Returns a line that says what was done.
    fn apply(&mut self) -> Result<String> {
        let (path, hunks) = (Path::new(&self.path), &mut self.hunks[..]);
        let mut report = match &self.action {
            Action::Add => {
                manage::create(path, added_text(path, hunks)?.as_bytes())?;
                format!("Added {}.", path.display())
            }
            Action::Delete => delete(path, hunks)?,
            Action::Update if hunks.is_empty() => {
                return Err(match self.mode {
                    Some(_) => format!("The mode of {} cannot be set by a patch.", path.display()),
                    None => format!("The patch has no hunk for {}.", path.display()),
                });
            }
            Action::Update => {
                let remarks = update(path, hunks)?;
                format!(
                    "Changed {}: {}.{remarks}",
                    path.display(),
                    count(hunks.len() as u64, "hunk")
                )
            }
            Action::MoveTo(to) => {
                let remarks = update(path, hunks)?;
                manage::rename(path, to.as_ref())? + &remarks
            }
            Action::CopyTo(to) => {
                let (_, bytes) = paths::attempt(path, |path| fs::read(path))
                    .map_err(|error| failure("copy", path, &error))?;
                manage::create(to.as_ref(), &bytes)?;
                format!("Copied {} to {to}.{}", path.display(), update(to.as_ref(), hunks)?)
            }
        };
        if let Some(mode) = self.mode {
            report += &format!(" Its mode was not set to {mode}: a patch cannot do that.");
        }
        Ok(report)
    }
}

fn added_text(path: &Path, hunks: &[Hunk]) -> Result<String> {
    if hunks.iter().any(|hunk| hunk.old_lines().next().is_some()) {
        return Err(format!(
            "{} is new, so each of its lines must start with `+`.",
            path.display()
        ));
    }
    let mut text: String =
        hunks.iter().flat_map(Hunk::new_lines).flat_map(|it| [it, "\n"]).collect();
    if hunks.last().is_some_and(|hunk| hunk.new_lacks_newline) {
        text.pop();
    }
    Ok(text)
}

/// A diff shows the text that it deletes. A file with other text is not the one that was meant.
fn delete(path: &Path, hunks: &mut [Hunk]) -> Result<String> {
    if !hunks.is_empty() {
        let (_, document) = open(path, hunks)?;
        if !place::is_whole(document.text(), hunks) {
            return Err(format!(
                "{} does not hold the text that the patch deletes.",
                path.display()
            ));
        }
    }
    manage::delete(path, false)
}

/// Returns remarks on how the hunks matched.
fn update(path: &Path, hunks: &mut [Hunk]) -> Result<String> {
    if hunks.is_empty() {
        return Ok(String::new());
    }
    let (path, document) = open(path, hunks)?;
    let lines = place::Lines::new(document.text());
    let places = place::find_all(&lines, hunks, &path)?;
    let replacements = splice::replacements(&lines, hunks, &places)
        .ok_or_else(|| format!("Two hunks change the same lines of {}.", path.display()))?;
    let write = || {
        let mut file = document.rewrite(&path)?;
        for (range, new) in replacements {
            file.replace(range, new.as_bytes())?;
        }
        file.finish()
    };
    write().map_err(|error| failure("edit", &path, &error))?;
    let loose = (1..).zip(&places).filter(|(_, place)| place.is_loose);
    Ok(loose
        .map(|(number, place)| {
            format!(
                " Hunk {number} matched at line {} but for look-alike characters or white space \
                 at the ends of lines.",
                place.line + 1
            )
        })
        .collect())
}

/// Opens a file, and words the hunks as its text is worded.
fn open(path: &Path, hunks: &mut [Hunk]) -> Result<(PathBuf, Document)> {
    let endings = match hunks.iter().any(Hunk::spells_out_line_endings) {
        true => LineEndings::Verbatim,
        false => LineEndings::Unified,
    };
    for (_, line) in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        *line = line.trim_start_matches('\u{feff}');
        if endings == LineEndings::Unified {
            *line = line.strip_suffix('\r').unwrap_or(line);
        }
    }
    paths::attempt(path, |path| Document::open(path, endings))
        .map_err(|error| failure("edit", path, &error))
}
