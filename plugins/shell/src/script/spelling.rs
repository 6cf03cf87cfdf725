//! Puts what bashkit would misread into words that it reads as bash does.

use super::outline::Outline;
use super::{EXPORT_FUNCTIONS, arithmetic};
use crate::commands::{IN_COLOUR, quoted};
use crate::escape;

/// Stands for a double quote, which bashkit does not find in a quoted pattern.
const QUOTE: &str = "\"$__quote\"";

pub fn respell(mut source: String) -> Result<String, String> {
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
    if source.contains("-ef") {
        for test in Outline::new(&source).same_file_tests(&source).into_iter().rev() {
            let spelled = format!("-n \"$(test {} && echo same)\"", &source[test.clone()]);
            source.replace_range(test, &spelled);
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
