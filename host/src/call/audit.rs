//! The audit log: one line of JSON for every call, in the workspace's state folder.
//!
//! It holds names, and of arguments and answers only what `subject` picks. Processes share it by
//! appending. From version 2 on, the last field of a line is the CRC-32 of all before that field.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use memchr::memmem;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolyard_files::{ReadablePath, create_private_dir, private_file};

use crate::support::Error;

pub(crate) const VERSION: u32 = 2;
/// Neither can stand inside a JSON string, where quotes are escaped.
const LINE_START: &[u8] = br#"{"version":"#;
const CHECKSUM: &str = r#","crc32":""#;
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
    /// The id of the host that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// What the MCP client calls itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// Its command, code, URL, pattern or path, in at most 200 characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// One line of its answer, if it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Added and removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lines: Option<(usize, usize)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) undoes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) undoes_part_of: Vec<String>,
    /// The old names of those of `files` that it moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) moved_from: Vec<String>,
    /// The id of its last request for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    /// The request of an earlier call, which this one joined in place of running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) joined: Option<String>,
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
    /// It repeated a call that still waited for an approval, and did nothing itself.
    Waiting,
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
            tracing::warn!("cannot write the audit log in {}: {error}", self.folder.readable());
        }
    }

    /// The next line opens it again.
    pub fn close(&self) {
        *self.file.lock() = None;
    }

    fn try_append(&self, entry: &LogEntry) -> io::Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.pop();
        line.extend(checksum_field(&line).bytes().chain([b'\n']).collect::<Vec<_>>());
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
        // Whoever has the lock is moving it, and may have been stopped while at that.
        if matches!(full.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Ok(());
        }
        let current = self.folder.join(CURRENT);
        if fs::metadata(&current).is_ok_and(|metadata| metadata.len() >= FULL_SIZE) {
            fs::rename(current, self.folder.join(PREVIOUS))?;
        }
        Ok(())
    }

    /// The last `limit` entries, newest first. Damage among them gets a warning.
    pub fn read(&self, limit: usize) -> Result<Vec<LogEntry>, Error> {
        let mut entries = Vec::new();
        let damage = self.visit(|entry| {
            entries.extend((entries.len() < limit).then_some(entry));
            entries.len() < limit
        })?;
        damage.iter().for_each(|damage| tracing::warn!("{damage}"));
        Ok(entries)
    }

    /// Hands out entries, newest first, while `wants_more` says so. Gives the damage on the way.
    pub fn visit(
        &self,
        mut wants_more: impl FnMut(LogEntry) -> bool,
    ) -> Result<Vec<String>, Error> {
        let mut damage = Vec::new();
        for path in [CURRENT, PREVIOUS].map(|name| self.folder.join(name)) {
            let bytes = read_if_there(&path)?;
            let mut damaged = 0;
            let lines = bytes.rsplit(|byte| *byte == b'\n');
            let is_done = !lines.flat_map(entries_in).all(|entry| {
                damaged += usize::from(entry.is_none());
                entry.is_none_or(&mut wants_more)
            });
            let file = path.readable();
            match damaged {
                0 => {}
                1 => damage.push(format!("a damaged line of {file} is left out")),
                _ => damage.push(format!("{damaged} damaged lines of {file} are left out")),
            }
            if is_done {
                break;
            }
        }
        Ok(damage)
    }

    /// Starts to follow the log at its end.
    pub fn follow(&self) -> Result<LogFollower, Error> {
        let mut follower = LogFollower { folder: self.folder.clone(), start: Vec::new(), read: 0 };
        follower.unread()?;
        Ok(follower)
    }
}

/// Reads what is added to the log, also after a full one has moved aside.
pub(crate) struct LogFollower {
    folder: PathBuf,
    /// The first bytes of the file that is being read, by which it is known.
    start: Vec<u8>,
    read: u64,
}

impl LogFollower {
    /// Oldest first.
    pub fn new_entries(&mut self) -> Result<Vec<LogEntry>, Error> {
        let bytes = self.unread()?;
        let found = bytes.rsplit(|byte| *byte == b'\n').flat_map(entries_in);
        let reported = found.inspect(|entry| {
            if entry.is_none() {
                tracing::warn!("a damaged line of the audit log is left out");
            }
        });
        let mut entries: Vec<_> = reported.flatten().collect();
        entries.reverse();
        Ok(entries)
    }

    fn unread(&mut self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let mut read = || {
            if !self.read_on(CURRENT, &mut bytes)? {
                // With no start to know it by, the old file would be read again from its top.
                if !self.start.is_empty() {
                    self.read_on(PREVIOUS, &mut bytes)?;
                }
                (self.start, self.read) = (Vec::new(), 0);
                self.read_on(CURRENT, &mut bytes)?;
            }
            Ok(())
        };
        read().map_err(Error::io("follow the audit log"))?;
        Ok(bytes)
    }

    /// Adds whole lines to `bytes`. False if that is not the file which is being read.
    fn read_on(&mut self, name: &str, bytes: &mut Vec<u8>) -> io::Result<bool> {
        let mut file = match File::open(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            opened => opened?,
        };
        let (mut start, mut rest) = (Vec::new(), Vec::new());
        (&file).take(128).read_to_end(&mut start)?;
        if !start.starts_with(&self.start) {
            return Ok(false);
        }
        file.seek(io::SeekFrom::Start(self.read))?;
        file.read_to_end(&mut rest)?;
        rest.truncate(memchr::memrchr(b'\n', &rest).map_or(0, |end| end + 1));
        (self.start, self.read) = (start, self.read + rest.len() as u64);
        bytes.extend(rest);
        Ok(true)
    }
}

/// The end of a line that starts with `covered`.
fn checksum_field(covered: &[u8]) -> String {
    format!(r#"{CHECKSUM}{:08x}"}}"#, crc32fast::hash(covered))
}

/// Newest first, and None for what is damaged. A line holds several if a line end was lost.
fn entries_in(mut line: &[u8]) -> impl Iterator<Item = Option<LogEntry>> {
    std::iter::from_fn(move || {
        let start = memmem::rfind(line, LINE_START).unwrap_or(0);
        let (before, last) = line.split_at(start);
        line = before;
        (!last.is_empty()).then(|| parse(last))
    })
}

fn parse(line: &[u8]) -> Option<LogEntry> {
    let mut values = serde_json::Deserializer::from_slice(line).into_iter::<LogEntry>();
    let entry = values.next()?.ok()?;
    let (line, rest) = line.split_at(values.byte_offset());
    let is_sound = match memmem::rfind(line, CHECKSUM.as_bytes()) {
        Some(at) => line[at..] == *checksum_field(&line[..at]).as_bytes(),
        None => entry.version == 1,
    };
    if !rest.trim_ascii().is_empty() {
        tracing::warn!("the audit log is damaged after its line of {}", entry.time);
    }
    is_sound.then_some(entry)
}

fn ends_mid_line(file: &mut File) -> io::Result<bool> {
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
        other => other.map_err(Error::io(format!("read {}", path.readable()))),
    }
}
