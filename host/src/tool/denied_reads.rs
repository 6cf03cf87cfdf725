//! Tells the refused reads that mattered to a call from a tool's own probing.
//!
//! Libraries look for settings in every folder up to the root, and do without them. Reporting that
//! would bury the answer, and advise grants that nothing needs. A guest cannot say which reads it
//! needed, so the call is the evidence: what the caller asked for, and what the tool said.

use std::path::Path;

use serde_json::Value;
use toolyard_files::Refusal;

use super::{Answer, JsonObject};

/// How C, Rust, Python and JavaScript word a refused file, in lower case.
const DENIALS: [&str; 6] = ["permission", "denied", "not permitted", "eacces", "eperm", "'access'"];
const SYSTEM_DENIALS: [&str; 6] =
    ["permission denied", "permissiondenied", "not permitted", "eacces", "eperm", "'access'"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct DeniedRead {
    pub refusal: Refusal,
    /// False if the tool only asked whether the file is there.
    pub was_opened: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReadWeight {
    Probe,
    /// The caller asked whether it is there and went on. It needs no grant, but the "no" may be wrong.
    Unseen,
    Mattered,
}

/// For each of `reads`, what the caller should hear of it. `is_explained` says that some other
/// refusal already accounts for a failure.
pub(super) fn weigh(
    reads: &[DeniedRead],
    arguments: &JsonObject,
    answer: &Answer,
    is_explained: bool,
) -> Vec<ReadWeight> {
    let text = answer.text();
    let complaints: Vec<_> = text.lines().filter(|line| is_complaint(line)).collect();
    let mut asked = Vec::new();
    arguments.values().for_each(|value| collect_strings(value, &mut asked));
    let judge = |read: &DeniedRead| {
        let target = &read.refusal.target;
        if complaints.iter().any(|line| names(line, target) || quotes_name(line, target)) {
            ReadWeight::Mattered
        } else if !asked.iter().any(|text| names(text, target)) {
            ReadWeight::Probe
        } else if read.was_opened || answer.is_error || has_any(&text, &SYSTEM_DENIALS) {
            ReadWeight::Mattered
        } else {
            ReadWeight::Unseen
        }
    };
    let mut verdicts: Vec<_> = reads.iter().map(judge).collect();
    if answer.is_error && !is_explained && !verdicts.contains(&ReadWeight::Mattered) {
        // A tool stops at the read that it cannot do without.
        let may_be_cause = |read: &DeniedRead| {
            let target = &read.refusal.target;
            let is_in_workspace = !Path::new(target).has_root();
            // A mere look is blamed only in the system's own words, which a program's rarely are.
            let fits = |line: &&str| read.was_opened || has_any(line, &SYSTEM_DENIALS);
            complaints.iter().any(fits)
                || is_in_workspace && (read.was_opened || names(&text, target))
        };
        if let Some(last) = reads.iter().rposition(may_be_cause) {
            verdicts[last] = ReadWeight::Mattered;
        }
    }
    verdicts
}

fn is_complaint(line: &str) -> bool {
    has_any(line, &DENIALS)
}

fn has_any(line: &str, wordings: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    wordings.iter().any(|words| line.contains(words))
}

fn collect_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, found)),
        _ => {}
    }
}

/// A tool that has changed folder complains of the last name alone: `cat: NAME: …`, or `'NAME'`.
fn quotes_name(line: &str, target: &str) -> bool {
    let name = target.rsplit(std::path::is_separator).next().unwrap_or(target);
    let marks = [(" ", ":"), ("'", "'"), ("\"", "\""), ("`", "`")];
    marks.iter().any(|(open, close)| line.contains(&format!("{open}{name}{close}")))
}

/// Whether `text` spells the path `target`: whole, or from another folder. `target` is relative if
/// it is in the workspace. A bare `.git` does not name the one in each folder above that.
fn names(text: &str, target: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let is_in_workspace = !Path::new(target).has_root();
    let tails = target.match_indices(std::path::is_separator).map(|(at, _)| &target[at + 1..]);
    std::iter::once(target).chain(tails).filter(|tail| !tail.is_empty()).any(|tail| {
        text.match_indices(tail).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + tail.len()..]);
            let starts = match tail == target || is_in_workspace {
                true => !before.ends_with(is_in_name),
                false => before.ends_with("../") || before.ends_with("~/"),
            };
            // A full stop may end the sentence.
            starts && !after.trim_start_matches('.').starts_with(is_in_name)
        })
    })
}
