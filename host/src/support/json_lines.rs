//! Splits a stream into lines of JSON, in bounded memory.

use std::mem;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

const READ_SIZE: usize = 64 << 10;

pub(crate) enum Line {
    Whole(Vec<u8>),
    /// Only the outline was kept of a line that went past `limit` bytes.
    TooLong {
        outline: Outline,
        limit: usize,
    },
}

impl Line {
    fn push(&mut self, more: &[u8], limit: usize) {
        match self {
            Self::Whole(bytes) if bytes.len() + more.len() <= limit => {
                bytes.extend_from_slice(more)
            }
            Self::Whole(bytes) => {
                let mut outline = Outline::of(bytes);
                outline.push(more);
                *self = Self::TooLong { outline, limit };
            }
            Self::TooLong { outline, .. } => outline.push(more),
        }
    }

    fn is_blank(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.trim_ascii().is_empty())
    }
}

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    limit: usize,
    partial: Line,
    ended: bool,
    /// How much of the present line has been read.
    length: usize,
    /// Whether a line that is too long is given before its end, which may never come.
    is_impatient: bool,
    /// The rest of such a line is passed over.
    is_skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, limit: usize) -> Self {
        let input = BufReader::with_capacity(READ_SIZE, input);
        let (partial, is_impatient, is_skipping) = (Line::Whole(Vec::new()), false, false);
        Self { input, limit, partial, ended: false, length: 0, is_impatient, is_skipping }
    }

    /// Gives a line that is too long as soon as its id is known, or at four times the limit.
    pub fn impatient(self) -> Self {
        Self { is_impatient: true, ..self }
    }

    fn has_had_enough(&self) -> bool {
        let Line::TooLong { outline, .. } = &self.partial else { return false };
        self.is_impatient && (self.length / 4 > self.limit || outline.numeric_id().is_some())
    }

    /// The next line that is not blank. The last needs no line break. Cancelling loses nothing.
    pub async fn next(&mut self) -> Option<Line> {
        while !self.ended {
            let read = self.input.fill_buf().await.unwrap_or_else(|error| {
                tracing::warn!("cannot read the next message: {error}");
                &[]
            });
            self.ended = read.is_empty();
            let line_break = memchr::memchr(b'\n', read);
            let length = line_break.unwrap_or(read.len());
            if !self.is_skipping {
                self.partial.push(&read[..length], self.limit);
                self.length += length;
            }
            self.input.consume(length + usize::from(line_break.is_some()));

            if line_break.is_some() || self.ended || self.has_had_enough() {
                (self.length, self.is_skipping) = (0, line_break.is_none());
                let line = mem::replace(&mut self.partial, Line::Whole(Vec::new()));
                if !line.is_blank() {
                    return Some(line);
                }
            }
        }
        None
    }
}

/// The top level of a JSON object, with the values nested in it emptied.
///
/// It finds the id of a message that cannot be read, wherever that stands, so that whoever waits
/// for it hears of the error instead of waiting for a time-out.
#[derive(Default)]
pub(crate) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    const LONGEST: usize = 1024;

    pub fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.push(bytes);
        outline
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.kept.len() < Self::LONGEST {
                self.kept.push(byte);
            }
        }
    }

    /// Its number under `id`, even in a message that breaks off.
    pub fn numeric_id(&self) -> Option<i64> {
        let kept = String::from_utf8_lossy(&self.kept);
        let value = kept.split_once(r#""id""#)?.1.trim_start().strip_prefix(':')?.trim_start();
        value[..value.find([',', '}', ' '])?].parse().ok()
    }

    pub fn has_key(&self, key: &str) -> bool {
        memchr::memmem::find(&self.kept, format!(r#""{key}""#).as_bytes()).is_some()
    }

    /// Null if even the top level is no JSON.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.kept).unwrap_or_default()
    }
}
