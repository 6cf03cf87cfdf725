//! A script's output, with the middle left out if it is too long for one answer.

use std::collections::VecDeque;
use std::fmt;

/// Kept free for the notes, a refusal's list of commands and what the host adds.
const RESERVE: usize = 2048;

pub struct Transcript {
    budget: usize,
    stdout: Stream,
    stderr: Stream,
}

/// The first and the last bytes of a stream.
#[derive(Default)]
struct Stream {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    size: usize,
}

impl Transcript {
    pub fn new(limit: usize) -> Self {
        let budget = limit - RESERVE.min(limit / 2);
        Self { budget, stdout: Stream::default(), stderr: Stream::default() }
    }

    pub fn add(&mut self, stdout: &[u8], stderr: &[u8]) {
        self.stdout.add(stdout, self.budget);
        self.stderr.add(stderr, self.budget);
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { budget, stdout, stderr } = self;
        let for_stderr = stderr.size.min((budget / 4).max(budget.saturating_sub(stdout.size)));
        f.write_str(&stdout.show(budget - for_stderr))?;
        if stderr.size > 0 {
            write!(f, "[stderr]\n{}", stderr.show(for_stderr))?;
        }
        Ok(())
    }
}

impl Stream {
    fn add(&mut self, bytes: &[u8], keep: usize) {
        self.size = self.size.saturating_add(bytes.len());
        self.head.extend(bytes.iter().take(keep - self.head.len()));
        self.tail.extend(&bytes[bytes.len().saturating_sub(keep)..]);
        self.tail.drain(..self.tail.len().saturating_sub(keep));
    }

    /// About `room` bytes, ending in a line feed.
    fn show(&self, room: usize) -> String {
        let mut text = if self.size <= room {
            String::from_utf8_lossy(&self.head).into_owned()
        } else {
            let tail: Vec<_> = self.tail.range(self.tail.len() - room / 2..).copied().collect();
            format!(
                "{}\n[{} bytes left out. To see them, send the output to a file and use read_file.]\n{}",
                String::from_utf8_lossy(&self.head[..room / 2]),
                self.size - room / 2 * 2,
                String::from_utf8_lossy(&tail),
            )
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text
    }
}
