//! Reads the `*** Begin Patch` format, which has anchors in place of line numbers.

use super::hunk::{Hunk, Sign};
use super::{Action, Step, bad_line, unified};
use crate::Result;

pub fn starts_file(line: &str) -> bool {
    header(line).is_some()
}

fn header(line: &str) -> Option<(Action, &str)> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let action = match verb {
        "Add" => Action::Add,
        "Delete" => Action::Delete,
        "Update" => Action::Update,
        _ => return None,
    };
    Some((action, path.trim()))
}

pub fn parse<'a>(lines: &[&'a str]) -> Result<Vec<Step<'a>>> {
    let mut steps: Vec<Step> = Vec::new();
    // Outside an envelope is whatever it was wrapped in: a code fence, or a shell's here-document.
    let (mut is_in_file, mut awaits_end) = (false, false);
    for (index, &line) in lines.iter().enumerate() {
        if let Some((action, path)) = header(line) {
            steps.push(Step { action, path: path.into(), hunks: Vec::new(), mode: None });
            is_in_file = true;
        } else if line.trim_end() == "*** Begin Patch" {
            (is_in_file, awaits_end) = (false, true);
        } else if line.trim_end() == "*** End Patch" {
            (is_in_file, awaits_end) = (false, false);
        } else if let Some(step) = steps.last_mut().filter(|_| is_in_file) {
            add_line(step, line).map_err(|why| bad_line(index, line, why))?;
        } else if line.starts_with(['+', '-', '@', '*']) && (awaits_end || !steps.is_empty()) {
            return Err(bad_line(
                index,
                line,
                "belongs to no `*** Update File:` or `*** Add File:`",
            ));
        }
    }
    if awaits_end {
        return Err("The patch has no `*** End Patch` line, so it may have been cut short.".into());
    }
    for step in &mut steps {
        step.hunks.iter_mut().for_each(Hunk::close);
        step.hunks.retain(|hunk| !hunk.lines.is_empty());
        if matches!(step.action, Action::Add) {
            // An empty line among those of a new file can only be one of them.
            let lines = step.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines);
            lines.filter(|(_, text)| text.is_empty()).for_each(|(sign, _)| *sign = Sign::Added);
        }
    }
    Ok(steps)
}

fn add_line<'a>(step: &mut Step<'a>, line: &'a str) -> std::result::Result<(), &'static str> {
    if let Some(to) = line.strip_prefix("*** Move to:") {
        if !matches!(step.action, Action::Update) {
            return Err("must follow `*** Update File:`");
        }
        if to.trim() != step.path {
            step.action = Action::MoveTo(to.trim().into());
        }
        return Ok(());
    }
    let is_open = |hunk: &Hunk| hunk.lines.is_empty() || !line.starts_with("@@");
    if !step.hunks.last().is_some_and(is_open) {
        step.hunks.push(Hunk::default());
    }
    let hunk = step.hunks.last_mut().expect("one was just added");
    if let Some(anchor) = line.strip_prefix("@@") {
        match unified::lines_above(line) {
            Some(above) => hunk.lines_above = Some(above),
            None => {
                let anchor = anchor.trim_end().trim_end_matches("@@").trim();
                hunk.anchors.extend(Some(anchor).filter(|anchor| !anchor.is_empty()));
            }
        }
    } else if line.trim_end() == "*** End of File" {
        hunk.is_at_end = true;
    } else if !hunk.push(line) {
        return Err("must start with a space, `+`, `-` or `@@`");
    }
    Ok(())
}
