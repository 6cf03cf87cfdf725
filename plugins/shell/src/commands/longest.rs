//! Of the matches that start at one place, GNU's `sed` takes the longest and bashkit's the first.

use std::collections::BTreeSet;

use regex_automata::hybrid::dfa::DFA;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use super::sed::atom_length;

/// A pattern with more pairs of states than this is given the benefit of the doubt.
const MOST_STATES: usize = 2000;

/// Whether there is a text in which the two would differ. `mark` is what stands before an operator.
pub fn may_differ(pattern: &str, mark: &str) -> bool {
    search(&translate(pattern, mark)).unwrap_or(false)
}

/// Into the syntax of the `regex` crate, with one byte for each character.
fn translate(mut pattern: &str, mark: &str) -> String {
    let byte = |c: char| format!("\\x{:02x}", u32::from(c) & 0x7F | u32::from(!c.is_ascii()) << 7);
    let mut translated = String::new();
    while !pattern.is_empty() {
        let atom;
        (atom, pattern) = pattern.split_at(atom_length(pattern));
        let last = atom.chars().next_back().unwrap_or_default();
        match atom.strip_prefix(mark) {
            Some(operator @ ("(" | ")" | "{" | "}" | "+" | "?" | "|")) => translated += operator,
            _ if atom.starts_with('[') => {
                let plain = atom.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r");
                for (at, c) in plain.char_indices() {
                    match c {
                        '[' if at == 0 || plain[at..].starts_with("[:") => translated.push(c),
                        '\\' | '[' | '&' | '~' | '\u{80}'.. => translated += &byte(c),
                        _ => translated.push(c),
                    }
                }
            }
            _ if atom == "\\<" || atom == "\\>" => translated += "\\b",
            _ if last.is_ascii_alphanumeric() || matches!(atom, "." | "*" | "^" | "$" | ",") => {
                translated += atom;
            }
            _ => translated += &byte(last),
        }
    }
    translated
}

/// Walks both kinds of automaton over every text, to one that only the longest match takes whole.
fn search(pattern: &str) -> Option<bool> {
    let build = |kind| {
        let syntax = syntax::Config::new().unicode(false).utf8(false);
        let config = DFA::config().match_kind(kind).minimum_cache_clear_count(Some(0));
        DFA::builder().syntax(syntax).configure(config).build(pattern).ok()
    };
    let (first, longest) = (build(MatchKind::LeftmostFirst)?, build(MatchKind::All)?);
    let (mut first_cache, mut longest_cache) = (first.create_cache(), longest.create_cache());
    let (mut seen, mut unvisited) = (BTreeSet::new(), Vec::new());
    for before in [None, Some(b' '), Some(b'a')] {
        let config = start::Config::new().anchored(Anchored::Yes).look_behind(before);
        unvisited.push((
            first.start_state(&mut first_cache, &config).ok()?,
            longest.start_state(&mut longest_cache, &config).ok()?,
        ));
    }
    while let Some((one, other)) = unvisited.pop().filter(|_| seen.len() < MOST_STATES) {
        if longest.next_eoi_state(&mut longest_cache, other).ok()?.is_match()
            && !first.next_eoi_state(&mut first_cache, one).ok()?.is_match()
        {
            return Some(true);
        }
        for byte in first.byte_classes().representatives(..).filter_map(|unit| unit.as_u8()) {
            let next = (
                first.next_state(&mut first_cache, one, byte).ok()?,
                longest.next_state(&mut longest_cache, other, byte).ok()?,
            );
            if !next.1.is_dead() && seen.insert(next) {
                unvisited.push(next);
            }
        }
    }
    Some(false)
}
