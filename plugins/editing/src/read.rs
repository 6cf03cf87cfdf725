//! `read_file`.

use std::fs::File;
use std::io::{self, BufRead};
use std::path::Path;

use crate::output::{self, count, failure, floor_boundary, into_string, line_feeds};
use crate::text::Reader;
use crate::{Result, paths};

pub fn read(path: &Path, first: u64, limit: u64, numbered: bool) -> Result<String> {
    let page = |path: &Path| page(path, first, limit, numbered);
    paths::attempt(path, page).map(|(_, text)| text).map_err(|error| {
        let is_folder = error.raw_os_error().is_some() && path.is_dir();
        failure("read", path, &if is_folder { io::ErrorKind::IsADirectory.into() } else { error })
    })
}

fn page(path: &Path, first: u64, limit: u64, numbered: bool) -> io::Result<String> {
    let mut reader = Reader::new(File::open(path)?)?;
    let skipped = skip_lines(&mut reader, first - 1)?;
    if first > 1 && reader.fill_buf()?.is_empty() {
        let lines = count(skipped, "line");
        return Err(io::Error::other(format!("it has {lines}, so offset {first} is past its end")));
    }

    let budget = output::budget();
    let mut text = take_lines(&mut reader, limit, budget)?;
    if numbered {
        text = with_numbers(&text, first);
    }
    if text.len() <= budget && reader.fill_buf()?.is_empty() {
        return Ok(into_string(text));
    }
    let note = match memchr::memrchr(b'\n', &text[..text.len().min(budget)]) {
        Some(end) => {
            text.truncate(end + 1);
            let next = first + line_feeds(&text) as u64;
            format!("[Lines {first}-{} shown. Go on with offset={next}.]", next - 1)
        }
        None => {
            text.truncate(floor_boundary(&text, budget));
            let margin = if numbered { first.to_string().len() + 1 } else { 0 };
            long_line_note(path, first, text.len().saturating_sub(margin))
        }
    };
    Ok(into_string(text) + &note)
}

fn with_numbers(text: &[u8], first: u64) -> Vec<u8> {
    let mut numbered = Vec::with_capacity(text.len() * 5 / 4);
    for (number, line) in (first..).zip(text.split_inclusive(|byte| *byte == b'\n')) {
        numbered.extend(format!("{number}\t").bytes());
        numbered.extend(line);
    }
    numbered
}

/// Skips up to `lines` lines, and returns how many there were.
fn skip_lines(reader: &mut impl BufRead, lines: u64) -> io::Result<u64> {
    let mut skipped = 0;
    while skipped < lines && reader.skip_until(b'\n')? > 0 {
        skipped += 1;
    }
    Ok(skipped)
}

/// Reads up to `lines` lines, and stops one byte past `budget`.
fn take_lines(reader: &mut impl BufRead, mut lines: u64, budget: usize) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    while lines > 0 && text.len() <= budget {
        let block = reader.fill_buf()?;
        let mut block = &block[..block.len().min(budget + 1 - text.len())];
        if block.is_empty() {
            break;
        }
        let found = line_feeds(block) as u64;
        if found >= lines
            && let Some(end) = memchr::memchr_iter(b'\n', block).nth(lines as usize - 1)
        {
            block = &block[..=end];
        }
        lines = lines.saturating_sub(found);
        text.extend(block);
        let taken = block.len();
        reader.consume(taken);
    }
    Ok(text)
}

fn long_line_note(path: &Path, line: u64, shown: usize) -> String {
    let quoted = path.to_string_lossy().replace('\'', r"'\''");
    format!(
        "…\n[Line {line} is cut after {shown} bytes. search_files shows the text around a match in \
         it, and run_shell its next part: `sed -n {line}p < '{quoted}' | cut -b {}-{}`. For the \
         lines after it, go on with offset={}.]",
        shown + 1,
        shown + shown / 2,
        line + 1,
    )
}
