//! A page as plain text in reading order. What stands side by side is kept so, with spaces.

use super::phrases::Phrase;

/// A column of prose has several lines of this many ems. A table's column seldom does.
const PROSE_WIDTH: f32 = 11.0;
const FEWEST_LINES: usize = 4;

/// Most lines of prose fill this much of their column.
const FULL_LINE: f32 = 0.75;

/// The most times that a page is cut in columns, one within another.
const MOST_CUTS: usize = 8;

/// In ems, a little less than most fonts' mean.
const LETTER_WIDTH: f32 = 0.45;
const WIDEST_LINE: f32 = 240.0;

/// A longer step to the next line, in ems, starts a paragraph.
const PARAGRAPH_STEP: f32 = 1.9;

/// A longer step than this ends the columns above it.
const SECTION_STEP: f32 = 4.0;

type Row<'a> = Vec<&'a Phrase>;

pub fn text(phrases: &[Phrase]) -> String {
    blocks(phrases).iter().map(|block| lines(block)).collect::<Vec<_>>().join("\n")
}

/// The page's rows, in groups that are read one after another.
pub fn blocks(phrases: &[Phrase]) -> Vec<Vec<Row<'_>>> {
    cut(&Vec::from_iter(phrases), MOST_CUTS)
}

fn cut<'a>(phrases: &[&'a Phrase], cuts: usize) -> Vec<Vec<Row<'a>>> {
    let rows: Vec<Row> = phrases.chunk_by(|a, b| a.is_level_with(b)).map(Vec::from).collect();
    let Some((gutter, range)) = find_gutter(&rows).filter(|_| cuts > 0) else {
        return Vec::from_iter((!rows.is_empty()).then_some(rows));
    };
    let (mut first, mut second): (Row, Row) =
        rows[range.clone()].iter().flatten().partition(|it| it.left < gutter);
    if first.iter().filter(|it| it.is_right_to_left()).count() > first.len() / 2 {
        (first, second) = (second, first);
    }
    let parts = [rows[..range.start].concat(), first, second, rows[range.end..].concat()];
    parts.iter().flat_map(|part| cut(part, cuts - 1)).collect()
}

/// The upright line with the most prose on both its sides, and the rows that it runs through.
fn find_gutter(rows: &[Row]) -> Option<(f32, std::ops::Range<usize>)> {
    let is_prose = |it: &Phrase| it.right - it.left > PROSE_WIDTH * it.size;
    let starts = rows.iter().flatten().filter(|it| is_prose(it)).map(|it| it.left as i32 - 1);
    let (mut best, mut most) = (None, FEWEST_LINES - 1);
    for x in std::collections::BTreeSet::from_iter(starts).into_iter().map(|x| x as f32) {
        let is_crossed = |row: &Row| row.iter().any(|it| it.left < x && x < it.right);
        let mut start = 0;
        let goes_on = |above: &Row, below: &Row| {
            let is_near = above[0].baseline - below[0].baseline < SECTION_STEP * below[0].size;
            is_near && !is_crossed(above) && !is_crossed(below)
        };
        for run in rows.chunk_by(goes_on) {
            let sides = [true, false].map(|is_left| {
                let side = || run.iter().flatten().filter(|it| (it.left < x) == is_left);
                let widest = side().map(|it| it.right - it.left).fold(0.0, f32::max);
                let is_full = |it: &Phrase| it.right - it.left > FULL_LINE * widest;
                let prose = side().filter(|it| is_prose(it) && is_full(it)).count();
                if prose * 2 > side().count() { prose } else { 0 }
            });
            if sides[0].min(sides[1]) > most {
                (best, most) = (Some((x, start..start + run.len())), sides[0].min(sides[1]));
            }
            start += run.len();
        }
    }
    best
}

fn lines(rows: &[Row]) -> String {
    let phrases = || rows.iter().flatten();
    let margin = phrases().map(|it| it.left).fold(f32::MAX, f32::min);
    let letter = LETTER_WIDTH * phrases().map(|it| it.size).sum::<f32>() / phrases().count() as f32;
    let mut text = String::new();
    for (index, row) in rows.iter().enumerate() {
        let step = rows[index.saturating_sub(1)][0].baseline - row[0].baseline;
        text.extend((step > PARAGRAPH_STEP * row[0].size).then_some('\n'));
        if row.iter().all(|it| it.is_right_to_left()) {
            text += &Vec::from_iter(row.iter().rev().map(|it| it.text.as_str())).join("  ");
        } else {
            let mut width = 0;
            for phrase in row {
                let column = ((phrase.left - margin) / letter).min(WIDEST_LINE) as usize;
                let least = if width == 0 { 0 } else { 2 };
                let gap = column.saturating_sub(width).max(least);
                text.extend([&" ".repeat(gap), &phrase.text].map(String::as_str));
                width += gap + phrase.text.chars().count();
            }
        }
        text.push('\n');
    }
    text
}
