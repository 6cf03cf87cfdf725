//! Streams a file as UTF-8, in constant memory.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, UTF_8};

use super::{BLOCK, cr_to_lf, encoding, has_cr_lines};

/// The text of a whole file, if that needs no conversion. Stray bytes stay as they are.
pub fn as_plain(bytes: &[u8]) -> io::Result<Option<&[u8]>> {
    let (marked, bom) = encoding::from_start(bytes)?;
    let found = marked.or_else(|| bytes.chunks(BLOCK).find_map(encoding::from_block));
    let text = &bytes[bom..];
    Ok((found.is_none_or(|found| found == UTF_8) && !has_cr_lines(text)).then_some(text))
}

/// A file's text, without its BOM, and with LF if its lines end in a bare CR.
pub struct Reader<R> {
    source: R,
    at_end: bool,
    conversion: Conversion,
    cr_lines: bool,
    block: Vec<u8>,
    consumed: usize,
}

enum Conversion {
    /// Only ASCII so far, which reads the same in every encoding that is left.
    Undecided,
    None,
    From(Decoder),
}

impl Conversion {
    fn new(found: Option<&'static encoding_rs::Encoding>) -> Self {
        match found {
            None => Self::Undecided,
            Some(found) if found == UTF_8 => Self::None,
            Some(found) => Self::From(found.new_decoder_without_bom_handling()),
        }
    }
}

impl<R: Read> Reader<R> {
    /// Reads the first block. Fails if the file is binary.
    pub fn new(source: R) -> io::Result<Self> {
        let mut reader = Self {
            source,
            at_end: false,
            conversion: Conversion::Undecided,
            cr_lines: false,
            block: Vec::new(),
            consumed: 0,
        };
        reader.read_block()?;
        let (marked, bom) = encoding::from_start(&reader.block)?;
        reader.conversion = Conversion::new(marked);
        reader.block.drain(..bom);
        reader.decode_block();
        reader.cr_lines = has_cr_lines(&reader.block);
        reader.mend_line_endings();
        Ok(reader)
    }

    fn read_block(&mut self) -> io::Result<()> {
        self.consumed = 0;
        self.block.clear();
        self.block.reserve(BLOCK);
        self.at_end = (&mut self.source).take(BLOCK as u64).read_to_end(&mut self.block)? < BLOCK;
        Ok(())
    }

    fn decode_block(&mut self) {
        if let Conversion::Undecided = self.conversion {
            self.conversion = Conversion::new(encoding::from_block(&self.block));
        }
        if let Conversion::From(decoder) = &mut self.conversion {
            let raw = std::mem::take(&mut self.block);
            encoding::decode(decoder, &raw, self.at_end, |piece| self.block.extend(piece));
        }
    }

    fn mend_line_endings(&mut self) {
        if self.cr_lines {
            cr_to_lf(&mut self.block);
        }
    }
}

impl<R: Read> BufRead for Reader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.block.len() && !self.at_end {
            self.read_block()?;
            self.decode_block();
            self.mend_line_endings();
        }
        Ok(&self.block[self.consumed..])
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(buffer)?;
        self.consume(amount);
        Ok(amount)
    }
}
