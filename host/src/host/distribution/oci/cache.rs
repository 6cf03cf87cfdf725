//! Pulled components, kept by digest, and what each reference last led to.

use std::fs;
use std::path::PathBuf;

use toolyard_files::create_private_dir;

use super::OciError;
use crate::host::distribution::{hex_of, write_whole};
use crate::support::{Home, digest};

pub(super) struct PulledFiles {
    folder: PathBuf,
}

impl PulledFiles {
    pub fn new(home: &Home) -> Self {
        Self { folder: home.cache.join("oci-v1") }
    }

    /// The component's file, if it is there and undamaged.
    pub fn component(&self, digest: &str) -> Option<PathBuf> {
        let file = self.folder.join(hex_of(digest)?).with_extension("wasm");
        (digest::of(&fs::read(&file).ok()?) == digest).then_some(file)
    }

    pub fn store(&self, component: &[u8]) -> Result<PathBuf, OciError> {
        self.write(self.folder.join(digest::hex(component)).with_extension("wasm"), component)
    }

    pub fn last_digest(&self, reference: &str) -> Option<String> {
        fs::read_to_string(self.note_on(reference)).ok()
    }

    pub fn remember(&self, reference: &str, digest: &str) -> Result<(), OciError> {
        if self.last_digest(reference).as_deref() != Some(digest) {
            self.write(self.note_on(reference), digest.as_bytes())?;
        }
        Ok(())
    }

    fn note_on(&self, reference: &str) -> PathBuf {
        self.folder.join(digest::hex(reference.as_bytes())).with_extension("ref")
    }

    fn write(&self, file: PathBuf, bytes: &[u8]) -> Result<PathBuf, OciError> {
        match create_private_dir(&self.folder).and_then(|()| write_whole(&file, bytes)) {
            Ok(()) => Ok(file),
            Err(cause) => Err(OciError::Cache { file, cause }),
        }
    }
}
