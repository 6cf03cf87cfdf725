//! The few words that the audit log keeps of a call: what it was about, and why it failed.

use crate::policy::Redactor;
use crate::tool::{Answer, JsonObject};

const LONGEST: usize = 200;
/// The arguments that say what a call is about, the most telling first.
const KEYS: [&str; 7] = ["command", "code", "url", "pattern", "path", "file_path", "source"];
const SECRET_NAMES: [&str; 7] =
    ["token", "secret", "password", "passwd", "api_key", "api-key", "apikey"];
const REMOVED: &str = "[removed]";

pub(super) fn subject(arguments: &JsonObject, redactor: &Redactor) -> Option<String> {
    let text = KEYS.iter().find_map(|key| arguments.get(*key)?.as_str())?;
    Some(for_the_log(text, redactor)).filter(|subject| !subject.is_empty())
}

/// Whether the call runs a program, which says last what went wrong. Other tools say it first.
pub(super) fn runs_a_program(arguments: &JsonObject) -> bool {
    arguments.contains_key("command") || arguments.contains_key("code")
}

pub(super) fn reason(answer: &str, is_at_the_end: bool, redactor: &Redactor) -> Option<String> {
    // Before it is split into lines, as a secret may have several.
    let mut answer = answer.to_owned();
    redactor.text(&mut answer);
    let mut lines = answer.lines().map(str::trim).filter(|line| !line.is_empty());
    if !is_at_the_end {
        return Some(for_the_log(lines.next()?, redactor));
    }
    // What stands in brackets is the host's, such as the name of a stream.
    let last = lines.rfind(|line| !(line.starts_with('[') && line.ends_with(']')));
    let parts: Vec<_> = failed_status(&answer).into_iter().chain(last).collect();
    (!parts.is_empty()).then(|| for_the_log(&parts.join(": "), redactor))
}

pub(super) fn has_run_a_program(answer: &Answer) -> bool {
    answer.text().lines().any(|line| line.starts_with("[exit status "))
}

/// `exit status 1`. A program that ends so has still answered, and its call counts as a success.
pub(super) fn failed_status(answer: &str) -> Option<&str> {
    let line = answer.lines().rfind(|line| line.starts_with("[exit status "))?;
    Some(line.trim_matches(['[', ']'])).filter(|status| *status != "exit status 0")
}

fn for_the_log(text: &str, redactor: &Redactor) -> String {
    // Before the cut, which could leave half a secret that no longer matches.
    let mut text = text.trim().to_owned();
    redactor.text(&mut text);
    let mut kept = String::new();
    let mut is_secret = false;
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        if !word.is_empty() {
            kept += &if is_secret { REMOVED.to_owned() } else { without_credentials(word) };
            is_secret = announces_a_secret(word);
        }
        kept += &piece[word.len()..];
        if kept.chars().count() > LONGEST {
            return kept.chars().take(LONGEST - 1).chain(['…']).collect();
        }
    }
    kept
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|secret| name.ends_with(secret)) || name.ends_with("_key")
}

/// As `Bearer`, `--password` and `X-Api-Key:` do.
fn announces_a_secret(word: &str) -> bool {
    let name = word.strip_suffix(':').or(word.strip_prefix("--"));
    matches!(word, "Bearer" | "Basic") || name.is_some_and(names_a_secret)
}

/// Takes the value from `TOKEN=…`, and the login, query and fragment from a URL.
fn without_credentials(word: &str) -> String {
    let word = match word.split_once("://") {
        Some((scheme, rest)) => {
            let rest = &rest[..rest.find(['?', '#']).unwrap_or(rest.len())];
            let login = rest[..rest.find('/').unwrap_or(rest.len())].rfind('@');
            format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..])
        }
        None => word.to_owned(),
    };
    match word.split_once('=') {
        Some((name, _)) if names_a_secret(name) => format!("{name}={REMOVED}"),
        _ => word,
    }
}
