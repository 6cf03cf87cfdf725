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
    /// Where the name of each `$NAME` starts.
    pub names: Vec<usize>,
    /// Where the inside of each `((…))` and `$((…))` may start.
    pub sums: Vec<usize>,
    /// The insides of the `$(…)`, `<(…)` and `>(…)` that are in no other.
    pub substitutions: Vec<Range<usize>>,
    /// Where each other `(` and its `)` are.
    brackets: Vec<(usize, usize)>,
    /// Where a here-document that is never closed was opened, and the word that would close it.
    pub unclosed: Option<(usize, String)>,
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
        let mut starts = Vec::new();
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
                    if *bracket == b'(' {
                        starts.push(at);
                        outline.sums.extend(text[at..].starts_with(b"((").then_some(at + 2));
                    }
                }
                [b'$', b'A'..=b'Z' | b'a'..=b'z' | b'_', ..] => outline.names.push(at + 1),
                [byte, ..] if open.last() == Some(byte) => {
                    if let Some(start) =
                        open.pop().filter(|it| *it == b')').and_then(|_| starts.pop())
                    {
                        outline.note_brackets(text, start, at);
                    }
                }
                [b'`', ..] => open.push(b'`'),
                _ if is_quoted => {}
                [b'"', ..] => open.push(b'"'),
                [b'(', rest @ ..] => {
                    open.push(b')');
                    starts.push(at);
                    // A pattern may have such brackets too.
                    let before = &source[..at];
                    let is_leading = before.is_empty()
                        || before.ends_with([' ', '\t', '\n', ';', '&'])
                            && !before.trim_end().ends_with("=~")
                        || before.ends_with("for");
                    outline.sums.extend((is_leading && rest.starts_with(b"(")).then_some(at + 2));
                }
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
                [b'<', b'<', ..] if !open.ends_with(b"))") && !open.ends_with(b"}") => {
                    let rest = source[at + 2..].trim_start_matches(['-', ' ', '\t']);
                    let mut is_quoted = false;
                    let mut words = rest.split(|c| {
                        is_quoted ^= c == '\'' || c == '"';
                        !is_quoted && " \t\n;|&<>)".contains(c)
                    });
                    let word = words.next().unwrap_or(rest);
                    // Otherwise it is a shift, as in `a[1<<2]`.
                    if !word.contains(']') {
                        documents.push((at, word.replace(['\'', '"', '\\'], "")));
                    }
                }
                [b'\n', ..] => {
                    'documents: for (opened, last) in documents.drain(..) {
                        while at < text.len() {
                            let start = at + 1;
                            at = until(start, b'\n', false);
                            if source[start..at].trim_start_matches('\t') == last {
                                continue 'documents;
                            }
                        }
                        outline.unclosed.get_or_insert((opened, last));
                    }
                }
                _ => {}
            }
            at += 1;
        }
        outline.unclosed = outline.unclosed.or(documents.pop());
        outline
    }

    fn note_brackets(&mut self, text: &[u8], start: usize, end: usize) {
        match text[..start].last() {
            Some(b'$') if text[start + 1] == b'(' => {}
            Some(b'$' | b'<' | b'>') => {
                self.substitutions.retain(|inner| inner.start < start);
                self.substitutions.push(start + 1..end);
            }
            _ => self.brackets.push((start, end)),
        }
    }

    pub fn is_substituted(&self, at: usize) -> bool {
        self.substitutions.iter().any(|inside| inside.contains(&at))
    }

    /// Where each `( … )` starts, and the place after it.
    pub fn subshells(&self, source: &str) -> impl Iterator<Item = (usize, usize)> {
        let is_leading = |start: usize| {
            let before = source[..start].trim_end_matches([' ', '\t']);
            before.is_empty()
                || [";", "\n", "&", "|", "{", " then", " else", " do"]
                    .iter()
                    .any(|it| before.ends_with(it))
        };
        self.brackets.iter().filter(move |it| is_leading(it.0)).map(|it| (it.0, it.1 + 1))
    }

    /// The places in a stretch that are in no more brackets or quotes than its start.
    fn outermost(&self, within: Range<usize>) -> impl Iterator<Item = usize> {
        let rest = &self.plain[self.plain.partition_point(|it| it.0 < within.start)..];
        let inside = rest.iter().take_while(move |it| it.0 < within.end);
        inside.filter(|it| it.1 == rest[0].1).map(|it| it.0)
    }

    /// The first of some bytes in a stretch, outside quotes and brackets.
    pub fn find(&self, source: &str, within: Range<usize>, bytes: &[u8]) -> Option<usize> {
        self.outermost(within).find(|at| bytes.contains(&source.as_bytes()[*at]))
    }

    /// The place of a word of the command at `start`, counted from 0.
    pub fn word(&self, source: &str, start: usize, index: usize) -> Option<Range<usize>> {
        let end = self.end_of_pipeline(source, start)?;
        let ends_word = |at: &usize| match source.as_bytes()[*at..] {
            [b'\\', b'\n', ..] => true,
            [byte, ..] => b" \t|<>".contains(&byte),
            [] => false,
        };
        let mut from = start;
        let words = self.outermost(start..end).filter(ends_word).chain([end]).map(|at| {
            let length = if source[at..].starts_with('\\') { 2 } else { 1 };
            std::mem::replace(&mut from, at + length)..at
        });
        let word = words.filter(|word| !word.is_empty()).nth(index)?;
        self.find(source, start..word.start, b"<>").is_none().then_some(word)
    }

    /// Where the pipeline of simple commands that starts at `start` ends.
    pub fn end_of_pipeline(&self, source: &str, start: usize) -> Option<usize> {
        let first = self.plain.binary_search_by_key(&start, |it| it.0).ok()?;
        // A comment may stand between a `|` and the next stage. Only its `#` is among the places.
        let is_continued = |at: usize| {
            let places = &self.plain[first..self.plain.partition_point(|it| it.0 < at)];
            let mut bytes = places.iter().rev().map(|it| source.as_bytes()[it.0]);
            bytes.find(|it| !b" \t\n#".contains(it)) == Some(b'|')
        };
        let is_end = |&&(at, depth): &&(usize, usize)| {
            let (before, after) = source.as_bytes().split_at(at);
            depth == self.plain[first].1
                && match after {
                    [b';' | b')', ..] | [b'|', b'|', ..] => true,
                    [b'\n', ..] | [b' ' | b'\t', b'#', ..] => !is_continued(at),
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
            is_leading |= source[..at].ends_with("$(");
            match source.as_bytes()[at] {
                _ if at < next => {}
                b' ' | b'\t' => {}
                b')' if self.substitutions.iter().any(|it| it.end == at) => is_leading = false,
                b';' | b'\n' | b'&' | b'|' | b'(' | b')' => is_leading = true,
                _ if is_leading => {
                    let word = source[at..].split(|c| " \t\n;&|()<>\"$".contains(c)).next();
                    let word = word.unwrap_or_default();
                    found.push((at, word));
                    next = at + word.len();
                    is_leading = found.iter().rev().take(2).any(|it| it.1 == "function")
                        || "! do elif else if then time until while {"
                            .split(' ')
                            .any(|it| it == word);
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

    /// The words after `sign`, which is `<` or `>`, in the first stage of a pipeline.
    pub fn targets(&self, source: &str, within: Range<usize>, sign: u8) -> Vec<Range<usize>> {
        let (text, places) =
            (source.as_bytes(), self.outermost(within.clone()).collect::<Vec<_>>());
        let signs =
            places.iter().take_while(|at| text[**at] != b'|').filter(|at| text[**at] == sign);
        let word = |sign: &usize| {
            let start = source.len() - source[sign + 1..].trim_start_matches(' ').len();
            let end = places.iter().find(|at| **at >= start && b" \t\n|&<>(".contains(&text[**at]));
            start..end.copied().unwrap_or(within.end)
        };
        signs.map(word).filter(|word| !word.is_empty()).collect()
    }

    /// The words of each test within `[[ … ]]`.
    pub fn tests(&self, source: &str) -> Vec<Vec<Range<usize>>> {
        let (mut found, mut words) = (Vec::new(), Vec::new());
        // How many brackets are open at the `[[`, and in the groups within it.
        let (mut inside, mut groups, mut start) = (None, 0, 0);
        for &(at, depth) in &self.plain {
            let rest = &source.as_bytes()[at..];
            let Some(outer) = inside else {
                if matches!(rest, [b'[', b'[', b' ' | b'\t' | b'\n', ..]) {
                    (inside, groups, start) = (Some(depth), 0, at + 2);
                }
                continue;
            };
            let (length, ends_test) = match rest {
                _ if at < start || depth != outer + groups => continue,
                [b' ' | b'\t' | b'\n', ..] => (1, false),
                [b'\\', b'\n', ..] => (2, false),
                [b'&', b'&', ..] | [b'|', b'|', ..] => (2, true),
                [b'(', ..] if at == start && words.is_empty() => {
                    groups += 1;
                    (1, true)
                }
                [b')', ..] if groups > 0 => {
                    groups -= 1;
                    (1, true)
                }
                [b']', b']', ..] if at == start => {
                    inside = None;
                    (2, true)
                }
                _ => continue,
            };
            if start < at && !(words.is_empty() && &source[start..at] == "!") {
                words.push(start..at);
            }
            found.extend(ends_test.then(|| std::mem::take(&mut words)));
            start = at + length;
        }
        found
    }
}
