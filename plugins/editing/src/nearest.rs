//! Finds the part of a file that a failed edit most likely meant.

use std::ops::Range;

use crate::output::{cut_marks, floor_boundary, line_feeds, widen};

const BUCKETS: usize = 1 << 14;

/// An error quotes at most this many bytes of the file.
const MAX_QUOTE: usize = 4000;

/// Ends the error for `wanted`, which is not in `text`.
pub fn describe_nearest(text: &[u8], wanted: &str) -> String {
    let Some(near) = nearest(text, wanted.as_bytes()) else {
        return "Nothing there comes close to it: read the file again.".into();
    };
    let mut quote = widen(text, near, 0, 200);
    quote.end = floor_boundary(text, quote.end.min(quote.start + MAX_QUOTE));
    let line = 1 + line_feeds(&text[..quote.start]);
    let (before, after) = cut_marks(text, &quote);
    let quote = String::from_utf8_lossy(&text[quote]);
    format!("The nearest match starts at line {line}:\n{before}{quote}{after}")
}

/// The stretch of `text` that shares the most three-byte runs with `wanted`, if that is at least
/// two in five. One pass of a sliding window, so a huge file takes no longer than to read.
fn nearest(text: &[u8], wanted: &[u8]) -> Option<Range<usize>> {
    let runs = wanted.len().checked_sub(2).filter(|runs| *runs > 0)?;
    // How many more of each run the window would need. Below zero, it has some to spare.
    let mut lacking = vec![0_i32; BUCKETS];
    wanted.windows(3).for_each(|run| lacking[bucket(run)] += 1);
    let is_wanted: Vec<bool> = lacking.iter().map(|lacking| *lacking > 0).collect();

    let (mut shared, mut most, mut best_end) = (0, 0, 0);
    for (at, run) in text.windows(3).enumerate() {
        if let Some(left) = at.checked_sub(runs) {
            let lacking = &mut lacking[bucket(&text[left..])];
            *lacking += 1;
            shared -= usize::from(*lacking > 0);
        }
        let lacking = &mut lacking[bucket(run)];
        shared += usize::from(*lacking > 0);
        *lacking -= 1;
        if shared > most {
            (most, best_end) = (shared, at + 1);
        }
    }
    if most * 5 < runs * 2 {
        return None;
    }
    let start =
        (best_end.saturating_sub(runs)..best_end).find(|at| is_wanted[bucket(&text[*at..])])?;
    Some(floor_boundary(text, start + 1)..floor_boundary(text, best_end + 1))
}

/// Hashes the first three bytes. Letter case and kinds of space count as the same.
fn bucket(run: &[u8]) -> usize {
    let fold = |byte: u8| if byte == b'\t' { b' ' } else { byte.to_ascii_lowercase() };
    let packed = u32::from_le_bytes([fold(run[0]), fold(run[1]), fold(run[2]), 0]);
    (packed.wrapping_mul(0x9E37_79B1) >> (u32::BITS - BUCKETS.ilog2())) as usize
}
