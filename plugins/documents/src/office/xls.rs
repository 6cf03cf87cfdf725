//! Excel 97-2003 files, as [MS-XLS] describes them.

use std::collections::BTreeMap;

use super::marks::{Mark, Notes};
use super::ole::{self, Ole, long, set_long, slice, word};
use super::sheet::{self, Sheet};

const FORMULA: usize = 0x06;
const END: usize = 0x0a;
const HEADER: usize = 0x14;
const FOOTER: usize = 0x15;
const NOTE: usize = 0x1c;
const PASSWORD: usize = 0x2f;
const FONT: usize = 0x31;
const CONTINUE: usize = 0x3c;
const OBJECT: usize = 0x5d;
const COLUMNS: usize = 0x7d;
const SHEET: usize = 0x85;
const SHORT_NUMBERS: usize = 0xbd;
const STYLE: usize = 0xe0;
const MERGED: usize = 0xe5;
const STRINGS: usize = 0xfc;
const SHARED_LABEL: usize = 0xfd;
const OBJECT_TEXT: usize = 0x1b6;
const NUMBER: usize = 0x203;
const LABEL: usize = 0x204;
const TRUTH: usize = 0x205;
const ROW: usize = 0x208;
const SHORT_NUMBER: usize = 0x27e;
const START: usize = 0x809;

const EXCEL_97: usize = 0x600;

// Kinds of objects.
const CHART: usize = 5;
const CHECKBOX: usize = 0x0b;
const COMMENT: usize = 0x19;

type Record<'a> = (usize, &'a [u8]);

#[derive(Default)]
struct Workbook {
    fonts: Vec<Vec<Mark>>,
    /// Each cell style's font.
    styles: Vec<usize>,
    strings: Vec<Text>,
}

struct Text {
    units: Vec<u16>,
    /// Where each font starts. Before the first, the cell's own holds.
    runs: Vec<(usize, usize)>,
}

pub fn prepare(ole: &mut Ole, notes: &mut Notes) -> Option<()> {
    let old = ole.read("Workbook").filter(|it| word(it, 4) == Some(EXCEL_97))?;
    let (globals, mut workbook) = (records(&old)?, Workbook::default());
    for (index, &(kind, body)) in globals.iter().enumerate() {
        match kind {
            PASSWORD => return None,
            FONT => {
                let struck = (word(body, 2)? & 8 != 0).then_some(Mark::Struck);
                workbook
                    .fonts
                    .push(struck.into_iter().chain(Mark::numbered(word(body, 8)?)).collect());
            }
            STYLE => workbook.styles.push(word(body, 0)?),
            STRINGS => {
                let mut reader = Reader::new(body.get(8..)?, &globals[index + 1..]);
                workbook.strings = std::iter::from_fn(|| reader.text(None)).collect();
            }
            _ => {}
        }
    }
    let is_alone = globals.iter().filter(|(kind, _)| *kind == SHEET).count() == 1;
    let (mut new, mut sheets) = (Vec::new(), Vec::new());
    for &(kind, body) in &globals {
        if kind != SHEET {
            write(&mut new, kind, body)?;
            continue;
        }
        let name = Reader::new(body.get(7..)?, &[]).text(Some(body[6].into()))?;
        let mut sheet = Sheet::new(ole::line(&name.units), body[4] & 3 != 0);
        let cells = records(old.get(long(body, 0)?..)?)?;
        sheets.push((new.len() + 4, prepare_sheet(&cells, &workbook, &mut sheet, notes)?));
        let heading = ole::wide(&sheet.heading(is_alone, notes));
        let length = u8::try_from(heading.len() / 2).ok()?;
        write(&mut new, SHEET, &[&[0, 0, 0, 0, 0, body[5], length, 1], &heading[..]].concat())?;
    }
    for (pointer, cells) in sheets {
        let start = new.len();
        set_long(&mut new, pointer, start)?;
        new.extend(cells);
    }
    ole.write("Workbook", &new)
}

/// The records up to the end of the sheet that `stream` starts with, without the charts in it.
fn records(mut stream: &[u8]) -> Option<Vec<Record<'_>>> {
    let (mut records, mut depth) = (Vec::new(), 0);
    while records.is_empty() || depth > 0 {
        let (kind, body) = (word(stream, 0)?, slice(stream, 4, word(stream, 2)?)?);
        stream = &stream[4 + body.len()..];
        depth += i32::from(kind == START);
        records.extend((depth <= 1).then_some((kind, body)));
        depth -= i32::from(kind == END);
    }
    Some(records)
}

fn write(stream: &mut Vec<u8>, kind: usize, body: &[u8]) -> Option<()> {
    stream.extend([kind as u16, u16::try_from(body.len()).ok()?].map(u16::to_le_bytes).concat());
    stream.extend(body);
    Some(())
}

fn prepare_sheet(
    records: &[Record],
    workbook: &Workbook,
    sheet: &mut Sheet,
    notes: &mut Notes,
) -> Option<Vec<u8>> {
    let (mut new, mut object, mut comments) = (Vec::new(), (0, 0), BTreeMap::new());
    for (index, &(mut kind, old)) in records.iter().enumerate() {
        let (mut body, number) = (old.to_vec(), |at| word(old, at).map(|it| it as i64 + 1));
        let style = |at| workbook.font(*workbook.styles.get(word(old, at)?)?);
        let line = |at: usize, following, length| {
            Some(ole::line(&Reader::new(old.get(at..)?, following).text(length)?.units))
        };
        match kind {
            ROW if *body.get(12)? & 0x20 != 0 => {
                sheet.hidden_rows.push((number(0)?, number(0)?));
                body[12] ^= 0x20;
            }
            COLUMNS if *body.get(8)? & 1 != 0 => {
                sheet.hidden_columns.push((number(0)?, number(2)?));
                body[8] ^= 1;
            }
            SHARED_LABEL => {
                let text = workbook.strings.get(long(old, 6)?)?;
                let is_rich = !text.runs.is_empty();
                if !text.units.is_empty() {
                    sheet.fill((number(0)?, number(2)?), style(4).filter(|_| !is_rich));
                }
                if is_rich {
                    let marked = ole::wide(&workbook.marked(text, style(4)));
                    let length = u16::try_from(marked.len() / 2).ok()?.to_le_bytes();
                    (kind, body) = (LABEL, [&old[..6], &length, &[1], &marked].concat());
                }
            }
            // Its value is the empty string.
            FORMULA if matches!(slice(old, 6, 8)?, [3, .., 0xff, 0xff]) => {}
            FORMULA | NUMBER | SHORT_NUMBER | LABEL | TRUTH => {
                sheet.fill((number(0)?, number(2)?), style(4));
            }
            SHORT_NUMBERS => {
                for step in 0..old.len().saturating_sub(6) / 6 {
                    sheet.fill((number(0)?, number(2)? + step as i64), style(4 + 6 * step));
                }
            }
            MERGED => {
                for at in (2..old.len()).step_by(8) {
                    let corner = |at| number(at).zip(number(at + 4));
                    sheet.merged.extend(corner(at).zip(corner(at + 2)));
                }
            }
            HEADER | FOOTER => {
                let text = sheet::without_codes(&line(0, &[], None).unwrap_or_default());
                notes.margin(if kind == HEADER { "header" } else { "footer" }, &text);
            }
            OBJECT => {
                object = (word(old, 4)?, word(old, 6)?);
                if object.0 == CHART {
                    sheet.drawing(sheet::CHART);
                }
            }
            OBJECT_TEXT => {
                let text =
                    line(old.len(), &records[index + 1..], word(old, 10)).unwrap_or_default();
                match object {
                    (COMMENT, id) => _ = comments.insert(id, text),
                    (CHECKBOX, _) => {}
                    _ => sheet.drawing(&text),
                }
            }
            NOTE => {
                let text = comments.remove(&word(old, 6)?).unwrap_or_default();
                sheet.comment(&sheet::address((number(0)?, number(2)?)), line(8, &[], None), &text);
            }
            _ => {}
        }
        write(&mut new, kind, &body)?;
    }
    Some(new)
}

impl Workbook {
    /// No font has the number 4.
    fn font(&self, number: usize) -> Option<&Vec<Mark>> {
        self.fonts.get(number - usize::from(number > 4))
    }

    fn marked(&self, text: &Text, first: Option<&Vec<Mark>>) -> String {
        let (mut marked, mut start, mut marks) = (String::new(), 0, first);
        for &(end, font) in text.runs.iter().chain(&[(text.units.len(), 0)]) {
            let end = end.clamp(start, text.units.len());
            let run = String::from_utf16_lossy(&text.units[start..end]);
            marked += &Mark::apply(marks.map_or(&[], Vec::as_slice), &run);
            (start, marks) = (end, self.font(font));
        }
        marked
    }
}

/// Reads a record and those that continue it.
struct Reader<'a> {
    rest: &'a [u8],
    following: &'a [Record<'a>],
}

impl<'a> Reader<'a> {
    fn new(rest: &'a [u8], following: &'a [Record<'a>]) -> Self {
        Self { rest, following }
    }

    fn byte(&mut self) -> Option<usize> {
        while self.rest.is_empty() {
            let [(CONTINUE, body), following @ ..] = self.following else { return None };
            (self.rest, self.following) = (body, following);
        }
        self.rest.split_off_first().map(|byte| usize::from(*byte))
    }

    fn word(&mut self) -> Option<usize> {
        Some(self.byte()? | self.byte()? << 8)
    }

    /// A string starts with its length, unless that is known.
    fn text(&mut self, length: Option<usize>) -> Option<Text> {
        let length = length.or_else(|| self.word())?;
        let mut flags = self.byte()?;
        let runs = if flags & 8 == 0 { 0 } else { self.word()? };
        let extra = if flags & 4 == 0 { 0 } else { self.word()? | self.word()? << 16 };
        let mut units = Vec::new();
        for _ in 0..length {
            // Each record says again how wide the characters are.
            if self.rest.is_empty() {
                flags = self.byte()?;
            }
            units.push(if flags & 1 == 0 { self.byte()? } else { self.word()? } as u16);
        }
        let runs = (0..runs).map(|_| self.word().zip(self.word())).collect::<Option<_>>()?;
        (0..extra).try_for_each(|_| self.byte().map(drop))?;
        Some(Text { units, runs })
    }
}
