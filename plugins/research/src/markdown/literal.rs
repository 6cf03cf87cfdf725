//! The page's own text, with a backslash only where Markdown would read it as markup. Backslashes
//! in every `snake_case` name would mislead a model more than they help.
//!
//! Whether a `*` is markup depends on the rest of its paragraph, so it is flagged when it is met,
//! and judged when the page is whole.

/// A noncharacter, which Unicode keeps for such use.
const FLAG: char = '\u{fdd0}';

/// The marks that MathJax finds TeX between.
const FORMULAS: [(&str, &str); 4] =
    [(r"\(", r"\)"), (r"\[", r"\]"), ("$$", "$$"), (r"\begin{", r"\end{")];

/// The longest name of an entity, with its `&` and `;`.
const LONGEST_ENTITY: usize = 33;

/// `text` with its white space collapsed, and a flag before all that might be markup.
pub fn flagged(text: &str) -> String {
    let mut flagged = String::with_capacity(text.len());
    let (mut formula_end, mut is_closed) = (0, [true; FORMULAS.len()]);
    for (at, c) in text.char_indices() {
        if at >= formula_end && matches!(c, '\\' | '$') {
            formula_end = at + formula_length(&text[at..], &mut is_closed).unwrap_or(0);
        }
        if at >= formula_end && r"*_`~<[]&\#>-+=".contains(c) {
            flagged.push(FLAG);
        }
        if !c.is_ascii_whitespace() {
            flagged.push(c);
        } else if !flagged.ends_with(' ') {
            flagged.push(' ');
        }
    }
    flagged
}

/// `is_closed` remembers which marks were looked for in vain.
fn formula_length(text: &str, is_closed: &mut [bool]) -> Option<usize> {
    for ((open, close), is_closed) in FORMULAS.iter().zip(is_closed) {
        if let Some(rest) = text.strip_prefix(open).filter(|_| *is_closed) {
            let length = rest.find(close);
            *is_closed = length.is_some();
            return Some(open.len() + length? + close.len());
        }
    }
    // Two prices are no formula.
    let (tex, after) = text.strip_prefix('$')?.split_once('$')?;
    let is_tex = tex.trim() == tex && !after.starts_with(char::is_alphanumeric);
    is_tex.then_some(tex.len() + 2)
}

/// Turns each flag into a backslash, or drops it.
pub fn escaped(markdown: &str) -> String {
    let mut escaped = String::with_capacity(markdown.len());
    for paragraph in markdown.split_inclusive("\n\n") {
        // Markup does not reach from one row of a table, or one item of a list, into the next.
        match paragraph.starts_with("| ") || paragraph.starts_with("- ") {
            true => paragraph.split_inclusive('\n').for_each(|line| escape(line, &mut escaped)),
            false => escape(paragraph, &mut escaped),
        }
    }
    escaped
}

fn escape(paragraph: &str, escaped: &mut String) {
    let (mut text, mut flags) = (String::new(), Vec::new());
    for (index, piece) in paragraph.split(FLAG).enumerate() {
        flags.extend((index > 0 && !piece.is_empty()).then_some(text.len()));
        text += piece;
    }
    let mut is_markup = vec![false; text.len()];
    for mark in ['*', '_', '`', '~'] {
        find_pairs(&text, mark, &mut is_markup);
    }
    let (last_angle, mut copied) = (text.rfind('>'), 0);
    for &at in &flags {
        let (before, Some((own, after))) = (&text[..at], text[at..].split_at_checked(1)) else {
            continue;
        };
        let starts_block = || {
            let mut line = before.bytes().rev().take_while(|&c| c != b'\n');
            (before.is_empty() || before.ends_with([' ', '\n']))
                && line.all(|c| b" >-:.0123456789".contains(&c))
                && !before.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
        };
        let is_rule = || after.chars().take_while(|&c| c != '\n').all(|c| own.starts_with(c));
        let needs_escape = match own {
            "<" => {
                after.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c))
                    && last_angle > Some(at)
            }
            "[" => after.find(['[', ']']).is_some_and(|end| {
                let rest = &after[end..];
                flags.binary_search(&(at + 1 + end)).is_ok()
                    && (rest.starts_with("](") || rest.starts_with("]:") && starts_block())
            }),
            "&" => is_entity(after),
            "\\" => after.starts_with(|c: char| c.is_ascii_punctuation()) || before.ends_with(own),
            ">" => starts_block(),
            "#" => {
                starts_block()
                    && after.trim_start_matches('#').bytes().next().is_none_or(|c| c <= b' ')
            }
            "-" | "+" | "*" => starts_block() && (after.starts_with(' ') || is_rule()),
            "=" => before.ends_with('\n') && is_rule(),
            "`" | "~" => starts_block() && after.starts_with(&own.repeat(2)),
            _ => false,
        };
        if needs_escape || is_markup[at] {
            escaped.extend([&text[copied..at], "\\"]);
            copied = at;
        }
    }
    *escaped += &text[copied..];
}

fn is_entity(after_ampersand: &str) -> bool {
    let is_in_name = |c: &u8| c.is_ascii_alphanumeric() || *c == b'#';
    let length = after_ampersand.bytes().take(LONGEST_ENTITY).take_while(is_in_name).count();
    length > 1 && after_ampersand[length..].starts_with(';')
}

/// Finds the runs of `mark` that could open what a later one closes, and those later ones.
fn find_pairs(text: &str, mark: char, is_markup: &mut [bool]) {
    let (mut runs, mut end) = (Vec::new(), 0);
    while let Some(start) = text[end..].find(mark).map(|at| end + at) {
        end = text.len() - text[start..].trim_start_matches(mark).len();
        let (before, after) = (text[..start].chars().next_back(), text[end..].chars().next());
        let leans = |on: Option<char>, from: Option<char>| {
            let is_in_word = from.is_some_and(char::is_alphanumeric);
            mark == '`' || on.is_some_and(|c| !c.is_whitespace()) && !(mark == '_' && is_in_word)
        };
        if mark != '~' || end - start > 1 {
            runs.push((start..end, leans(after, before), leans(before, after)));
        }
    }
    let first_opener = runs.iter().position(|(_, opens, _)| *opens).unwrap_or(usize::MAX);
    let last_closer = runs.iter().rposition(|(_, _, closes)| *closes).unwrap_or(0);
    for (index, (run, opens, closes)) in runs.into_iter().enumerate() {
        if opens && index < last_closer || closes && index > first_opener {
            is_markup[run].fill(true);
        }
    }
}
