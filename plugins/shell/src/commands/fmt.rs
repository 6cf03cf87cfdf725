//! `fmt`. It weighs the ways to break a paragraph as GNU's does, so that the same one wins.

use super::call::{Call, Outcome, is_blank, lines};

const MOST_WORDS: usize = 998;
const MOST_BYTES: usize = 5000;

struct Word<'a> {
    text: &'a [u8],
    /// The columns of space after it.
    space: i64,
    has_period: bool,
    ends_sentence: bool,
}

/// The column that the blanks at the start of `text` lead to, and the rest.
fn skip_blanks(text: &[u8], column: i64) -> (i64, &[u8]) {
    let (blanks, rest) = text.split_at(text.iter().take_while(|byte| is_blank(byte)).count());
    (
        blanks.iter().fold(column, |at, byte| if *byte == b'\t' { at / 8 * 8 + 8 } else { at + 1 }),
        rest,
    )
}

pub fn fmt(call: &mut Call) -> Outcome {
    let (width, goal) = match (call.number("w")?, call.number("g")?) {
        (Some(2501..), _) | (_, Some(2501..)) => return Err("invalid width".into()),
        (None, Some(goal)) => (goal + 10, goal),
        (width, goal) => (width.unwrap_or(75), goal.unwrap_or(width.unwrap_or(75) * 187 / 200)),
    };
    let (only_splits, is_uniform) = (call.has("s"), call.has("u"));
    call.each_input(&mut |call, _, content| {
        let all: Vec<_> =
            lines(content, b'\n').into_iter().map(|line| (skip_blanks(line, 0), line)).collect();
        let mut has_tabs = false;
        for paragraph in all.chunk_by(|(a, _), (b, _)| {
            !only_splits && a.0 == b.0 && !a.1.is_empty() && !b.1.is_empty()
        }) {
            let (indent, mut words) = (paragraph[0].0.0, Vec::new());
            for &((mut column, mut rest), line) in paragraph {
                has_tabs |= line.contains(&b'\t');
                while !rest.is_empty() {
                    let (text, after) = rest.split_at(
                        1 + rest[1..].iter().take_while(|it| !it.is_ascii_whitespace()).count(),
                    );
                    let end = column + text.len() as i64;
                    (column, rest) = skip_blanks(after, end);
                    let has_period = text
                        .iter()
                        .rfind(|it| !b")]'\"".contains(it))
                        .is_some_and(|it| b".?!".contains(it));
                    let ends_sentence = has_period && (rest.is_empty() || column - end > 1);
                    let space = if rest.is_empty() || is_uniform {
                        1 + i64::from(ends_sentence)
                    } else {
                        column - end
                    };
                    words.push(Word { text, space, has_period, ends_sentence });
                }
            }
            match words.last_mut() {
                Some(last) => (last.has_period, last.ends_sentence) = (true, true),
                None => call.say(""),
            }
            for line in break_lines(&words, indent, width as i64, goal as i64) {
                let (mut column, mut space) = (0, indent);
                for word in line {
                    let target = column + space;
                    while has_tabs && column + 1 < target / 8 * 8
                        || has_tabs && column < target / 8 * 8 && space > target - column
                    {
                        call.out.push(b'\t');
                        column = column / 8 * 8 + 8;
                    }
                    call.print(&vec![b' '; (target - column) as usize]);
                    call.print(word.text);
                    (column, space) = (target + word.text.len() as i64, word.space);
                }
                call.say("");
            }
        }
        Ok(())
    })
}

/// GNU's weighs only so many words and bytes at once. It then prints up to a cheap line, and goes on.
fn break_lines<'a>(
    mut words: &'a [Word<'a>],
    indent: i64,
    width: i64,
    goal: i64,
) -> Vec<&'a [Word<'a>]> {
    let (mut lines, mut previous) = (Vec::new(), 0);
    while !words.is_empty() {
        let mut bytes = 0;
        let fitting = words.iter().take(MOST_WORDS).take_while(|word| {
            bytes += word.text.len();
            bytes <= MOST_BYTES
        });
        let count = fitting.count().max(1);
        let (breaks, costs) = best_breaks(&words[..count], indent, width, goal, previous);
        let (mut end, mut least, mut at) = (count, i64::MAX, breaks[0]);
        while at < count && count < words.len() {
            if costs[at] - costs[breaks[at]] < least {
                (end, least) = (at, costs[at] - costs[breaks[at]]);
            }
            (least, at) = (least + 9, breaks[at]);
        }
        at = 0;
        while at < end {
            let line = &words[at..breaks[at]];
            let taken: i64 = line.iter().map(|word| word.text.len() as i64 + word.space).sum();
            previous = indent + taken - line[line.len() - 1].space;
            lines.push(line);
            at = breaks[at];
        }
        words = &words[end..];
    }
    lines
}

/// For a line that starts at each word, where the next one best starts, and the cost of all the rest.
/// `previous` is the length of the line before these words, or 0.
fn best_breaks(
    words: &[Word],
    indent: i64,
    width: i64,
    goal: i64,
    previous: i64,
) -> (Vec<usize>, Vec<i64>) {
    let count = words.len();
    let (mut breaks, mut lengths, mut costs) =
        (vec![count; count + 1], vec![0; count + 1], vec![0; count + 1]);
    for start in (0..count).rev() {
        let (mut best, mut length) = (i64::MAX, indent);
        for next in start + 1..=count {
            length += words[next - 1].text.len() as i64;
            if length >= width && next > start + 1 {
                break;
            }
            let short = if next < count { 100 * (goal - length).pow(2) } else { 0 };
            let ragged =
                if breaks[next] < count { 50 * (length - lengths[next] as i64).pow(2) } else { 0 };
            let ragged = ragged
                + if start == 0 && previous > 0 { 50 * (length - previous).pow(2) } else { 0 };
            if short + ragged + costs[next] < best {
                (best, breaks[start], lengths[start]) =
                    (short + ragged + costs[next], next, length as usize);
            }
            length += words[next - 1].space;
        }
        costs[start] = best + 4900 + cost_of_break(&words[..start], &words[start]);
    }
    (breaks, costs)
}

/// Prefers a break after a sentence or a comma, and avoids stranding a sentence's first or last word.
fn cost_of_break(before: &[Word], word: &Word) -> i64 {
    let behind = match before {
        [.., last] if last.ends_sentence => -2500,
        [.., last] if last.has_period => 360_000,
        [.., last] if last.text.last().is_some_and(u8::is_ascii_punctuation) => -1600,
        [.., earlier, last] if earlier.ends_sentence => 40_000 / (last.text.len() as i64 + 2),
        _ => 0,
    };
    behind
        + match word.text[0] {
            b'(' | b'[' | b'\'' | b'`' | b'"' => -1600,
            _ if word.ends_sentence => 22_500 / (word.text.len() as i64 + 2),
            _ => 0,
        }
}
