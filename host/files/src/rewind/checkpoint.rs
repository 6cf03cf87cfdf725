//! Names for moments in history. Each is a file of JSON in `checkpoints`, in the state folder,
//! named by the digests of its name and of its author.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Transaction, WorkspaceError, path_digest, random_id};

const FOLDER: &str = "checkpoints";
const VERSION: u32 = 1;
const LONGEST_NAME: usize = 100;

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    version: u32,
    name: String,
    /// The newest change at that moment.
    pub after: Option<String>,
    pub time: SystemTime,
}

impl Transaction {
    /// Names this moment, and gives the name.
    pub fn checkpoint(&self, name: Option<&str>) -> Result<String, WorkspaceError> {
        let is_wrong = |name: &str| {
            !(1..=LONGEST_NAME).contains(&name.chars().count()) || name.contains(char::is_control)
        };
        if name.is_some_and(is_wrong) {
            return Err(WorkspaceError::Files(format!(
                "a checkpoint's name is one line of 1 to {LONGEST_NAME} characters"
            )));
        }
        let workspace = &self.gatekeeper.workspace;
        let (time, history) = (SystemTime::now(), workspace.history()?);
        let after = history
            .records()
            .find_map(|it| it.map_or_else(|damage| damage.id, |it| Some(it.record.id)));
        let write = || {
            let unique = random_id()?;
            let name = name.map_or_else(|| format!("point-{}", &unique[..6]), str::to_owned);
            let (path, mut disk) = (self.checkpoint_file(&name), workspace.disk());
            let (draft, checkpoint) =
                (path.with_file_name(unique), Checkpoint { version: VERSION, name, after, time });
            let file = disk.open_private(&draft)?;
            file.write_at(&serde_json::to_vec(&checkpoint)?, 0)?;
            file.sync_data()?;
            drop(file);
            disk.replace(&draft, &path)?;
            disk.sync_folder(&workspace.0.state.join(FOLDER)).map(|()| checkpoint.name)
        };
        write().map_err(WorkspaceError::io("save the checkpoint"))
    }

    fn checkpoint_file(&self, name: &str) -> PathBuf {
        let author = self.author.as_deref().unwrap_or_default();
        let [name, author] = [name, author].map(|text| path_digest(Path::new(text)));
        self.gatekeeper.workspace.0.state.join(FOLDER).join(name).with_extension(author)
    }

    /// Its author's own, or else the newest that any scope has given this name.
    pub(super) fn checkpoint_named(&self, name: &str) -> Result<Option<Checkpoint>, String> {
        let (own, mut disk) = (self.checkpoint_file(name), self.gatekeeper.workspace.disk());
        let mut find = || {
            let folder = self.gatekeeper.workspace.0.state.join(FOLDER);
            let entries = match disk.list(&folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
                listed => listed?,
            };
            let mut found = Vec::new();
            let paths = entries.into_iter().map(|(file, _)| folder.join(file));
            for path in paths.filter(|path| path.file_stem() == own.file_stem()) {
                let mut bytes = Vec::new();
                disk.open(&path)?.0.reader(0).read_to_end(&mut bytes)?;
                found.push((path == own, serde_json::from_slice::<Checkpoint>(&bytes)?));
            }
            io::Result::Ok(found.into_iter().max_by_key(|(is_own, it)| (*is_own, it.time)))
        };
        match find() {
            Ok(Some((_, it))) if it.version > VERSION => {
                Err(format!("checkpoint `{name}` is from a later toolyard"))
            }
            Ok(found) => Ok(found.map(|(_, checkpoint)| checkpoint)),
            Err(error) => Err(format!("cannot read checkpoint `{name}`: {error}")),
        }
    }
}
