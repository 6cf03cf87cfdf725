//! Respells the parts of a `sed` script that bashkit reads otherwise than GNU's.

use std::ops::Range;

use super::adjust::{refuse, spell_pattern};
use super::longest;
use crate::allowlist::Allowlist;
use crate::expected::Expected;

const EITHER_IS_LONGER: &str = "taking the longest of the ways to match at one place \
    (use one `s` for each way, or awk's gsub)";

struct Branch {
    text: String,
    /// The fewest and the most characters that it matches.
    least: usize,
    most: usize,
    has_group: bool,
}

impl Branch {
    fn outdoes(&self, other: &Self) -> bool {
        self.most > other.most && self.least >= other.most
            || self.least > other.least && self.text.starts_with(&other.text)
    }
}

/// Of several alternatives, GNU's takes the longest and bashkit's the first. So the longer go first.
struct Pattern<'a> {
    rest: &'a str,
    /// What stands before an operator: a backslash, or nothing with `-E`.
    mark: &'static str,
    has_renumbered: bool,
}

impl Pattern<'_> {
    fn take(&mut self, operator: char) -> bool {
        let after = self.rest.strip_prefix(self.mark).and_then(|it| it.strip_prefix(operator));
        after.map(|after| self.rest = after).is_some()
    }

    /// Reads up to the end of the group.
    fn choice(&mut self) -> Branch {
        let (mut branches, mut has_more) = (Vec::<Branch>::new(), true);
        while has_more {
            let branch;
            (branch, has_more) = self.branch();
            let at = branches.iter().position(|it| branch.outdoes(it)).unwrap_or(branches.len());
            self.has_renumbered |= branch.has_group && branches[at..].iter().any(|it| it.has_group);
            branches.insert(at, branch);
        }
        let texts: Vec<_> = branches.iter().map(|it| it.text.as_str()).collect();
        Branch {
            text: texts.join(&format!("{}|", self.mark)),
            least: branches.iter().map(|it| it.least).min().unwrap_or(0),
            most: branches.iter().map(|it| it.most).max().unwrap_or(0),
            has_group: true,
        }
    }

    /// One alternative, and whether another follows.
    fn branch(&mut self) -> (Branch, bool) {
        let mut branch = Branch { text: String::new(), least: 0, most: 0, has_group: false };
        let (mut least, mut most) = (0usize, 0usize);
        loop {
            let before = self.rest;
            let mut group = None;
            if let Some(after) = self.rest.strip_prefix('*') {
                (self.rest, least, most) = (after, 0, usize::MAX);
            } else if self.take('+') {
                most = usize::MAX;
            } else if self.take('?') {
                least = 0;
            } else if self.take('{') {
                let (counts, after) = self.rest.split_once('}').unwrap_or((self.rest, ""));
                let counts = counts.trim_end_matches('\\');
                let (low, high) = counts.split_once(',').unwrap_or((counts, counts));
                least = least.saturating_mul(low.parse().unwrap_or(0));
                (self.rest, most) =
                    (after, most.saturating_mul(high.parse().unwrap_or(usize::MAX)));
            } else {
                branch.least = branch.least.saturating_add(least);
                branch.most = branch.most.saturating_add(most);
                if self.rest.is_empty() || self.take(')') {
                    return (branch, false);
                } else if self.take('|') {
                    return (branch, true);
                } else if self.take('(') {
                    let inner = self.choice();
                    (least, most, branch.has_group) = (inner.least, inner.most, true);
                    group = Some(format!("{0}({1}{0})", self.mark, inner.text));
                } else {
                    let (atom, after) = self.rest.split_at(atom_length(self.rest));
                    self.rest = after;
                    (least, most) = match atom.as_bytes() {
                        b"^" | b"$" | [b'\\', b'b' | b'B' | b'<' | b'>' | b'`' | b'\''] => (0, 0),
                        [b'\\', b'1'..=b'9' | b'x' | b'o' | b'd' | b'c'] => (0, usize::MAX),
                        _ => (1, 1),
                    };
                }
            }
            branch.text += group.as_deref().unwrap_or(&before[..before.len() - self.rest.len()]);
        }
    }
}

/// The length of the character, escape or bracket expression that a text starts with.
pub fn atom_length(text: &str) -> usize {
    let mut chars = text.chars().map(char::len_utf8);
    match text.as_bytes() {
        [b'\\', ..] => chars.take(2).sum(),
        [b'[', rest @ ..] => {
            let mut at = usize::from(rest.starts_with(b"^"));
            at += usize::from(rest[at..].starts_with(b"]"));
            while rest.get(at).is_some_and(|byte| *byte != b']') {
                let class = rest[at..].strip_prefix(b"[:");
                at += class
                    .and_then(|it| it.iter().position(|it| *it == b']'))
                    .map_or(1, |it| it + 3);
            }
            (at + 2).min(text.len())
        }
        _ => chars.next().unwrap_or(0),
    }
}

enum Part {
    Address,
    Substituted,
    /// What `a`, `c` or `i` adds.
    Text,
}

fn parts(script: &str) -> Vec<(Part, Range<usize>)> {
    let until = |start: usize, end: char, is_pattern: bool| {
        let mut at = start;
        while let Some(next) = script[at..].chars().next().filter(|next| *next != end) {
            at += if next == '[' && !is_pattern { 1 } else { atom_length(&script[at..]) };
        }
        (start..at, (at + end.len_utf8()).min(script.len()))
    };
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(command) = script[at..].chars().next() {
        at += command.len_utf8();
        let rest = &script[at..];
        let place;
        match (command, rest.chars().next()) {
            ('/', _) => {
                (place, at) = until(at, '/', true);
                found.push((Part::Address, place));
            }
            ('\\', Some(end)) => {
                (place, at) = until(at + end.len_utf8(), end, true);
                found.push((Part::Address, place));
            }
            ('s' | 'y', Some(end)) => {
                (place, at) = until(at + end.len_utf8(), end, command == 's');
                found.extend((command == 's').then_some((Part::Substituted, place)));
                at = until(at, end, false).1;
                at +=
                    script[at..].bytes().take_while(|it| b"gpiImMe0123456789".contains(it)).count();
            }
            ('a' | 'c' | 'i', _) => {
                let text = rest.trim_start_matches([' ', '\t']);
                let text = text.strip_prefix("\\\n").or(text.strip_prefix('\\')).unwrap_or(text);
                (place, at) = until(script.len() - text.len(), '\n', false);
                found.push((Part::Text, place));
            }
            (':' | 'b' | 't' | 'T', _) => at += rest.find([';', '\n']).unwrap_or(rest.len()),
            ('e' | 'r' | 'R' | 'w' | 'W' | '#', _) => at += rest.find('\n').unwrap_or(rest.len()),
            _ => {}
        }
    }
    found
}

fn spell_text(text: &str) -> String {
    let escapes = [
        ("\\n", "\\\n"),
        ("\\t", "\\\t"),
        ("\\r", "\r"),
        ("\\f", "\x0c"),
        ("\\v", "\x0b"),
        ("\\a", "\x07"),
    ];
    let spell =
        |piece: &str| escapes.iter().fold(piece.to_owned(), |all, it| all.replace(it.0, it.1));
    text.split("\\\\").map(spell).collect::<Vec<_>>().join("\\\\")
}

/// Tells a word's start from its end, and keeps `*?` from being lazy.
fn spell_operators(mut pattern: &str, mark: &str) -> String {
    let (mut spelled, mut previous) = (String::new(), "");
    while !pattern.is_empty() {
        let atom;
        (atom, pattern) = pattern.split_at(atom_length(pattern));
        let is = |text: &str, operator| text.strip_prefix(mark) == Some(operator);
        match atom {
            "\\<" => spelled += &format!("\\b{mark}{{start{mark}}}"),
            "\\>" => spelled += &format!("\\b{mark}{{end{mark}}}"),
            _ if is(atom, "?") && (previous == "*" || is(previous, "?")) => {}
            _ if is(atom, "?") && is(previous, "+") => {
                spelled.replace_range(spelled.len() - previous.len().., "*");
                previous = "*";
                continue;
            }
            _ => spelled += atom,
        }
        previous = atom;
    }
    spelled
}

fn has_choice(pattern: &str, mark: &str) -> bool {
    pattern.contains('|') || pattern.contains(")*") || pattern.contains(&format!("){mark}?"))
}

/// Fails with what the script needs that bashkit lacks.
fn respell(script: &str, is_extended: bool) -> Result<String, &'static str> {
    let (mut spelled, mark) = (script.to_owned(), if is_extended { "" } else { "\\" });
    for (part, place) in parts(script).into_iter().rev() {
        let (text, before) = (&script[place.clone()], &script[..place.start]);
        let text = match part {
            Part::Text => spell_text(text),
            // An operator that also ends the pattern has other meanings in it.
            _ if before.ends_with(['<', '>', '{', '}', '?', '+']) => continue,
            Part::Substituted
                if has_choice(text, mark) && !before.ends_with('|') && text.len() <= 4096 =>
            {
                let mut pattern = Pattern { rest: text, mark, has_renumbered: false };
                let ordered = pattern.choice().text;
                let refers = (1..10).any(|it| script.contains(&format!("\\{it}")));
                // A pattern that is not well formed is left for `sed` to complain of.
                let is_usable = ordered.len() == text.len() && !(pattern.has_renumbered && refers);
                let orders = is_usable.then_some(&*ordered).into_iter().chain([text]);
                let mut right = orders.filter(|it| !longest::may_differ(it, mark));
                spell_operators(right.next().ok_or(EITHER_IS_LONGER)?, mark)
            }
            _ => spell_operators(text, mark),
        };
        spelled.replace_range(place, &text);
    }
    Ok(spelled)
}

pub fn adjust(args: &mut Vec<String>, expected: &Expected, allowlist: &Allowlist) {
    for at in (0..args.len()).rev() {
        let flags = args[at].strip_prefix('-').unwrap_or_default();
        let attached = flags.trim_start_matches(['n', 'E', 'r', 's', 'z']).strip_prefix(['e', 'f']);
        let long = flags.strip_prefix("-expression=").or(flags.strip_prefix("-file="));
        let script = long.or(attached).filter(|it| !it.is_empty());
        if let Some(script) = script.map(String::from) {
            let flags = args[at][..args[at].len() - script.len()].trim_end_matches('=').to_owned();
            args.splice(at..=at, [flags, script]);
        }
    }
    let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
    let has_letter = |word: &str, letters: &[char]| {
        is_short(word) && word.split(['i', 'e']).next().is_some_and(|it| it.contains(letters))
    };
    let is_extended =
        args.iter().any(|it| it == "--regexp-extended" || has_letter(it, &['E', 'r']));
    let leads_script = |word: &str| word == "--expression" || is_short(word) && word.ends_with('e');
    let mut scripts: Vec<_> = (1..args.len()).filter(|at| leads_script(&args[at - 1])).collect();
    let leads_file = |word: &str| word == "--file" || has_letter(word, &['f']);
    for pair in args.windows(2).filter(|pair| leads_file(&pair[0])) {
        let allowlist = allowlist.clone();
        expected.text(&pair[1], move |script| {
            respell(&spell_pattern(&script, "\\o"), is_extended).unwrap_or_else(|what| {
                allowlist.lack(format!("sed: {what} is not supported by this shell."));
                "?".into()
            })
        });
    }
    if scripts.is_empty() && !args.iter().any(|it| leads_file(it)) {
        scripts.extend(args.iter().position(|word| !word.starts_with('-')));
    }
    let (mut is_text, count) = (false, scripts.len());
    for at in scripts {
        let (script, continues_text) = (spell_pattern(&args[at], "\\o"), is_text);
        is_text = script.ends_with('\\');
        args[at] = match respell(&script, is_extended) {
            _ if continues_text => spell_text(&script),
            Ok(script) => script,
            Err(what) => return refuse(args, what),
        };
    }
    // This only ends the last line.
    if let Some(at) = args.iter().position(|word| word == "$a\\").filter(|_| is_text) {
        let is_in_place =
            args.iter().any(|it| it.starts_with("-i") || it.starts_with("--in-place"));
        if count > 1 || !is_in_place && args.len() > at + 2 {
            return refuse(args, "`$a\\` without text, beside other scripts or files,");
        }
        args[at] = r"$s/[^\n]$/&\n/".into();
        args.insert(0, "-z".into());
    }
}
