//! A whole file in memory, to match against as UTF-8 with LF and to write back as it was stored.
//!
//! Unchanged text is never encoded again: its original bytes are copied. So an edit cannot damage
//! what it does not touch, even where the encoding was guessed wrong or the file is malformed.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8};

use super::{BLOCK, cr_to_lf, encoding, has_cr_lines};
use crate::output::line_feeds;

/// Half of a call's default memory, since a file may have to be held twice.
const MAX_SIZE: u64 = 128 << 20;

/// How a document presents the file's line endings.
#[derive(Clone, Copy, PartialEq)]
pub enum LineEndings {
    /// All as LF. New lines get the ending of the lines that they replace.
    Unified,
    /// As they are stored, for an edit that is about them.
    Verbatim,
}

/// What the line feeds of a document's text stand for.
enum Stored {
    Same,
    Cr,
    /// For each line feed, whether the file has CRLF there.
    SomeCrlf(Vec<bool>),
}

pub struct Document {
    raw: Vec<u8>,
    bom: usize,
    encoding: &'static Encoding,
    endings: Stored,
    /// The text, where it differs from `raw`.
    converted: Option<Vec<u8>>,
}

impl Document {
    pub fn open(path: &Path, endings: LineEndings) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let mut raw = Vec::with_capacity(BLOCK);
        if (&mut file).take(BLOCK as u64).read_to_end(&mut raw)? == BLOCK {
            encoding::from_start(&raw)?;
            if metadata.len() > MAX_SIZE {
                let cause = "it is larger than 128 MiB, the most that can be edited. run_python can \
                             rewrite it line by line";
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
            }
            raw.reserve_exact((metadata.len() as usize).saturating_sub(BLOCK));
            file.read_to_end(&mut raw)?;
        }
        Self::new(raw, endings)
    }

    pub fn new(raw: Vec<u8>, endings: LineEndings) -> io::Result<Self> {
        let (marked, bom) = encoding::from_start(&raw)?;
        let found = marked.or_else(|| raw.chunks(BLOCK).find_map(encoding::from_block));
        let encoding = found.unwrap_or(UTF_8);
        let converted = (encoding != UTF_8).then(|| decode_whole(encoding, &raw[bom..]));
        let mut document = Self { raw, bom, encoding, endings: Stored::Same, converted };
        if endings == LineEndings::Unified {
            document.unify_line_endings();
        }
        Ok(document)
    }

    pub fn text(&self) -> &[u8] {
        self.converted.as_deref().unwrap_or(&self.raw[self.bom..])
    }

    fn unify_line_endings(&mut self) {
        let cr_lines = has_cr_lines(self.text());
        if !cr_lines && memchr::memmem::find(self.text(), b"\r\n").is_none() {
            return;
        }
        let text = self.converted.get_or_insert_with(|| self.raw[self.bom..].to_vec());
        if cr_lines {
            cr_to_lf(text);
            self.endings = Stored::Cr;
        } else {
            self.endings = Stored::SomeCrlf(strip_crlf(text));
        }
    }

    /// Starts to write the document, with changes, to `path`.
    pub fn rewrite(&self, path: &Path) -> io::Result<Rewriter<'_>> {
        Ok(Rewriter {
            document: self,
            file: BufWriter::with_capacity(2 * BLOCK, File::create(path)?),
            copied: 0,
            cursor: Cursor { raw: self.bom, ..Cursor::default() },
            decoder: self.encoding.new_decoder_without_bom_handling(),
        })
    }
}

/// Decodes twice, to allocate once: a growing buffer would need up to three times the room.
fn decode_whole(encoding: &'static Encoding, bytes: &[u8]) -> Vec<u8> {
    let decoder = || encoding.new_decoder_without_bom_handling();
    let mut size = 0;
    encoding::decode(&mut decoder(), bytes, true, |piece| size += piece.len());
    let mut text = Vec::with_capacity(size);
    encoding::decode(&mut decoder(), bytes, true, |piece| text.extend(piece));
    text
}

/// Turns CRLF into LF in place, and returns for each LF whether it was one.
fn strip_crlf(text: &mut Vec<u8>) -> Vec<bool> {
    let mut was_crlf = Vec::with_capacity(line_feeds(text));
    let (mut read, mut written) = (0, 0);
    while let Some(length) = memchr::memchr(b'\n', &text[read..]) {
        let crlf = text[read..read + length].ends_with(b"\r");
        let kept = length - usize::from(crlf);
        text.copy_within(read..read + kept, written);
        text[written + kept] = b'\n';
        (read, written) = (read + length + 1, written + kept + 1);
        was_crlf.push(crlf);
    }
    text.drain(written..read);
    was_crlf
}

/// One place in a document, counted at each step from its text back to its bytes.
#[derive(Clone, Copy, Default)]
struct Cursor {
    text: usize,
    line: usize,
    decoded: usize,
    raw: usize,
}

/// Writes a changed document from front to back, so that no second copy of it is held.
pub struct Rewriter<'a> {
    document: &'a Document,
    file: BufWriter<File>,
    /// How much of the original is dealt with.
    copied: usize,
    cursor: Cursor,
    decoder: Decoder,
}

impl Rewriter<'_> {
    /// Puts `new` in place of a range of the text. Ranges must come in order.
    pub fn replace(&mut self, range: Range<usize>, new: &[u8]) -> io::Result<()> {
        let start = self.advance(range.start)?;
        let end = self.advance(range.end)?;
        self.copy_up_to(start.raw)?;
        self.copied = end.raw;
        let mut lines = new.split(|byte| *byte == b'\n').zip(start.line..).peekable();
        while let Some((text, line)) = lines.next() {
            self.write(text)?;
            if lines.peek().is_some() {
                self.write(if text.ends_with(b"\r") {
                    b"\n"
                } else {
                    self.ending(line.min(end.line))
                })?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.copy_up_to(self.document.raw.len())?;
        self.file.flush()
    }

    fn copy_up_to(&mut self, end: usize) -> io::Result<()> {
        // In pieces, since the host makes a copy of each write.
        let mut pieces = self.document.raw[self.copied..end].chunks(32 * BLOCK);
        pieces.try_for_each(|piece| self.file.write_all(piece))
    }

    fn write(&mut self, text: &[u8]) -> io::Result<()> {
        self.file.write_all(&encoding::encode(self.document.encoding, text)?)
    }

    fn ending(&self, line: usize) -> &'static [u8] {
        match &self.document.endings {
            Stored::Cr => b"\r",
            Stored::SomeCrlf(crlf) if crlf.get(line).or(crlf.last()) == Some(&true) => b"\r\n",
            _ => b"\n",
        }
    }

    fn advance(&mut self, offset: usize) -> io::Result<Cursor> {
        let Self { document, cursor, decoder, .. } = self;
        let passed = &document.text()[cursor.text..offset];
        let mut target = cursor.decoded + passed.len();
        if let Stored::SomeCrlf(crlf) = &document.endings {
            let lines = line_feeds(passed);
            target += crlf[cursor.line..][..lines].iter().filter(|crlf| **crlf).count();
            cursor.line += lines;
        }
        cursor.text = offset;
        if document.encoding == UTF_8 {
            (cursor.decoded, cursor.raw) = (target, document.bom + target);
        }
        while cursor.decoded < target && cursor.raw < document.raw.len() {
            // No byte decodes to more than three, so such steps close in without passing.
            let end = document.raw.len().min(cursor.raw + ((target - cursor.decoded) / 8).max(1));
            let (bytes, is_last) = (&document.raw[cursor.raw..end], end == document.raw.len());
            encoding::decode(decoder, bytes, is_last, |piece| cursor.decoded += piece.len());
            cursor.raw = end;
        }
        if cursor.decoded != target {
            let name = document.encoding.name();
            return Err(io::Error::other(format!(
                "the match borders on bytes that are not {name}"
            )));
        }
        Ok(*cursor)
    }
}
