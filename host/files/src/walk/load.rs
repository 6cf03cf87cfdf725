//! Reading one file of a walk.

use std::io::{self, Read};
use std::sync::Arc;

use super::WalkedFile;
use super::sieve::{Sieve, Sifted};
use super::snapshot::EntrySource;
use crate::disk::{Disk, Stamp};

/// Larger files are for the guest to open, so that reading ahead stays small.
const LARGEST_FILE: u64 = 16 << 20;

pub(super) struct ReadFile {
    pub item: WalkedFile,
    pub contents: Option<Vec<u8>>,
    /// Of a file on disk that was read.
    pub stamp: Option<Stamp>,
    /// The sieve has ruled it out.
    pub is_lacking: bool,
}

/// What a walk wants of each file. Each thread has its own.
#[derive(Clone)]
pub(super) struct FileLoader {
    contents_up_to: Option<u64>,
    sieve: Option<Arc<Sieve>>,
    piece: Vec<u8>,
}

impl FileLoader {
    pub fn new(contents_up_to: Option<u64>, holding: &[String]) -> Self {
        let contents_up_to = contents_up_to.map(|most| most.min(LARGEST_FILE));
        Self { contents_up_to, sieve: Sieve::new(holding).map(Arc::new), piece: Vec::new() }
    }

    pub fn up_to(most: u64) -> Self {
        Self::new(Some(most), &[])
    }

    pub fn opens_files(&self) -> bool {
        self.contents_up_to.is_some() || self.sifts()
    }

    pub fn sifts(&self) -> bool {
        self.sieve.is_some()
    }

    pub fn load(&mut self, disk: &mut dyn Disk, item: WalkedFile) -> io::Result<ReadFile> {
        let mut read = ReadFile { item, contents: None, stamp: None, is_lacking: false };
        if !self.opens_files() {
            return Ok(read);
        }
        if let EntrySource::Staged(draft) = &read.item.source {
            if self.contents_up_to.is_some() && draft.len() <= self.contents_up_to {
                draft.reader().read_to_end(read.contents.insert(Vec::new()))?;
            }
            return Ok(read);
        }
        let (file, meta) = disk.open(read.item.source.on_disk(&read.item.path))?;
        let size = meta.stamp.size;
        let sifted = match &self.sieve {
            Some(sieve) if size <= LARGEST_FILE => {
                sieve.sift(&*file, size as usize, &mut self.piece)?
            }
            _ => Sifted::MayHold(None),
        };
        match sifted {
            Sifted::Lacking => read.is_lacking = true,
            Sifted::MayHold(_) if Some(size) > self.contents_up_to => return Ok(read),
            Sifted::MayHold(Some(whole)) => read.contents = Some(whole.to_vec()),
            Sifted::MayHold(None) => read.contents = Some(file.read_vec(size as usize, 0)?),
        }
        read.stamp = Some(meta.stamp);
        Ok(read)
    }
}
