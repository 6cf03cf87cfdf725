//! The two forms of the log: the story for a terminal, and plain lines for a pipe.

use std::collections::HashMap;

use toolyard_files::{Change, reversal_of};

use crate::call::{CallOutcome, LogEntry};
use crate::cli::terminal::{Colour, counted, one_line, paint};
use crate::cli::time;

/// Scripts read these lines. A new fact gets an indented line of its own, after the others.
pub(super) fn plain(entry: &LogEntry) -> String {
    let (time, millis) = (time::local(entry.time()), entry.micros as f64 / 1000.0);
    let (outcome, tool) = (outcome(entry).0, entry.tool.escape_debug().to_string());
    let head = format!("{time}  {outcome:<9}  {tool:<20}  {millis:>8.1} ms  {}", entry.scope);
    let mut lines = vec![head];
    lines.extend(entry.change.iter().map(|id| format!("change {id}: {}", entry.files.join(", "))));
    lines.extend(contacted(entry));
    lines.extend(entry.refusals.iter().cloned());
    lines.extend(entry.subject.iter().map(|subject| format!("subject: {subject}")));
    lines.extend(entry.reason.iter().map(|reason| format!("reason: {reason}")));
    lines.extend(request(entry));
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n    ")
}

/// Calls with their notes from [`Undone`], by session. The newest comes first.
pub(super) fn story(entries: &[(LogEntry, String)]) -> String {
    let (mut sessions, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
    for told in entries {
        let place = *places.entry(&told.0.session).or_insert(sessions.len());
        sessions.resize_with(sessions.len().max(place + 1), Vec::new);
        sessions[place].push(told);
    }
    let section = |calls: &Vec<&(LogEntry, String)>| {
        let heading = heading(&calls.iter().map(|(entry, _)| entry).collect::<Vec<_>>());
        let lines = calls.iter().map(|(entry, note)| story_line(entry, note));
        [heading].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
    };
    sessions.iter().map(section).collect::<Vec<_>>().join("\n\n")
}

/// For calls of one session.
pub(super) fn heading(calls: &[&LogEntry]) -> String {
    let Some(newest) = calls.first() else { return String::new() };
    let name = newest.session.as_ref().map_or("no session".into(), |id| format!("session {id}"));
    let mut text =
        format!("{}  {}", paint(Colour::Yellow, &one_line(&name)), day_and_time(newest).0);
    if let Some(client) = calls.iter().find_map(|call| call.client.as_ref()) {
        text += &format!("  {}", paint(Colour::Bold, &one_line(client)));
    }
    if calls.len() > 1 {
        let lines = calls.iter().filter_map(|call| call.lines);
        let sum = lines.reduce(|sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
        text += &format!("  {}{}", counted(calls.len(), "call"), counts(sum));
    }
    text
}

pub(super) fn story_line(entry: &LogEntry, note: &str) -> String {
    let mut head =
        format!("  {}  {}", paint(Colour::Dim, &day_and_time(entry).1), one_line(&entry.tool));
    if let Some(subject) = &entry.subject {
        head += &format!("  {}", paint(Colour::Cyan, &one_line(subject)));
    }
    if entry.scope != "host" {
        head += &format!("  ({})", one_line(&entry.scope));
    }
    if entry.outcome != CallOutcome::Ok {
        let (word, colour) = outcome(entry);
        head += &format!("  {}", paint(colour, word));
    }
    let mut lines = vec![head];
    if let Some(id) = &entry.change {
        let (id, files) = (paint(Colour::Yellow, &one_line(id)), one_line(&entry.files.join(", ")));
        lines.push(format!("change {id}: {files}{}{note}", counts(entry.lines)));
    }
    for (verb, ids) in [("undoes", &entry.undoes), ("undoes a part of", &entry.undoes_part_of)] {
        match &ids[..] {
            [] => {}
            [id] => lines.push(format!("{verb} {}", one_line(id))),
            _ => lines.push(format!("{verb} {} changes", ids.len())),
        }
    }
    lines.extend(request(entry).map(|line| one_line(&line)));
    let rest = contacted(entry).into_iter().chain(entry.reason.clone());
    lines.extend(rest.chain(entry.refusals.clone()).map(|line| one_line(&line)));
    lines.join("\n            ")
}

pub(super) fn counts(lines: Option<(usize, usize)>) -> String {
    let Some((added, removed)) = lines.filter(|lines| *lines != (0, 0)) else {
        return String::new();
    };
    let (added, removed) = (format!("+{added}"), format!("-{removed}"));
    format!("  {} {}", paint(Colour::Green, &added), paint(Colour::Red, &removed))
}

fn day_and_time(entry: &LogEntry) -> (String, String) {
    let both = time::local(entry.time());
    let (day, time) = both.split_once(' ').unwrap_or_default();
    (day.to_owned(), time.to_owned())
}

fn contacted(entry: &LogEntry) -> Option<String> {
    (!entry.hosts.is_empty()).then(|| format!("contacted {}", entry.hosts.join(", ")))
}

fn request(entry: &LogEntry) -> Option<String> {
    match &entry.joined {
        Some(id) if entry.outcome == CallOutcome::Waiting => Some(format!("joined request {id}")),
        Some(id) => Some(format!("result of request {id}")),
        None => entry.request.as_ref().map(|id| format!("asked as request {id}")),
    }
}

fn outcome(entry: &LogEntry) -> (&'static str, Colour) {
    match entry.outcome {
        CallOutcome::Ok => ("ok", Colour::Green),
        CallOutcome::DryRun => ("dry run", Colour::Dim),
        CallOutcome::Error => ("error", Colour::Red),
        CallOutcome::Refused => ("refused", Colour::Red),
        CallOutcome::Cancelled => ("cancelled", Colour::Dim),
        CallOutcome::Waiting => ("waiting", Colour::Dim),
    }
}

/// Meets every change, newest first, and so knows which have been taken back, and whether wholly.
#[derive(Default)]
pub(super) struct Undone(HashMap<String, (String, bool)>);

impl Undone {
    pub fn of_call(&mut self, entry: &LogEntry) -> String {
        let is_whole = entry.undoes_part_of.is_empty();
        let ids = if is_whole { &entry.undoes } else { &entry.undoes_part_of };
        self.note(entry.change.as_deref(), ids, is_whole)
    }

    pub fn of_change(&mut self, change: &Change) -> String {
        match reversal_of(change) {
            Some(reversal) => self.note(change.id(), &reversal.ids, reversal.paths.is_empty()),
            None => self.note(change.id(), &[], true),
        }
    }

    /// What to say after the change `id`, which takes back `others`.
    fn note(&mut self, id: Option<&str>, others: &[String], is_whole: bool) -> String {
        let Some(id) = id else { return String::new() };
        let own = self.0.remove(id);
        // An undo that has itself been undone takes nothing back.
        if !matches!(own, Some((_, true))) {
            for other in others {
                self.0.entry(other.clone()).or_insert((id.to_owned(), is_whole));
            }
        }
        let Some((by, is_whole)) = own else { return String::new() };
        let partly = if is_whole { "" } else { "partly " };
        format!("  {}", paint(Colour::Bold, &one_line(&format!("{partly}undone by {by}"))))
    }
}
