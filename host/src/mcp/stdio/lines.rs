//! Splits the input into lines, in bounded memory.

use std::mem;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::message::Outline;

const READ_SIZE: usize = 64 << 10;

pub(super) enum Line {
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

pub(super) struct Lines<R> {
    input: BufReader<R>,
    limit: usize,
    partial: Line,
    ended: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, limit: usize) -> Self {
        let input = BufReader::with_capacity(READ_SIZE, input);
        Self { input, limit, partial: Line::Whole(Vec::new()), ended: false }
    }

    /// The next line that is not blank. The last needs no line break. Cancelling loses nothing.
    pub async fn next(&mut self) -> Option<Line> {
        while !self.ended {
            let read = self.input.fill_buf().await.unwrap_or_else(|error| {
                tracing::warn!("cannot read stdin: {error}");
                &[]
            });
            self.ended = read.is_empty();
            let line_break = memchr::memchr(b'\n', read);
            let length = line_break.unwrap_or(read.len());
            self.partial.push(&read[..length], self.limit);
            self.input.consume(length + usize::from(line_break.is_some()));

            if line_break.is_some() || self.ended {
                let line = mem::replace(&mut self.partial, Line::Whole(Vec::new()));
                if !line.is_blank() {
                    return Some(line);
                }
            }
        }
        None
    }
}
