//! Requests for approval as files in the workspace's state folder, where no tool reaches and
//! another terminal does.
//!
//! `ID.open` is a request, and its process holds a lock on it for as long as it waits. An answer
//! renames it to `ID.approved` or `ID.declined`, and its process withdraws it by deleting it. Only
//! one of those can succeed, so the first answer wins.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use toolyard_files::{ReadablePath, create_private_dir, private_file};

use crate::policy::Decision;
use crate::support::Error;

pub(super) const VERSION: u32 = 1;
const OPEN: &str = "open";
const ANSWERS: [(&str, Decision); 2] =
    [("approved", Decision::Approved), ("declined", Decision::Declined)];
/// Each `toolyard approve` that is watching holds a lock on this file.
const WATCHING: &str = "watching";

/// A request as it is stored, and as `toolyard approve --json` prints it.
#[derive(Serialize, Deserialize)]
pub(crate) struct OpenRequest {
    pub version: u32,
    pub id: String,
    pub time: Timestamp,
    pub scope: String,
    pub tool: String,
    pub effect: String,
    /// Every file of the change.
    pub files: Vec<String>,
    /// With the diff, or the arguments.
    pub question: String,
}

#[derive(Clone)]
pub(crate) struct RequestFolder(PathBuf);

impl RequestFolder {
    pub fn of_state(state: &Path) -> Self {
        Self(state.join("approvals"))
    }

    pub(super) fn post(&self, request: &OpenRequest) -> io::Result<PostedRequest> {
        create_private_dir(&self.0)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        draft.write_all(&serde_json::to_vec(request)?)?;
        draft.as_file().lock_shared()?;
        let path = self.0.join(&request.id).with_extension(OPEN);
        Ok(PostedRequest { _lock: draft.persist(&path)?, path })
    }

    pub(super) fn is_watched(&self) -> bool {
        is_held(&self.0.join(WATCHING))
    }

    /// Tells the calls that someone will answer, until the file is dropped.
    pub fn watch(&self) -> Result<File, Error> {
        let locked = || {
            create_private_dir(&self.0)?;
            let file = private_file().read(true).write(true).open(self.0.join(WATCHING))?;
            file.lock_shared().map(|()| file)
        };
        locked().map_err(Error::io(format!("watch {}", self.0.readable())))
    }

    /// The requests that wait, oldest first. What a process that has ended left behind is removed.
    pub fn list(&self) -> Result<Vec<OpenRequest>, Error> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listed => listed.map_err(Error::io(format!("list {}", self.0.readable())))?,
        };
        let mut requests: Vec<OpenRequest> = Vec::new();
        for path in entries.flatten().map(|entry| entry.path()) {
            match path.extension() {
                None => {}
                Some(_) if !is_held(&path) => _ = fs::remove_file(path),
                Some(ending) if ending == OPEN => {
                    // It may have been answered since the listing.
                    let Ok(bytes) = fs::read(&path) else { continue };
                    match serde_json::from_slice(&bytes) {
                        Ok(request) => requests.push(request),
                        Err(error) => tracing::warn!("cannot read {}: {error}", path.readable()),
                    }
                }
                Some(_) => {}
            }
        }
        requests.sort_by_key(|request| request.time);
        Ok(requests)
    }

    /// The one request whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<OpenRequest, Error> {
        let mut found = self.list()?;
        found.retain(|request| !prefix.is_empty() && request.id.starts_with(prefix));
        match found.len() {
            0 => Err(no_longer_open(prefix)),
            1 => Ok(found.remove(0)),
            count => {
                Err(Error::Files(format!("the ids of {count} requests start with `{prefix}`")))
            }
        }
    }

    pub fn is_open(&self, request: &OpenRequest) -> bool {
        is_held(&self.0.join(&request.id).with_extension(OPEN))
    }

    pub fn answer(&self, request: &OpenRequest, is_approved: bool) -> Result<(), Error> {
        let open = self.0.join(&request.id).with_extension(OPEN);
        let (ending, _) = ANSWERS[usize::from(!is_approved)];
        if !is_held(&open) {
            return Err(no_longer_open(&request.id));
        }
        fs::rename(&open, open.with_extension(ending)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => no_longer_open(&request.id),
            _ => Error::io(format!("answer request {}", request.id))(error),
        })
    }
}

fn no_longer_open(id: &str) -> Error {
    Error::Files(format!(
        "no request `{id}` waits in this workspace: it may have been answered, or have expired"
    ))
}

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Dropping it withdraws the request.
pub(super) struct PostedRequest {
    path: PathBuf,
    _lock: File,
}

impl PostedRequest {
    pub fn answer(&self) -> Option<Decision> {
        let given = ANSWERS.iter().find(|(ending, _)| self.path.with_extension(ending).exists());
        given.map(|(_, decision)| *decision)
    }

    /// Takes no more answers, and gives the one that came first if one did.
    pub fn withdraw(&self) -> Option<Decision> {
        _ = fs::remove_file(&self.path);
        self.answer()
    }
}

impl Drop for PostedRequest {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
        for (ending, _) in ANSWERS {
            _ = fs::remove_file(self.path.with_extension(ending));
        }
    }
}
