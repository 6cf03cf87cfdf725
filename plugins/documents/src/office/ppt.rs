//! PowerPoint 97-2003 files, as [MS-PPT] describes them. Each slide is written again at the end of
//! the stream, and the directory is pointed there.

use std::collections::BTreeMap;

use super::marks::{Mark, Notes};
use super::ole::{self, Ole, long, set_long, slice, word};
use crate::markdown::comment;

const STREAM: &str = "PowerPoint Document";

const DOCUMENT: usize = 0x03e8;
const SLIDE: usize = 0x03ee;
const SPEAKER_NOTES: usize = 0x03f0;
const SHOW_SETTINGS: usize = 0x03f9;
const TEXT_START: usize = 0x0f9f;
const WIDE_TEXT: usize = 0x0fa0;
const TEXT_STYLES: usize = 0x0fa1;
const NARROW_TEXT: usize = 0x0fa8;
const STRING: usize = 0x0fba;
const EMBEDDED: usize = 0x0fcc;
const MARGINS: usize = 0x0fd9;
const EXTENSION: usize = 0x138b;
const DIRECTORY: usize = 0x1772;
const COMMENT: usize = 0x2ee0;

const DEEPEST: usize = 64;

// The fields of a style in their order: the bits that say it is there, and its size.
const PARAGRAPH_FIELDS: [(usize, usize); 12] = [
    (0xf, 2),
    (0x80, 2),
    (0x10, 2),
    (0x40, 2),
    (0x20, 4),
    (0x800, 2),
    (0x1000, 2),
    (0x2000, 2),
    (0x4000, 2),
    (0x100, 2),
    (0x400, 2),
    (0x8000, 2),
];
const TABS: usize = 0x10_0000;
const FIELDS_AFTER_TABS: [(usize, usize); 3] = [(0x1_0000, 2), (0xe_0000, 2), (0x20_0000, 2)];
const FONT_FIELDS: [(usize, usize); 7] = [
    (0xffff, 2),
    (0x1_0000, 2),
    (0x20_0000, 2),
    (0x40_0000, 2),
    (0x80_0000, 2),
    (0x2_0000, 2),
    (0x4_0000, 4),
];
const POSITION: usize = 0x8_0000;
const STRUCK: usize = 0x100;

#[derive(Clone, Copy)]
struct Record<'a> {
    /// Its version, and above that its instance.
    tag: usize,
    kind: usize,
    body: &'a [u8],
}

pub fn prepare(ole: &mut Ole, notes: &mut Notes) -> Option<()> {
    let old = ole.read(STREAM)?;
    // Where the latest directory that names each object says where it is.
    let (mut pointers, mut start) = (BTreeMap::new(), 0);
    for Record { kind, body, .. } in records(&old) {
        let mut at = 0;
        while let Some(head) = long(body, at).filter(|_| kind == DIRECTORY) {
            let (first, count) = (head & 0xf_ffff, head >> 20);
            pointers.extend((0..count).map(|it| (first + it, start + 8 + at + 4 + 4 * it)));
            at += 4 + 4 * count;
        }
        start += 8 + body.len();
    }
    pointers.first_key_value()?;
    let mut new = old.clone();
    for pointer in pointers.into_values() {
        let record = records(old.get(long(&old, pointer)?..)?).next()?;
        if matches!(record.kind, DOCUMENT | SLIDE | SPEAKER_NOTES) {
            let mut remarks = Vec::new();
            let mut body = rewritten(record.body, DEEPEST, &mut remarks, notes)?;
            for remark in remarks {
                write(&mut body, 0, TEXT_START, &[4, 0, 0, 0]);
                write(&mut body, 0, WIDE_TEXT, &ole::wide(&notes.place(remark)));
            }
            let start = new.len();
            set_long(&mut new, pointer, start)?;
            write(&mut new, record.tag, record.kind, &body);
        }
    }
    ole.write(STREAM, &new)
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let body = slice(bytes, 8, long(bytes, 4)?)?;
        let record = Record { tag: word(bytes, 0)?, kind: word(bytes, 2)?, body };
        bytes = &bytes[8 + body.len()..];
        Some(record)
    })
}

fn write(bytes: &mut Vec<u8>, tag: usize, kind: usize, body: &[u8]) {
    bytes.extend([tag | kind << 16, body.len()].map(|it| (it as u32).to_le_bytes()).concat());
    bytes.extend(body);
}

fn rewritten(
    old: &[u8],
    depth: usize,
    remarks: &mut Vec<String>,
    notes: &mut Notes,
) -> Option<Vec<u8>> {
    let (mut new, mut children) = (Vec::new(), records(old).peekable());
    while let Some(Record { tag, kind, body }) = children.next() {
        let string = |instance: usize| {
            let found = records(body).find(|it| it.kind == STRING && it.tag >> 4 == instance);
            found.map(|it| ole::line(&ole::units(it.body, true)))
        };
        match kind {
            COMMENT => remarks.push(comment("", string(0), &string(1).unwrap_or_default())),
            MARGINS => {
                notes.margin("header", &string(1).unwrap_or_default());
                notes.margin("footer", &string(2).unwrap_or_default());
            }
            SHOW_SETTINGS if word(body, 10)? & 4 != 0 => {
                remarks.push("[The slide above is hidden.]".into());
            }
            EMBEDDED => notes.open_with(super::OBJECTS_LEFT_OUT.into()),
            _ => {}
        }
        let is_text = matches!(kind, WIDE_TEXT | NARROW_TEXT);
        if let Some(styles) = children.next_if(|it| is_text && it.kind == TEXT_STYLES) {
            let (text, styles) = marked(&ole::units(body, kind == WIDE_TEXT), styles.body)?;
            write(&mut new, tag, WIDE_TEXT, &ole::wide(&text));
            write(&mut new, 0, TEXT_STYLES, &styles);
        } else if tag & 15 == 15 || kind == EXTENSION {
            write(&mut new, tag, kind, &rewritten(body, depth.checked_sub(1)?, remarks, notes)?);
        } else {
            write(&mut new, tag, kind, body);
        }
    }
    Some(new)
}

/// The text with its marks, and its styles with their lengths grown to match.
fn marked(units: &[u16], old: &[u8]) -> Option<(String, Vec<u8>)> {
    let size = |mask: usize, fields: &[(usize, usize)]| -> usize {
        fields.iter().filter(|(bits, _)| mask & bits != 0).map(|(_, size)| size).sum()
    };
    // Where each paragraph style's length is stored, by its first character.
    let (mut paragraphs, mut at, mut start) = (BTreeMap::new(), 0, 0usize);
    while start <= units.len() {
        paragraphs.insert(start, at);
        start = start.checked_add(long(old, at)?)?;
        let mask = long(old, at + 6)?;
        at += 10 + size(mask, &PARAGRAPH_FIELDS);
        at += if mask & TABS == 0 { 0 } else { 2 + 4 * word(old, at)? };
        at += size(mask, &FIELDS_AFTER_TABS);
    }
    let (mut text, mut new, mut start) = (String::new(), old.to_vec(), 0);
    while start < units.len() {
        let (run, mask) = (at, long(old, at + 4)?);
        let end = start.saturating_add(long(old, run)?).min(units.len());
        let is_struck = mask & STRUCK != 0 && word(old, at + 8)? & STRUCK != 0;
        let mut marks = Vec::from_iter(is_struck.then_some(Mark::Struck));
        at += 8 + size(mask, &FONT_FIELDS);
        if mask & POSITION != 0 {
            marks.extend(Mark::shifted((word(old, at)? as i16).into()));
            at += 2;
        }
        for line in units[start..end].split_inclusive(|unit| matches!(unit, 0xb | 0xd)) {
            let marked = Mark::apply(&marks, &String::from_utf16_lossy(line));
            let added = marked.encode_utf16().count() - line.len();
            for length in [run, *paragraphs.range(..=start).next_back()?.1] {
                let grown = long(&new, length)?.saturating_add(added);
                set_long(&mut new, length, grown)?;
            }
            text += &marked;
            start += line.len();
        }
    }
    Some((text, new))
}
