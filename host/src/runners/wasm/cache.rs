//! Compiled components on disk.
//!
//! An entry is native code. So the folder must be this user's alone, and an entry is written whole
//! and checked before it is mapped: wasmtime's own bytes, then their CRC-32.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use toolyard_files::{ReadablePath, create_private_dir, private_file};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::engine::{LinkedEngine, Tier};
use crate::support::check_private;

const QUICK_ENDING: &str = "quick-v1";

/// Past this, the entries that were used longest ago go.
const MOST_BYTES: u64 = 1 << 30;

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct CodeCache {
    folder: PathBuf,
}

pub(super) struct CacheEntry<'a> {
    engine: &'a Engine,
    path: PathBuf,
}

impl CodeCache {
    pub fn new(cache: PathBuf) -> Self {
        Self { folder: cache.join("compiled") }
    }

    pub fn entry<'a>(&self, linked: &'a LinkedEngine, digest: &str) -> io::Result<CacheEntry<'a>> {
        create_private_dir(&self.folder).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", self.folder.readable()))
        })?;
        check_private(&fs::metadata(&self.folder)?, &self.folder)?;
        let (engine, mut settings) = (&linked.engine, DefaultHasher::new());
        engine.precompile_compatibility_hash().hash(&mut settings);
        let ending = if linked.tier == Tier::Quick { QUICK_ENDING } else { "v1" };
        let digest = digest.trim_start_matches("sha256:");
        let name = format!("{digest}-{:016x}.{ending}", settings.finish());
        Ok(CacheEntry { engine, path: self.folder.join(name) })
    }
}

impl CacheEntry<'_> {
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// None if there is no entry. A damaged one is reported and removed.
    pub fn load(&self) -> Option<Component> {
        let file = File::open(&self.path).ok()?;
        // Its time says when it was last used. Once a day is often enough to note that.
        let age = file.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > Duration::from_secs(24 * 60 * 60)) {
            let _ = File::options()
                .write(true)
                .open(&self.path)
                .and_then(|it| it.set_modified(SystemTime::now()));
        }
        let loaded = self.map(file).inspect_err(|error| {
            let path = self.path.readable();
            tracing::warn!(
                "the cache entry {path} is damaged, and will be compiled again: {error:#}"
            );
            let _ = fs::remove_file(&self.path);
        });
        loaded.ok()
    }

    #[allow(unsafe_code)]
    fn map(&self, mut file: File) -> wasmtime::Result<Component> {
        let metadata = file.metadata()?;
        check_private(&metadata, &self.path)?;
        let mut checksum = crc32fast::Hasher::new();
        let mut code = (&mut file).take(metadata.len().saturating_sub(4));
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = code.read(&mut buffer)? {
            checksum.update(&buffer[..count]);
        }
        let mut stored = Vec::new();
        file.read_to_end(&mut stored)?;
        if metadata.len() <= 4 || stored != checksum.finalize().to_le_bytes() {
            wasmtime::bail!("its checksum does not match");
        }
        // SAFETY: only this user can have written the file, its checksum shows that it is what
        // `store` wrote, and entries are replaced by renaming and never changed in place.
        unsafe {
            #[cfg(unix)]
            return Component::deserialize_file(self.engine, &self.path);
            #[cfg(not(unix))]
            Component::deserialize(self.engine, fs::read(&self.path)?)
        }
    }

    /// Held while compiling, so that processes which start together compile once. A holder that has
    /// been stopped costs the others only their patience.
    pub fn lock(&self) -> io::Result<File> {
        let file = private_file().write(true).open(self.path.with_extension("lock"))?;
        let started = Instant::now();
        while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))
            && started.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(file)
    }

    pub fn store(&self, mut code: impl Read) -> io::Result<()> {
        let folder = self.path.parent().expect("an entry is in the cache folder");
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        let (mut checksum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 256 << 10]);
        while let count @ 1.. = code.read(&mut buffer)? {
            checksum.update(&buffer[..count]);
            file.write_all(&buffer[..count])?;
        }
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.persist(&self.path)?;
        let _ = fs::remove_file(self.path.with_extension("lock"));
        prune(folder)
    }
}

/// Also drops quick code that optimised code has replaced.
fn prune(folder: &Path) -> io::Result<()> {
    let described = fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    });
    let mut entries: Vec<_> = described.collect();
    entries.sort();
    let (mut total, mut optimised) = (0, HashSet::new());
    for (_, size, path) in entries.iter().rev() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let digest = name.split('-').next().unwrap_or_default().to_owned();
        let is_replaced = name.ends_with(QUICK_ENDING) && optimised.contains(&digest);
        optimised.extend(name.ends_with(".v1").then_some(digest));
        total += if is_replaced { 0 } else { *size };
        if is_replaced || total > MOST_BYTES && total > *size {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
