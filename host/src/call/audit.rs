//! The audit log: one line of JSON for every call, in the workspace's state folder.
//!
//! It holds names and never arguments, answers or file contents. Processes share it by appending.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolyard_files::{create_private_dir, private_file};

use crate::support::Error;

pub(crate) const VERSION: u32 = 1;
const CURRENT: &str = "audit.jsonl";
/// Where a full log moves, in place of the one before it.
const PREVIOUS: &str = "audit.1.jsonl";
const FULL_SIZE: u64 = 8 << 20;

/// One call, as the audit log has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogEntry {
    pub(crate) version: u32,
    pub(crate) time: Timestamp,
    /// The name of the scope that made the call.
    pub scope: String,
    /// The tool that was asked for.
    pub tool: String,
    /// The digest of the plugin that ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How the call ended.
    pub outcome: CallOutcome,
    /// How long it took, in microseconds.
    pub micros: u64,
    /// The id of the change that it made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    /// The first few files that it changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The first few files that it opened to read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// The first few hosts that it sent requests to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
    /// What the host refused it, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// The first few paths that it was refused and did without, which its answer leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<String>,
}

impl LogEntry {
    /// When the call started.
    pub fn time(&self) -> std::time::SystemTime {
        self.time.try_into().unwrap_or(std::time::UNIX_EPOCH)
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallOutcome {
    /// It succeeded.
    Ok,
    /// It succeeded, and its changes were dropped as asked.
    DryRun,
    /// The tool failed, or its arguments were wrong.
    Error,
    /// The host did not let it run, or did not let its changes land.
    Refused,
    /// Its caller gave up on it.
    Cancelled,
}

pub(crate) struct AuditLog {
    folder: PathBuf,
    file: Mutex<Option<File>>,
    has_warned: AtomicBool,
}

impl AuditLog {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: Mutex::new(None), has_warned: AtomicBool::new(false) }
    }

    /// A log that cannot be written is reported, and does not stop the tools.
    pub fn append(&self, entry: &LogEntry) {
        if let Err(error) = self.try_append(entry)
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            tracing::warn!("cannot write the audit log in {}: {error}", self.folder.display());
        }
    }

    fn try_append(&self, entry: &LogEntry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        let mut slot = self.file.lock();
        let mut file = slot.take().map_or_else(|| self.open(), Ok)?;
        // A log that another process has moved aside is full too, so this check covers both cases.
        if file.metadata()?.len() >= FULL_SIZE {
            self.move_aside(file)?;
            file = self.open()?;
        }
        file.write_all(&line)?;
        *slot = Some(file);
        Ok(())
    }

    fn open(&self) -> io::Result<File> {
        create_private_dir(&self.folder)?;
        let mut file = private_file().read(true).append(true).open(self.folder.join(CURRENT))?;
        if ends_mid_line(&mut file)? {
            file.write_all(b"\n")?;
        }
        Ok(file)
    }

    fn move_aside(&self, full: File) -> io::Result<()> {
        full.lock()?;
        let current = self.folder.join(CURRENT);
        if fs::metadata(&current).is_ok_and(|metadata| metadata.len() >= FULL_SIZE) {
            fs::rename(current, self.folder.join(PREVIOUS))?;
        }
        Ok(())
    }

    /// The last `limit` entries, newest first.
    pub fn read(&self, limit: usize) -> Result<Vec<LogEntry>, Error> {
        let mut entries = Vec::new();
        for name in [CURRENT, PREVIOUS] {
            let bytes = read_if_there(&self.folder.join(name))?;
            // A line that a crash or a full disk cut short is passed over.
            let lines = bytes.rsplit(|byte| *byte == b'\n');
            let parsed = lines.filter_map(|line| serde_json::from_slice(line).ok());
            entries.extend(parsed.take(limit - entries.len()));
        }
        Ok(entries)
    }
}

fn ends_mid_line(file: &mut File) -> io::Result<bool> {
    use io::{Read, Seek};
    if file.metadata()?.len() == 0 {
        return Ok(false);
    }
    let mut last = [0];
    file.seek(io::SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}

fn read_if_there(path: &Path) -> Result<Vec<u8>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        other => other.map_err(Error::io(format!("read {}", path.display()))),
    }
}
