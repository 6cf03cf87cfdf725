//! Puts what bashkit would misread into words that it reads as bash does.

use super::outline::Outline;
use super::{EXPORT_FUNCTIONS, arithmetic};
use crate::commands::{IN_COLOUR, quoted};
use crate::escape;

/// Stands for a double quote, which bashkit does not find in a quoted pattern.
const QUOTE: &str = "\"$__quote\"";

pub fn respell(mut source: String) -> Result<String, String> {
    if source.contains("EPOCH") && reads_clock(&source) {
        return Err("Reading `EPOCHSECONDS` or `EPOCHREALTIME` is not supported by this shell. \
                    Use `date +%s` or `date +%s.%6N`."
            .into());
    }
    if source.contains("$'") {
        for inside in Outline::new(&source).escaped.into_iter().rev() {
            let spelled = escape::spell_bytes(&source[inside.clone()], "\\");
            source.replace_range(inside, &spelled);
        }
    }
    if source.contains("${") {
        for (start, is_quoted) in Outline::new(&source).expansions.into_iter().rev() {
            if let Some((length, spelled)) = replacement(&source[start..], is_quoted)? {
                source.replace_range(start..start + length, &spelled);
            }
        }
    }
    if source.contains("((") {
        for start in Outline::new(&source).sums.into_iter().rev() {
            if let Some((length, spelled)) = arithmetic::respell(&source[start..], &source) {
                source.replace_range(start..start + length, &spelled);
            }
        }
    }
    if source.contains("<<")
        && let Some((at, last)) = Outline::new(&source).unclosed
    {
        let line = source[..at].matches('\n').count() + 1;
        let warning = format!(
            "bash: warning: here-document at line {line} delimited by end-of-file (wanted `{last}')"
        );
        source.insert_str(0, &format!("echo {} >&2; ", quoted(&[warning])));
        // bash ends its last line.
        source.extend((!source.ends_with('\n')).then_some('\n'));
    }
    if source.contains(QUOTE) {
        source.insert_str(0, "__quote='\"'; ");
    }
    if source.contains("[[") {
        for words in Outline::new(&source).tests(&source).into_iter().rev() {
            let text: Vec<_> = words.iter().map(|it| &source[it.clone()]).collect();
            if let Some(spelled) = file_test(&text) {
                // The spaces keep its brackets from making `((` with those of a group.
                let spelled = format!(" {spelled} ");
                source.replace_range(words[0].start..words[words.len() - 1].end, &spelled);
            }
        }
    }
    if ["=always", "<&", "export -", "declare -", "source ", ". "]
        .iter()
        .any(|it| source.contains(it))
    {
        source = respell_commands(&source);
    }
    Ok(source)
}

/// Whether code reads a variable of the clock, which bashkit lacks, and gives no default for it.
fn reads_clock(source: &str) -> bool {
    let outline = Outline::new(source);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let reads = |at: usize, is_braced: bool| {
        let rest = source[at..].trim_start_matches(is_in_name);
        matches!(&source[at..source.len() - rest.len()], "EPOCHSECONDS" | "EPOCHREALTIME")
            && !(is_braced && rest.trim_start_matches(':').starts_with(['-', '+', '=']))
    };
    let sum_reads = |start: &usize| {
        let sum = source[*start..].split("))").next().unwrap_or_default();
        let mut names = sum.match_indices("EPOCH").map(|it| it.0);
        names.any(|at| {
            !sum[..at].ends_with(is_in_name) && reads(start + at, sum[..at].ends_with('{'))
        })
    };
    outline.names.iter().any(|at| reads(*at, false))
        || outline.expansions.iter().any(|it| reads(it.0, true))
        || outline.sums.iter().any(sum_reads)
}

/// Hands to `test` what bashkit's `[[` gets wrong. That takes an empty name for the working folder.
fn file_test(words: &[&str]) -> Option<String> {
    let ask = |names: String, test: &str| {
        format!("-n \"$(__status=$? {names}; test {test} && echo yes; exit $__status)\"")
    };
    // The word may be expanded twice only if that has no effect.
    let is_plain = |word: &str| !["(", "`", "++", "--]"].iter().any(|it| word.contains(it));
    match *words {
        [a, "-ef", b] => Some(ask(format!("__a={a} __b={b}"), "\"$__a\" -ef \"$__b\"")),
        [flag @ ("-a" | "-d" | "-e" | "-s"), word] if is_plain(word) => (word.contains('$')
            || matches!(word, "\"\"" | "''"))
        .then(|| format!("( -n {word} && {flag} {word} )")),
        [flag @ ("-d" | "-e" | "-r" | "-w" | "-x"), word]
            if word.contains("$(") || !word.contains("++") && !word.starts_with('<') =>
        {
            let asked = ask(format!("__a={word}"), &format!("{flag} \"$__a\""));
            // `set -u` ends the script only from outside the substitution.
            Some(if is_plain(word) { format!("( -n {word} && {asked} )") } else { asked })
        }
        _ => None,
    }
}

fn respell_commands(source: &str) -> String {
    let (outline, mut spelled) = (Outline::new(source), source.to_owned());
    for (start, name) in outline.leading_words(source).into_iter().rev() {
        let Some(end) = outline.end_of_pipeline(source, start) else { continue };
        let words = || source[start..end].split(' ').take_while(|word| *word != "|");
        match name {
            "grep" if words().any(|it| matches!(it, "--color=always" | "--colour=always")) => {
                spelled.insert_str(start, IN_COLOUR);
            }
            "export" | "declare" => {
                let ways = ["export -f ", "declare -fx ", "declare -xf ", "declare -f -x "];
                if let Some(way) = ways.iter().find(|it| source[start..end].starts_with(**it)) {
                    spelled.replace_range(start..start + way.len() - 1, EXPORT_FUNCTIONS);
                }
            }
            // A sourced file gets the input of a group around it, but not its own.
            "." | "source" if !source[start..end].contains("/dev/stdin") => {
                let stop = outline.find(source, start..end, b"<>|").unwrap_or(end);
                let before = source[..start].trim_end();
                let is_piped = before.ends_with('|') && !before.ends_with("||");
                let (words, rest) = (&source[start..stop], &source[stop..end]);
                if (is_piped || rest.starts_with('<'))
                    && !rest.get(1..).is_some_and(|it| it.starts_with('('))
                    && (rest.is_empty() || words.ends_with(' '))
                    && !words.contains(['(', '`'])
                {
                    spelled.replace_range(start..stop, &format!("{{ {words}; }} "));
                }
            }
            // `<&3` does not find a file that a loop has opened, but `-u 3` does.
            _ if name == "read" || name.starts_with("IFS=") && words().any(|it| it == "read") => {
                if let Some((before, number)) = source[start..end].trim_end().rsplit_once(" <&")
                    && number.parse::<u8>().is_ok()
                {
                    let command = before.replacen("read", &format!("read -u {number}"), 1);
                    spelled.replace_range(start..start + before.len() + 3 + number.len(), &command);
                }
            }
            _ => {}
        }
    }
    spelled
}

/// For the inside of a `${NAME/PATTERN/TEXT}`: its length, and it with quotes for backslashes and
/// with what `&` stands for.
fn replacement(inside: &str, is_quoted: bool) -> Result<Option<(usize, String)>, String> {
    let operands =
        inside.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_@*[]".contains(c));
    let Some(rest) = operands.strip_prefix('/') else { return Ok(None) };
    let mut rest = rest.strip_prefix(['/', '#', '%']).unwrap_or(rest);
    let mut spelled = inside[..inside.len() - rest.len()].to_owned();
    let (start, mut pattern) = (spelled.len(), None);
    while let Some(next) = rest.chars().next() {
        let closed =
            |from: usize, end: char| rest[from..].find(end).map_or(rest.len(), |at| from + at + 1);
        let length = match rest.as_bytes() {
            [b'}', ..] => return Ok(Some((inside.len() - rest.len(), spelled))),
            [b'\\', ..] => rest.chars().take(2).map(char::len_utf8).sum(),
            [b'\'' | b'"' | b'`', ..] => closed(1, next),
            [b'$', b'{', ..] => closed(2, '}'),
            [b'$', b'(', ..] => closed(2, ')'),
            _ => next.len_utf8(),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        match (piece, &pattern) {
            ("/", None) => {
                pattern = Some(spelled[start..].to_owned());
                spelled.push('/');
            }
            ("&", Some(pattern)) if !pattern.contains(['*', '?', '[', '(', '$']) => {
                spelled += pattern
            }
            ("&", Some(_)) => {
                return Err(
                    "`&` for the match in `${NAME/PATTERN/TEXT}` is not supported by this \
                            shell. Use `sed`, or write `\\&` for the character."
                        .into(),
                );
            }
            ("\\\\", _) if is_quoted => spelled += "'\\'",
            ("\\\"", _) if is_quoted => spelled += QUOTE,
            _ => spelled += piece,
        }
    }
    Ok(None)
}
