//! What a sheet's table cannot show.

use super::marks::{Mark, Notes};
use crate::markdown::comment;

/// A row and a column, from 1.
pub type Cell = (i64, i64);

/// The most cells or ranges that one remark names.
const LONGEST_LIST: usize = 200;

pub const CHART: &str = "a chart, which is not shown";

#[derive(Default)]
pub struct Sheet {
    name: String,
    is_hidden: bool,
    /// The corners of the cells that are filled.
    bounds: Option<(Cell, Cell)>,
    pub merged: Vec<(Cell, Cell)>,
    /// The first and last of each range.
    pub hidden_rows: Vec<(i64, i64)>,
    pub hidden_columns: Vec<(i64, i64)>,
    /// The cells that have a mark as a whole.
    pub marked: Vec<(Mark, Cell)>,
    remarks: Vec<String>,
}

impl Sheet {
    pub fn new(name: String, is_hidden: bool) -> Self {
        Self { name, is_hidden, ..Self::default() }
    }

    /// Counts a cell that has a value, with the marks of its font.
    pub fn fill(&mut self, cell: Cell, marks: Option<&Vec<Mark>>) {
        let (first, last) = self.bounds.unwrap_or((cell, cell));
        self.bounds = Some((least(first, cell), (last.0.max(cell.0), last.1.max(cell.1))));
        self.marked.extend(marks.into_iter().flatten().map(|mark| (*mark, cell)));
    }

    /// The converter's table spans the filled cells, and the merged ones that reach among them.
    fn corner(&self) -> Option<Cell> {
        let (first, last) = self.bounds?;
        let reaches =
            |&&(from, to): &&(Cell, Cell)| least(from, last) == from && least(first, to) == first;
        Some(self.merged.iter().filter(reaches).fold(first, |corner, it| least(corner, it.0)))
    }

    pub fn comment(&mut self, cell: &str, author: Option<String>, text: &str) {
        self.remarks.push(comment(&format!("{}!{cell}", self.name), author, text));
    }

    pub fn drawing(&mut self, text: &str) {
        if !text.is_empty() {
            self.remarks.push(format!("[Drawn on {}: {text}]", self.name));
        }
    }

    /// The name to give the sheet, so that the remarks follow its heading. An only sheet has none.
    pub fn heading(self, is_alone: bool, notes: &mut Notes) -> String {
        let mut facts = Vec::from_iter(self.is_hidden.then(|| "It is hidden.".to_owned()));
        facts.extend(
            self.corner()
                .filter(|cell| *cell != (1, 1))
                .map(|cell| format!("Its table starts at cell {}.", address(cell))),
        );
        facts.extend(list("Hidden rows", ranges(&self.hidden_rows, |row| row.to_string())));
        facts.extend(list("Hidden columns", ranges(&self.hidden_columns, letters)));
        for (mark, title) in
            [(Mark::Struck, "Struck out"), (Mark::Raised, "Raised"), (Mark::Lowered, "Lowered")]
        {
            let cells = self.marked.iter().filter(|(own, _)| *own == mark);
            facts.extend(list(title, cells.map(|(_, cell)| address(*cell)).collect()));
        }
        let facts =
            (!facts.is_empty()).then(|| format!("[Sheet {}: {}]", self.name, facts.join(" ")));
        let remarks = Vec::from_iter(facts.into_iter().chain(self.remarks)).join("\n");
        match (remarks.is_empty(), is_alone) {
            (true, _) => {}
            (false, true) => notes.open_with(remarks),
            (false, false) => return self.name + &notes.place(format!("\n\n{remarks}")),
        }
        self.name
    }
}

/// What stands in a cell whose formula was never calculated.
pub fn uncalculated(formula: &str, notes: &mut Notes) -> String {
    notes.open_with("[A formula whose value is not stored is shown as `=…`.]".into());
    notes.place(format!("`={}`", formula.trim_start_matches('=').replace('\n', " ")))
}

/// A header has codes such as `&C` for the centre, `&12` for a size and `&"Arial"` for a font.
pub fn without_codes(header: &str) -> String {
    let (mut text, mut rest) = (String::new(), header);
    while let Some((before, code)) = rest.split_once('&') {
        text += before;
        let mut after = code.chars();
        rest = match after.next() {
            Some('"') => after.as_str().split_once('"').map_or("", |(_, rest)| rest),
            Some('0'..='9') => code.trim_start_matches(|c: char| c.is_ascii_digit()),
            Some('K') => code.get("Krrggbb".len()..).unwrap_or(""),
            letter => {
                text.push(if letter == Some('&') { '&' } else { ' ' });
                after.as_str()
            }
        };
    }
    (text + rest).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn least(one: Cell, other: Cell) -> Cell {
    (one.0.min(other.0), one.1.min(other.1))
}

fn list(title: &str, mut items: Vec<String>) -> Option<String> {
    if let Some(more @ 1..) = items.len().checked_sub(LONGEST_LIST) {
        items.truncate(LONGEST_LIST);
        items.push(format!("and {more} more"));
    }
    (!items.is_empty()).then(|| format!("{title}: {}.", items.join(", ")))
}

fn ranges(ranges: &[(i64, i64)], name: fn(i64) -> String) -> Vec<String> {
    let joined = ranges.chunk_by(|one, next| one.1 + 1 == next.0);
    let named = joined.map(|run| match (run[0].0, run[run.len() - 1].1) {
        (first, last) if first == last => name(first),
        (first, last) => format!("{}-{}", name(first), name(last)),
    });
    named.collect()
}

fn letters(column: i64) -> String {
    match column - 1 {
        ..0 => String::new(),
        index => format!("{}{}", letters(index / 26), char::from(b'A' + (index % 26) as u8)),
    }
}

pub fn address((row, column): Cell) -> String {
    format!("{}{row}", letters(column))
}

pub fn cell_at(address: &str) -> Option<Cell> {
    let (letters, row) = address.split_at(address.find(|c: char| c.is_ascii_digit())?);
    let digits = letters.bytes().take(3).map(|letter| i64::from(letter & 31));
    Some((row.parse().ok()?, digits.fold(0, |column, digit| column * 26 + digit)))
}
