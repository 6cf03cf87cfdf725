//! Finds places in a script's text that bashkit's syntax tree does not record.

use std::ops::Range;

/// What lies outside quotes, comments and here-documents.
#[derive(Default)]
pub struct Outline {
    /// The place of each such byte, and how many brackets are open there.
    plain: Vec<(usize, usize)>,
    /// The insides of each `$'…'`.
    pub escaped: Vec<Range<usize>>,
    /// Where the inside of each `${…}` starts, and whether it is within double quotes.
    pub expansions: Vec<(usize, bool)>,
}

impl Outline {
    pub fn new(source: &str) -> Self {
        let (text, mut outline) = (source.as_bytes(), Self::default());
        let until = |from: usize, end: u8, escapes: bool| {
            let mut at = from;
            while at < text.len() && text[at] != end {
                at += if escapes && text[at] == b'\\' { 2 } else { 1 };
            }
            at.min(text.len())
        };
        let (mut at, mut open, mut documents) = (0, Vec::new(), Vec::new());
        while at < text.len() {
            let is_quoted = open.last() == Some(&b'"');
            if !is_quoted {
                outline.plain.push((at, open.len()));
            }
            match &text[at..] {
                [b'\\', ..] => at += 1,
                [b'$', bracket @ (b'(' | b'{'), ..] => {
                    outline.expansions.extend((*bracket == b'{').then_some((at + 2, is_quoted)));
                    open.push(if *bracket == b'(' { b')' } else { b'}' });
                    at += 1;
                }
                [byte, ..] if open.last() == Some(byte) => _ = open.pop(),
                [b'`', ..] => open.push(b'`'),
                _ if is_quoted => {}
                [b'"', ..] => open.push(b'"'),
                [b'(', ..] => open.push(b')'),
                [b'$', b'\'', ..] => {
                    let end = until(at + 2, b'\'', true);
                    outline.escaped.push(at + 2..end);
                    at = end;
                }
                [b'\'', ..] => at = until(at + 1, b'\'', false),
                [b'#', ..] if at == 0 || b" \t\n;".contains(&text[at - 1]) => {
                    at = until(at, b'\n', false) - 1;
                }
                [b'<', b'<', b'<', ..] => at += 2,
                [b'<', b'<', ..] if !open.ends_with(b"))") => {
                    let rest = source[at + 2..].trim_start_matches(['-', ' ']);
                    let word = rest.split(|c| " \t\n;|&<>)".contains(c)).next().unwrap_or(rest);
                    documents.push(word.replace(['\'', '"', '\\'], ""));
                }
                [b'\n', ..] => {
                    for last in documents.drain(..) {
                        while at < text.len() {
                            let start = at + 1;
                            at = until(start, b'\n', false);
                            if source[start..at].trim_start_matches('\t') == last {
                                break;
                            }
                        }
                    }
                }
                _ => {}
            }
            at += 1;
        }
        outline
    }

    /// Where the pipeline of simple commands that starts at `start` ends.
    pub fn end_of_pipeline(&self, source: &str, start: usize) -> Option<usize> {
        let first = self.plain.binary_search_by_key(&start, |it| it.0).ok()?;
        let is_end = |&&(at, depth): &&(usize, usize)| {
            let (before, after) = source.as_bytes().split_at(at);
            depth == self.plain[first].1
                && match after {
                    [b';' | b')', ..] | [b'|', b'|', ..] => true,
                    [b'\n', ..] => !before.trim_ascii_end().ends_with(b"|"),
                    [b'#', ..] => before.last().is_some_and(u8::is_ascii_whitespace),
                    [b'&', b'>', ..] => false,
                    [b'&', ..] => !matches!(before.last(), Some(b'>' | b'<' | b'|')),
                    _ => false,
                }
        };
        Some(self.plain[first..].iter().find(is_end).map_or(source.len(), |it| it.0))
    }

    /// The unquoted words that stand where a command's name would, with their places.
    pub fn leading_words<'a>(&self, source: &'a str) -> Vec<(usize, &'a str)> {
        let (mut found, mut is_leading, mut next) = (Vec::new(), true, 0);
        for &(at, _) in self.plain.iter().filter(|it| source.is_char_boundary(it.0)) {
            match source.as_bytes()[at] {
                _ if at < next => {}
                b' ' | b'\t' => {}
                b'$' if source[at..].starts_with("$(") => is_leading = true,
                b';' | b'\n' | b'&' | b'|' | b'(' | b')' => is_leading = true,
                _ if is_leading => {
                    let word = source[at..].split(|c| " \t\n;&|()<>\"$".contains(c)).next();
                    let word = word.unwrap_or_default();
                    found.push((at, word));
                    next = at + word.len();
                    is_leading =
                        "! do elif else if then time until while {".split(' ').any(|it| it == word);
                }
                _ => {}
            }
        }
        found
    }

    /// Where each group, loop, `if` and `case` starts, and where its last word does.
    pub fn compounds(&self, source: &str) -> Vec<(usize, usize)> {
        let (mut found, mut open) = (Vec::new(), Vec::new());
        for (at, word) in self.leading_words(source) {
            match word {
                "{" | "case" | "for" | "if" | "select" | "until" | "while" => open.push(at),
                "}" | "done" | "esac" | "fi" => found.extend(open.pop().map(|start| (start, at))),
                _ => {}
            }
        }
        found
    }

    /// The words after `>` and `>>`, in the first stage of a pipeline.
    pub fn output_targets(&self, source: &str, within: Range<usize>) -> Vec<Range<usize>> {
        let mut plain = self.plain.iter().filter(|it| within.contains(&it.0)).peekable();
        let (depth, text) = (plain.peek().map(|it| it.1), source.as_bytes());
        let places: Vec<_> = plain.filter(|it| Some(it.1) == depth).map(|it| it.0).collect();
        let signs =
            places.iter().take_while(|at| text[**at] != b'|').filter(|at| text[**at] == b'>');
        let word = |sign: &usize| {
            let start = source.len() - source[sign + 1..].trim_start_matches(' ').len();
            let end = places.iter().find(|at| **at >= start && b" \t\n|&<>(".contains(&text[**at]));
            start..end.copied().unwrap_or(within.end)
        };
        signs.map(word).filter(|word| !word.is_empty()).collect()
    }

    /// Each `A -ef B` within `[[ … ]]`.
    pub fn same_file_tests(&self, source: &str) -> Vec<Range<usize>> {
        let (mut found, mut inside) = (Vec::new(), None);
        let mut gaps = Vec::new();
        for &(at, depth) in &self.plain {
            match (&source.as_bytes()[at..], inside) {
                ([b'[', b'[', b' ', ..], None) => inside = Some(depth),
                ([b' ' | b'\t' | b'\n', rest @ ..], Some(outer)) if depth == outer => {
                    gaps.push(at);
                    if rest.starts_with(b"]]") {
                        let words: Vec<_> = gaps.windows(2).map(|it| it[0] + 1..it[1]).collect();
                        let words: Vec<_> = words.iter().filter(|it| it.start < it.end).collect();
                        let tests = words.windows(3).filter(|it| &source[it[1].clone()] == "-ef");
                        found.extend(tests.map(|it| it[0].start..it[2].end));
                        (inside, gaps) = (None, Vec::new());
                    }
                }
                _ => {}
            }
        }
        found
    }
}
