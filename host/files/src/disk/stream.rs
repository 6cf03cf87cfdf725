//! `Read` and `Write` over things that are read and written at offsets.

use std::io::{self, Read, Write};

use super::DiskFile;

/// Reads on from wherever it stopped.
pub(crate) struct OffsetReader<F> {
    read_at: F,
    offset: u64,
}

impl<F: FnMut(&mut [u8], u64) -> io::Result<usize>> OffsetReader<F> {
    pub fn new(read_at: F) -> Self {
        Self { read_at, offset: 0 }
    }
}

impl<F: FnMut(&mut [u8], u64) -> io::Result<usize>> Read for OffsetReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.read_at)(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

pub(crate) struct OffsetWriter<'a> {
    pub(super) file: &'a dyn DiskFile,
    pub(super) offset: u64,
}

impl Write for OffsetWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_at(bytes, self.offset)?;
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
