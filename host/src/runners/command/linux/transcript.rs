//! A command's output since it was last asked for. A long one keeps its start and its end.

use std::collections::VecDeque;

use super::mirror::Relocation;
use crate::policy::Redactor;

#[derive(Default)]
pub(super) struct CommandTranscript {
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: u64,
    /// The most that is kept of each.
    half: usize,
    /// From the paths that the command sees to the real ones.
    pub relocation: Relocation,
}

impl CommandTranscript {
    pub fn new(room: usize) -> Self {
        Self { half: room / 2, ..Self::default() }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.half - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let excess = self.end.len().saturating_sub(self.half);
        self.end.drain(..excess);
        self.left_out += excess as u64;
    }

    pub fn text_of(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(&self.relocation.apply(bytes)).into_owned()
    }

    /// Empties it. The text is whole lines, and within its room.
    pub fn take(&mut self, redactor: &Redactor) -> String {
        let (mut start, end) =
            (std::mem::take(&mut self.start), Vec::from(std::mem::take(&mut self.end)));
        let left_out = std::mem::take(&mut self.left_out);
        let clean = |bytes: &[u8]| {
            let mut text = self.text_of(bytes);
            redactor.text(&mut text);
            text
        };
        let (start, end) = if left_out == 0 {
            start.extend(end);
            let whole = clean(&start);
            let middle = if whole.len() > 2 * self.half {
                whole.floor_char_boundary(self.half)
            } else {
                whole.len()
            };
            (whole[..middle].to_owned(), whole[middle..].to_owned())
        } else {
            (clean(&start), clean(&end))
        };
        let mut text = if end.is_empty() { start } else { self.joined(&start, &end, left_out) };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text
    }

    /// Bytes that are no UTF-8 have grown on their way to text, so each half is cut again.
    fn joined(&self, start: &str, end: &str, left_out: u64) -> String {
        let first = &start[..start.floor_char_boundary(self.half)];
        let first = first.rsplit_once('\n').map_or(first, |(lines, _)| lines);
        let last = &end[end.ceil_char_boundary(end.len().saturating_sub(self.half))..];
        let last = last
            .split_once('\n')
            .map(|(_, lines)| lines)
            .filter(|it| !it.is_empty())
            .unwrap_or(last);
        let left_out = left_out + (start.len() - first.len() + end.len() - last.len()) as u64;
        format!(
            "{first}\n[{left_out} bytes are left out here. `output` under [limits] in toolyard.toml keeps more.]\n{last}"
        )
    }
}
