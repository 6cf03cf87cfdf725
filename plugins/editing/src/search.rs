//! `search_files`, on ripgrep's searcher.

use std::fmt::Write;
use std::fs::File;
use std::io;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{
    Searcher, SearcherBuilder, Sink, SinkContext, SinkContextKind, SinkMatch, sinks,
};
use toolyard_sdk::files::Entry;

use crate::output::{self, count, cut_marks, failure, floor_boundary};
use crate::pattern::with_endings;
use crate::text::{self, Document, LineEndings, Reader};
use crate::tree::Tree;
use crate::{Result, SearchOutput};

/// Of a longer line, only this many bytes are shown.
const LINE_WIDTH: usize = 400;

/// The most memory for one line and its context. A file with a longer line counts as unreadable.
const LINE_MEMORY: usize = 128 << 20;

pub struct Options {
    pub ignore_case: bool,
    pub context: usize,
    pub limit: u64,
    pub output: SearchOutput,
    pub multiline: bool,
}

pub fn search(mut tree: Tree, pattern: &str, options: Options) -> Result<String> {
    let (matcher, endings) = compile(pattern, &options)?;
    let mut searcher = SearcherBuilder::new()
        .line_terminator(match endings {
            LineEndings::Unified => LineTerminator::crlf(),
            LineEndings::Verbatim => LineTerminator::byte(b'\n'),
        })
        .multi_line(options.multiline)
        .before_context(options.context)
        .after_context(options.context)
        .heap_limit(Some(LINE_MEMORY))
        .bom_sniffing(false)
        .build();
    let mut report = Report::new(&matcher, endings, options);
    let mut searched = 0;
    while report.cut.is_none()
        && let Some(entry) = tree.next()
    {
        match search_file(&mut searcher, &entry, &mut report) {
            Ok(()) => searched += 1,
            Err(error) if tree.is_file => {
                return Err(failure("search", entry.path.as_ref(), &error));
            }
            Err(error) if text::is_binary(&error) => tree.binary += 1,
            Err(_) => tree.unreadable += 1,
        }
    }
    if report.matches == 0 && report.cut.is_none() {
        return Ok(tree.no_matches(searched));
    }
    Ok(report.finish() + &tree.warning())
}

fn compile(pattern: &str, options: &Options) -> Result<(RegexMatcher, LineEndings)> {
    let (rewritten, endings) = with_endings(pattern);
    let mut builder = RegexMatcherBuilder::new();
    builder.case_insensitive(options.ignore_case).multi_line(true).crlf(true);
    if options.multiline {
        builder.line_terminator(None);
    } else if endings == LineEndings::Verbatim {
        builder.line_terminator(Some(b'\n'));
    }
    builder.build(&rewritten).map(|matcher| (matcher, endings)).map_err(|error| {
        match error.kind() {
            ErrorKind::NotAllowed(_) => {
                "The pattern names a line ending, but a search looks within single lines. Set \
             `multiline`."
                    .into()
            }
            _ => invalid_pattern(pattern, &error),
        }
    })
}

/// Explains a pattern that does not compile.
pub fn invalid_pattern(pattern: &str, error: &dyn std::error::Error) -> String {
    // The lines above the last draw the pattern as it was rewritten, not as it was sent.
    let error = error.to_string();
    let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!(
        "`{pattern}` is not a valid regular expression: {cause}. To match any of \
         `\\.+*?()|[]{{}}^$` itself, put a backslash before it."
    )
}

fn search_file(searcher: &mut Searcher, entry: &Entry, report: &mut Report) -> io::Result<()> {
    let (matcher, path) = (report.matcher, &*output::shown(&entry.path));
    let Report { options: Options { output, multiline, .. }, endings, .. } = *report;
    if output == SearchOutput::Lines {
        return feed(searcher, matcher, endings, entry, FileSink { report, path, last_line: None });
    }
    let mut found = 0;
    let tally = sinks::Bytes(|_, lines| {
        // Matches on neighbouring lines arrive together in a multiline search.
        let before = found;
        if multiline {
            _ = matcher.find_iter(lines, |_| {
                found += 1;
                true
            });
        }
        found = found.max(before + 1);
        Ok(output == SearchOutput::Count)
    });
    feed(searcher, matcher, endings, entry, tally)?;
    match (found, output) {
        (0, _) => {}
        (_, SearchOutput::Count) => report.push_file(&format!("{path}:{found}")),
        _ => report.push_file(path),
    }
    Ok(())
}

fn feed(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    endings: LineEndings,
    entry: &Entry,
    sink: impl Sink<Error = io::Error>,
) -> io::Result<()> {
    if searcher.multi_line() || endings == LineEndings::Verbatim {
        // So that `\n` and `\r` match as they do in replace_in_files.
        let document = match &entry.contents {
            Some(bytes) => Document::new(bytes.clone(), endings)?,
            None => Document::open(entry.path.as_ref(), endings)?,
        };
        return searcher.search_slice(matcher, document.text(), sink);
    }
    match &entry.contents {
        Some(bytes) => match text::as_plain(bytes)? {
            Some(text) => searcher.search_slice(matcher, text, sink),
            None => searcher.search_reader(matcher, Reader::new(&bytes[..])?, sink),
        },
        None => searcher.search_reader(matcher, Reader::new(File::open(&entry.path)?)?, sink),
    }
}

/// Why a search stopped early.
enum Cut {
    Limit,
    Size,
}

struct Report<'a> {
    matcher: &'a RegexMatcher,
    endings: LineEndings,
    options: Options,
    budget: usize,
    text: String,
    matches: u64,
    /// The length of `text` without the context that leads up to a match not yet seen.
    settled: usize,
    has_long_lines: bool,
    cut: Option<Cut>,
}

impl<'a> Report<'a> {
    fn new(matcher: &'a RegexMatcher, endings: LineEndings, options: Options) -> Self {
        let (budget, text) = (output::budget(), String::new());
        Self {
            matcher,
            endings,
            options,
            budget,
            text,
            matches: 0,
            settled: 0,
            has_long_lines: false,
            cut: None,
        }
    }

    fn push_file(&mut self, line: &str) {
        if self.matches == self.options.limit {
            self.cut = Some(Cut::Limit);
        } else if self.text.len() + line.len() >= self.budget {
            self.cut = Some(Cut::Size);
        } else {
            self.text.extend([line, "\n"]);
            (self.matches, self.settled) = (self.matches + 1, self.text.len());
        }
    }

    /// Adds a line, or the part of a long one around its match.
    fn push_line(&mut self, line: &[u8]) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let mut shown = 0..line.len();
        if line.len() > LINE_WIDTH {
            let found = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
            let start = found.saturating_sub(LINE_WIDTH / 4).min(line.len() - LINE_WIDTH);
            shown = floor_boundary(line, start)..floor_boundary(line, start + LINE_WIDTH);
            self.has_long_lines = true;
        }
        let (before, after) = cut_marks(line, &shown);
        self.text.extend([before, &String::from_utf8_lossy(&line[shown]), after, "\n"]);
    }

    fn finish(mut self) -> String {
        self.text.truncate(self.settled);
        if self.has_long_lines {
            self.text.push_str(
                "[Long lines are cut at each `…`. read_file with `offset` shows more.]\n",
            );
        }
        let advice = match self.cut {
            Some(Cut::Limit) => "raise `limit`, or narrow `pattern`, `path` or `glob`",
            Some(Cut::Size) => "narrow `pattern`, `path`, `glob` or `context`",
            None => return self.text,
        };
        let noun = if self.options.output == SearchOutput::Lines { "match" } else { "file" };
        format!("{}[{} shown. For more, {advice}.]\n", self.text, count(self.matches, noun))
    }
}

/// Adds one file's lines to the report.
struct FileSink<'a, 'm> {
    report: &'a mut Report<'m>,
    path: &'a str,
    last_line: Option<u64>,
}

impl FileSink<'_, '_> {
    /// Returns whether there was room for the line.
    fn push(&mut self, number: Option<u64>, separator: char, line: &[u8]) -> bool {
        let Self { report, path, last_line } = self;
        let number = number.unwrap_or_default();
        let follows = last_line.replace(number).is_some_and(|last| last + 1 == number);
        if report.options.context > 0 && !follows && !report.text.is_empty() {
            report.text.push_str("--\n");
        }
        let _ = write!(report.text, "{path}{separator}{number}{separator}");
        report.push_line(line);
        if report.text.len() > report.budget {
            report.cut = Some(Cut::Size);
        }
        report.cut.is_none()
    }
}

impl Sink for FileSink<'_, '_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        for (number, line) in (found.line_number().unwrap_or_default()..).zip(found.lines()) {
            if self.report.matches == self.report.options.limit {
                self.report.cut = Some(Cut::Limit);
                return Ok(false);
            }
            if !self.push(Some(number), ':', line) {
                return Ok(false);
            }
            self.report.matches += 1;
            self.report.settled = self.report.text.len();
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        let fits = self.push(line.line_number(), '-', line.bytes());
        if fits && *line.kind() == SinkContextKind::After {
            self.report.settled = self.report.text.len();
        }
        Ok(fits)
    }
}
