//! One answer's worth of lines.

use crate::Result;

/// Kept free for the closing note, and for what the host adds.
const RESERVE: usize = 1024;

/// The lines from `first` on that fit an answer, and how to go on.
pub fn page(text: &str, first: u64) -> Result<String> {
    let limit = toolyard_sdk::output_limit().unwrap_or(64 << 10);
    let budget = (limit - RESERVE.min(limit / 2)).max(8);
    let lines = text.split_inclusive('\n').flat_map(|line| pieces(line, budget));
    let (mut shown, mut last, mut total) = (String::new(), first - 1, 0);
    for line in lines {
        total += 1;
        if total == last + 1 && shown.len() + line.len() <= budget {
            shown += line;
            last = total;
        }
    }
    if first > total {
        return Err(format!("it has {total} lines, so offset {first} is past its end"));
    }
    if last < total {
        let (feed, next) = (if shown.ends_with('\n') { "" } else { "\n" }, last + 1);
        shown +=
            &format!("{feed}[Lines {first}-{last} of {total} shown. Go on with offset={next}.]");
    }
    Ok(shown)
}

/// No other tool could show the rest of a line that is longer than an answer, so it counts as several.
fn pieces(mut line: &str, longest: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = line.split_at(line.floor_char_boundary(longest));
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
