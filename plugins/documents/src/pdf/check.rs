//! Whether the converter's Markdown says what stands on the page.

use std::collections::BTreeMap;

use super::phrases::Phrase;
use super::plain;

/// A wider gap between two phrases, in ems, is more than a stretched space.
const COLUMN_GAP: f32 = 1.5;

/// `markdown`, if it has every phrase whole and every cell in its place. The converter drops a
/// page's number on purpose, so that is put back.
pub fn confirmed(markdown: &str, phrases: &[Phrase], others: &[String]) -> Option<String> {
    let mut rows = phrases.chunk_by(Phrase::is_level_with);
    let line = |row: Option<&[Phrase]>| {
        let line = Vec::from_iter(row.into_iter().flatten().map(|it| it.text.as_str())).join(" ");
        let is_number = |word: &str| {
            !word.contains(char::is_alphabetic) || ["page", "of"].contains(&&*word.to_lowercase())
        };
        if line.split(' ').all(is_number) { line } else { String::new() }
    };
    let (top, bottom) = (line(rows.next()), line(rows.next_back()));
    let texts = phrases.iter().map(|it| &it.text).chain(others);
    let wanted: Vec<_> = texts.map(|text| essence(text)).collect();
    let whole = [("", ""), ("", &*bottom), (&*top, "")]
        .into_iter()
        .map(|(before, after)| format!("{before}\n\n{}\n\n{after}", markdown.trim()))
        .find(|whole| has_all(&essence(whole), &wanted))?;
    has_true_tables(markdown, phrases).then_some(whole)
}

/// Letters, digits, signs and the marks of raised and lowered text, without the Markdown around them.
fn essence(text: &str) -> String {
    let mut text = text.replace("<sup>", "^").replace("<sub>", "↓");
    for tag in ["</sup>", "</sub>", "<u>", "</u>", "<s>", "</s>", "<br>"] {
        text = text.replace(tag, "");
    }
    text.retain(|c| c.is_alphanumeric() || "^↓−+=%≤≥±×$€£".contains(c));
    text
}

fn has_all(found: &str, wanted: &[String]) -> bool {
    // A short phrase that was dropped may also be a part of another, so characters are counted too.
    let mut spare = BTreeMap::<char, i32>::new();
    found.chars().for_each(|c| *spare.entry(c).or_default() += 1);
    wanted.iter().flat_map(|it| it.chars()).for_each(|c| *spare.entry(c).or_default() -= 1);
    spare.values().all(|count| *count >= 0) && wanted.iter().all(|it| found.contains(it))
}

/// The phrases that no table has claimed yet, each with its essence.
type Unclaimed<'a> = Vec<(&'a Phrase, String)>;

fn has_true_tables(markdown: &str, phrases: &[Phrase]) -> bool {
    let mut unclaimed: Unclaimed = phrases.iter().map(|it| (it, essence(&it.text))).collect();
    unclaimed.retain(|(_, essence)| !essence.is_empty());
    let lines: Vec<_> = markdown.lines().collect();
    let mut tables = lines.split(|line| !line.starts_with('|')).filter(|lines| lines.len() > 1);
    if !tables.all(|lines| claim_table(lines, &mut unclaimed).is_some_and(|it| is_grid(&it))) {
        return false;
    }
    // A table that the converter missed has been run together as prose.
    let is_unclaimed = |phrase: &Phrase| unclaimed.iter().any(|(it, _)| std::ptr::eq(*it, phrase));
    let is_tabular = |row: &Vec<&Phrase>| {
        let is_apart = |a: &Phrase, b: &Phrase| b.left - a.right > COLUMN_GAP * a.size;
        row.windows(2)
            .any(|it| is_apart(it[0], it[1]) && is_unclaimed(it[0]) && is_unclaimed(it[1]))
    };
    plain::blocks(phrases).iter().all(|rows| {
        let tabular: Vec<_> = rows.iter().map(is_tabular).collect();
        !tabular.windows(2).any(|pair| pair == [true, true])
    })
}

/// The phrases of one cell, from the top.
type Cell<'a> = Vec<&'a Phrase>;

/// Finds each cell's text on the page: below the row before it, and right of the cell before it.
fn claim_table<'a>(lines: &[&str], unclaimed: &mut Unclaimed<'a>) -> Option<Vec<Vec<Cell<'a>>>> {
    let (mut table, mut ceiling) = (Vec::<Vec<Cell>>::new(), f32::MAX);
    for line in lines.iter().filter(|line| !line.starts_with("|---")) {
        let (mut row, mut wall) = (Vec::new(), f32::MIN);
        for text in line.replace(r"\|", "").split('|').skip(1).map(essence) {
            let (mut cell, mut rest) = (Cell::new(), text.as_str());
            while !rest.is_empty() {
                let at = unclaimed.iter().position(|(it, essence)| {
                    it.baseline < ceiling && it.left > wall && rest.starts_with(essence)
                })?;
                let (phrase, essence) = unclaimed.remove(at);
                rest = &rest[essence.len()..];
                cell.push(phrase);
            }
            wall = cell.iter().map(|it| it.right).fold(wall, f32::max);
            row.push(cell);
        }
        // The last bar ends the line, and starts no cell.
        row.pop();
        ceiling =
            row.iter().flatten().map(|it| it.baseline - it.size / 2.0).fold(ceiling, f32::min);
        table.push(row);
    }
    let all = || table.iter().flatten().flatten();
    let top = all().map(|it| it.baseline + it.size / 2.0).fold(f32::MIN, f32::max);
    let (left, right) = extent(all());
    let is_inside =
        |it: &Phrase| (ceiling..top).contains(&it.baseline) && it.left < right && it.right > left;
    (!unclaimed.iter().any(|(it, _)| is_inside(it))).then_some(table)
}

fn extent<'a>(phrases: impl IntoIterator<Item = &'a &'a Phrase>) -> (f32, f32) {
    let wider = |(left, right): (f32, f32), it: &&Phrase| (left.min(it.left), right.max(it.right));
    phrases.into_iter().fold((f32::MAX, f32::MIN), wider)
}

/// Merged cells show as a heading that is missing, or as text between two rows or two columns.
fn is_grid(table: &[Vec<Cell>]) -> bool {
    let Some((headings, body)) = table.split_first() else { return true };
    let column = |at: usize| table.iter().filter_map(move |row| row.get(at)).flatten();
    let columns: Vec<_> = (0..headings.len()).map(|at| extent(column(at))).collect();
    let is_one_row = |row: &Vec<Cell>| {
        let Some(tallest) = row.iter().max_by_key(|cell| cell.len()) else { return true };
        let (Some(first), Some(last)) = (tallest.first(), tallest.last()) else { return true };
        row.iter().flatten().all(|it| {
            (last.baseline..first.baseline).contains(&it.baseline)
                || it.is_level_with(first)
                || it.is_level_with(last)
        })
    };
    let is_one_cell = |cell: &Cell| {
        let is_apart = |a: &Phrase, b: &Phrase| b.left - a.right > COLUMN_GAP * a.size;
        !cell.windows(2).any(|it| it[0].is_level_with(it[1]) && is_apart(it[0], it[1]))
    };
    // Two rows beside a merged cell look like one whose cells all wrap.
    let may_be_two_rows = |row: &Vec<Cell>| row.iter().filter(|cell| cell.len() > 1).count() > 1;
    headings.iter().skip(1).all(|cell| !cell.is_empty())
        && columns.windows(2).all(|pair| pair[0].1 < pair[1].0)
        && table.iter().all(|row| is_one_row(row) && row.iter().all(is_one_cell))
        && !body.iter().any(may_be_two_rows)
}
