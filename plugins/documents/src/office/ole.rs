//! The container of the old binary formats, and the numbers in its streams.

use std::io::{Cursor, Read, Write};

pub struct Ole<'a>(cfb::CompoundFile<Cursor<&'a mut Vec<u8>>>);

impl<'a> Ole<'a> {
    pub fn open(bytes: &'a mut Vec<u8>) -> Option<Self> {
        cfb::CompoundFile::open(Cursor::new(bytes)).ok().map(Self)
    }

    pub fn read(&mut self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.open_stream(name).ok()?.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// `bytes` must be no shorter than what the stream holds.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Option<()> {
        let mut stream = self.0.open_stream(name).ok()?;
        stream.write_all(bytes).and_then(|()| stream.flush()).ok()
    }
}

pub fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

pub fn long(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

pub fn set_long(bytes: &mut [u8], at: usize, number: usize) -> Option<()> {
    *bytes.get_mut(at..)?.first_chunk_mut()? = (number as u32).to_le_bytes();
    Some(())
}

pub fn slice(bytes: &[u8], at: usize, length: usize) -> Option<&[u8]> {
    bytes.get(at..)?.get(..length)
}

/// UTF-16, or its low bytes alone.
pub fn units(bytes: &[u8], is_wide: bool) -> Vec<u16> {
    match is_wide {
        true => bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect(),
        false => bytes.iter().map(|byte| u16::from(*byte)).collect(),
    }
}

pub fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn line(units: &[u16]) -> String {
    let text = String::from_utf16_lossy(units).replace(char::is_control, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
