//! Word 97-2003 files, as [MS-DOC] describes them. Their text is a list of pieces, so a mark is
//! added as one more piece.

use std::collections::BTreeMap;
use std::ops::Range;

use encoding_rs::WINDOWS_1252;

use super::marks::{Mark, Notes};
use super::ole::{self, Ole, long, set_long, slice, word};
use crate::markdown::comment;

// Places in the file's header. A table has its start there, and then its length.
const STORY_LENGTHS: usize = 0x4c;
const STYLES: usize = 0xa2;
const COMMENT_PLACES: usize = 0xba;
const COMMENT_TEXTS: usize = 0xc2;
const MARGIN_TEXTS: usize = 0xf2;
const RUN_PAGES: usize = 0xfa;
const PIECES: usize = 0x1a2;
const AUTHORS: usize = 0x1ba;
/// The table of a kind of note's places, that of their texts, and their story.
const NOTES: [(usize, usize, usize); 2] = [(0xaa, 0xb2, 1), (0x20a, 0x212, 5)];

// The stories, which follow each other in the text.
const MARGINS: usize = 2;
const COMMENTS: usize = 4;
const TEXT_BOXES: usize = 6;
const STORIES: usize = 8;

const WORD_97: usize = 0xc1;
const IS_NARROW: usize = 1 << 30;

struct File {
    main: Vec<u8>,
    tables: Vec<u8>,
}

struct Piece {
    characters: Range<usize>,
    /// Where its text is, and how that is encoded.
    source: usize,
    properties: usize,
}

/// What to put before the character at each position.
type Insertions = BTreeMap<usize, String>;

pub fn prepare(ole: &mut Ole, notes: &mut Notes) -> Option<()> {
    let main = ole.read("WordDocument").filter(|it| word(it, 2) >= Some(WORD_97))?;
    let flags = word(&main, 0xa).filter(|flags| flags & 0x100 == 0)?;
    let tables_name = if flags & 0x200 == 0 { "0Table" } else { "1Table" };
    let mut file = File { main, tables: ole.read(tables_name)? };
    let mut stories = vec![0usize];
    for story in 0..STORIES {
        stories.push(stories[story].checked_add(long(&file.main, STORY_LENGTHS + 4 * story)?)?);
    }
    let (preamble, pieces) = file.pieces()?;
    let (text, mut insertions) = file.marked_text(&pieces)?;
    let comments = file.read_asides(&text, &insertions, &stories, notes)?;
    for (place, token) in comments {
        insertions.entry(place).or_default().push_str(&token);
    }
    if ole::line(&text).contains("EMBED ") {
        notes.open_with(super::OBJECTS_LEFT_OUT.into());
    }
    file.move_positions(&insertions, &stories)?;
    file.write_pieces(preamble, &pieces, &insertions)?;
    ole.write("WordDocument", &file.main)?;
    ole.write(tables_name, &file.tables)
}

impl File {
    fn table(&self, entry: usize) -> Option<&[u8]> {
        let length = long(&self.main, entry + 4)?;
        if length == 0 { Some(&[]) } else { slice(&self.tables, long(&self.main, entry)?, length) }
    }

    /// The positions in a table, and the `size` bytes that it has for each but the last.
    fn positions(&self, entry: usize, size: usize) -> Option<(Vec<usize>, &[u8])> {
        Some(positions(self.table(entry)?, size))
    }

    /// What precedes the pieces in their table, and the pieces.
    fn pieces(&self) -> Option<(Vec<u8>, Vec<Piece>)> {
        let (table, mut at) = (self.table(PIECES)?, 0);
        while *table.get(at)? == 1 {
            at += 3 + word(table, at + 1)?;
        }
        let (bounds, data) = positions(slice(table, at + 5, long(table, at + 1)?)?, 8);
        let pieces = bounds.windows(2).zip(data.chunks(8)).map(|(bounds, data)| {
            let (source, properties) = (long(data, 2)?, word(data, 6)?);
            Some(Piece { characters: bounds[0]..bounds[1], source, properties })
        });
        Some((table[..at].to_vec(), pieces.collect::<Option<_>>()?))
    }

    /// The properties of each character style, by its number.
    fn styles(&self) -> Option<Vec<&[u8]>> {
        let table = self.table(STYLES)?;
        let (mut at, name_at, mut styles) = (2 + word(table, 0)?, word(table, 4)?, Vec::new());
        for _ in 0..word(table, 2)? {
            let style = slice(table, at + 2, word(table, at)?)?;
            at += 2 + style.len();
            let properties = || {
                let start = name_at + 4 + 2 * word(style, name_at)?;
                slice(style, start + 2, word(style, start)?).filter(|_| style[2] & 15 == 2)
            };
            styles.push(properties().unwrap_or_default());
        }
        Some(styles)
    }

    /// The marks of each run, by the byte that it starts at.
    fn runs(&self) -> Option<BTreeMap<usize, Vec<Mark>>> {
        let (styles, mut runs) = (self.styles()?, BTreeMap::new());
        for number in self.positions(RUN_PAGES, 4)?.1.chunks(4) {
            let page = slice(&self.main, (long(number, 0)? & 0x3f_ffff) * 512, 512)?;
            let count = usize::from(page[511]);
            for run in 0..count {
                let at = 2 * usize::from(*page.get(4 * (count + 1) + run)?);
                let own = if at == 0 { &[] } else { slice(page, at + 1, page[at].into())? };
                runs.insert(long(page, 4 * run)?, marks(own, &styles));
            }
        }
        Some(runs)
    }

    fn marked_text(&self, pieces: &[Piece]) -> Option<(Vec<u16>, Insertions)> {
        let (runs, mut text, mut insertions) = (self.runs()?, Vec::new(), Insertions::new());
        let (mut open, mut is_instruction): (&[Mark], _) = (&[], false);
        for piece in pieces {
            let is_wide = piece.source & IS_NARROW == 0;
            let (start, width) =
                if is_wide { (piece.source, 2) } else { ((piece.source ^ IS_NARROW) / 2, 1) };
            let bytes = slice(&self.main, start, piece.characters.len().checked_mul(width)?)?;
            if piece.characters.start != text.len() || text.len() > self.main.len() {
                return None;
            }
            let units = match is_wide {
                true => ole::units(bytes, true),
                false => WINDOWS_1252.decode_without_bom_handling(bytes).0.encode_utf16().collect(),
            };
            for (index, unit) in units.into_iter().enumerate() {
                is_instruction = unit == 0x13 || is_instruction && !matches!(unit, 0x14 | 0x15);
                let run = runs.range(..=start + index * width).next_back();
                let run = run.filter(|_| unit >= 0x20 && !is_instruction);
                let marks = run.map_or(&[][..], |(_, marks)| marks);
                if marks != open {
                    insertions.insert(text.len(), Mark::around(open).1 + &Mark::around(marks).0);
                    open = marks;
                }
                text.push(unit);
            }
        }
        Some((text, insertions))
    }

    /// Notes the stories that the converter leaves out, and returns each comment's place and token.
    fn read_asides(
        &self,
        text: &[u16],
        insertions: &Insertions,
        stories: &[usize],
        notes: &mut Notes,
    ) -> Option<Vec<(usize, String)>> {
        let line = |story: usize, bounds: &[usize]| {
            let (mut units, mut is_instruction) = (Vec::new(), false);
            let start = stories[story].saturating_add(bounds[0]);
            let own = text.iter().enumerate().skip(start).take(bounds[1].saturating_sub(bounds[0]));
            for (at, &unit) in own {
                units.extend(insertions.get(&at).into_iter().flat_map(|it| it.encode_utf16()));
                is_instruction = unit == 0x13 || is_instruction && !matches!(unit, 0x14 | 0x15);
                units.extend((!is_instruction).then_some(unit));
            }
            ole::line(&units)
        };
        // Six separators come first, and then six headers and footers for each section.
        for (index, bounds) in self.positions(MARGIN_TEXTS, 0)?.0.windows(2).enumerate().skip(6) {
            let kind = if matches!(index % 6, 0 | 1 | 4) { "header" } else { "footer" };
            if bounds[1] <= stories[MARGINS + 1] - stories[MARGINS] {
                notes.margin(kind, &line(MARGINS, bounds));
            }
        }
        let boxes = line(TEXT_BOXES, &[0, stories[STORIES] - stories[TEXT_BOXES]]);
        if !boxes.is_empty() {
            notes.place(format!("[In text boxes: {boxes}]"));
        }
        let (mut names, mut authors) = (self.table(AUTHORS)?, Vec::new());
        while let Some(name) = word(names, 0).and_then(|length| slice(names, 2, 2 * length)) {
            authors.push(ole::line(&ole::units(name, true)));
            names = &names[2 + name.len()..];
        }
        let (places, about) = self.positions(COMMENT_PLACES, 30)?;
        let texts = self.positions(COMMENT_TEXTS, 0)?.0;
        let comments = places.into_iter().zip(about.chunks(30)).zip(texts.windows(2));
        let tokens = comments.map(|((place, about), bounds)| {
            let author = word(about, 20).and_then(|index| authors.get(index).cloned());
            (place, notes.place(format!(" {}", comment("", author, &line(COMMENTS, bounds)))))
        });
        Some(tokens.collect())
    }

    /// Makes room for the insertions in the positions that the converter reads.
    fn move_positions(&mut self, insertions: &Insertions, stories: &[usize]) -> Option<()> {
        let mut added = BTreeMap::from([(0, 0)]);
        insertions.iter().fold(0, |sum, (at, text)| {
            *added.entry(at + 1).or_insert(sum + text.encode_utf16().count())
        });
        let before = |at: usize| added.range(..=at).next_back().map_or(0, |(_, sum)| *sum);
        for (story, bounds) in stories.windows(2).enumerate() {
            let length = bounds[1] - bounds[0] + before(bounds[1]) - before(bounds[0]);
            set_long(&mut self.main, STORY_LENGTHS + 4 * story, length)?;
        }
        for (places, texts, story) in NOTES {
            // A note's sign comes after what is put at its place, and its text starts with that.
            for (entry, size, base, reach) in [(places, 2, 0, 1), (texts, 0, stories[story], 0)] {
                let (start, (old, _)) = (long(&self.main, entry)?, self.positions(entry, size)?);
                for (index, at) in old.into_iter().enumerate() {
                    let shift = before(at.saturating_add(base + reach)) - before(base);
                    set_long(&mut self.tables, start + 4 * index, at.saturating_add(shift))?;
                }
            }
        }
        Some(())
    }

    fn write_pieces(
        &mut self,
        mut table: Vec<u8>,
        pieces: &[Piece],
        insertions: &Insertions,
    ) -> Option<()> {
        let (mut bounds, mut data, mut end) = (vec![0; 4], Vec::new(), 0);
        let mut add = |length: usize, source: usize, properties: usize| {
            end += length as u32;
            bounds.extend(end.to_le_bytes());
            data.extend([0, 0].into_iter().chain((source as u32).to_le_bytes()));
            data.extend((properties as u16).to_le_bytes());
        };
        for piece in pieces.iter().filter(|it| !it.characters.is_empty()) {
            // A narrow piece's source is doubled, so a character counts 2 in either kind.
            let source = |at: usize| piece.source + 2 * (at - piece.characters.start);
            let mut start = piece.characters.start;
            for (&at, text) in insertions.range(piece.characters.clone()) {
                add(at - start, source(start), piece.properties);
                add(text.encode_utf16().count(), self.main.len(), 0);
                self.main.extend(ole::wide(text));
                start = at;
            }
            add(piece.characters.end - start, source(start), piece.properties);
        }
        table.push(2);
        table.extend(((bounds.len() + data.len()) as u32).to_le_bytes());
        table.extend(bounds.into_iter().chain(data));
        set_long(&mut self.main, PIECES, self.tables.len())?;
        set_long(&mut self.main, PIECES + 4, table.len())?;
        self.tables.extend(table);
        Some(())
    }
}

fn positions(table: &[u8], size: usize) -> (Vec<usize>, &[u8]) {
    let Some(rest) = table.len().checked_sub(4) else { return (Vec::new(), &[]) };
    let (positions, data) = table.split_at(4 + 4 * (rest / (4 + size)));
    (positions.chunks(4).filter_map(|it| long(it, 0)).collect(), data)
}

/// Each property's code and value.
fn properties(mut list: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let code = word(list, 0)?;
        let length = [1, 1, 2, 4, 2, 2, 1 + usize::from(*list.get(2)?), 3][code >> 13];
        let value = slice(list, 2, length)?;
        list = &list[2 + length..];
        Some((code, value))
    })
}

fn marks(own: &[u8], styles: &[&[u8]]) -> Vec<Mark> {
    let style = properties(own).find(|(code, _)| *code == 0x4a30);
    let style = style.and_then(|(_, number)| styles.get(word(number, 0)?).copied());
    let (mut change, mut hidden, mut position) = (None, None, None);
    for (code, value) in properties(style.unwrap_or_default()).chain(properties(own)) {
        match (code, value) {
            (0x0800, [1 | 0x81]) => change = Some(Mark::Deleted),
            (0x0801, [1 | 0x81]) => change = change.or(Some(Mark::Inserted)),
            (0x083c, [switch]) => hidden = (switch & 1 == 1).then_some(Mark::Hidden),
            (0x2a48, [kind]) => position = Mark::numbered(usize::from(*kind)),
            (0x4845, &[low, high]) => {
                position = position.or(Mark::moved(i16::from_le_bytes([low, high]).into()));
            }
            _ => {}
        }
    }
    [change, hidden, position].into_iter().flatten().collect()
}
