//! The file layer's own tests, on a real folder.
#![cfg(unix)]

mod commits;
mod damage;
mod like_macos;
mod mishaps;
mod rewinds;
mod rules;
mod script;
mod simulation;
mod staging;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::disk::Disk;
use crate::disk::real::RealDisk;
use crate::*;

const QUOTA: Quota = Quota { writes: 8 << 20, files: 1000, handles: 16 };

fn real_disk() -> Box<dyn Disk> {
    match std::env::var_os(like_macos::VARIABLE) {
        Some(_) => Box::new(like_macos::CaseBlindDisk::default()),
        None => Box::new(RealDisk::default()),
    }
}

/// A workspace and its state folder, in a scratch folder.
struct Scratch {
    root: PathBuf,
    settings: WorkspaceSettings,
    notes: Arc<Notes>,
    _folder: tempfile::TempDir,
}

/// What the transactions told their owner.
#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl FileObserver for Notes {
    fn refused(&self, refusal: Refusal) {
        self.0.lock().push(refusal.to_string());
    }

    fn refused_write(&self, refusal: Refusal) {
        self.refused(refusal);
    }

    fn overran(&self, overrun: Overrun<'_>) {
        self.0.lock().push(format!("{overrun:?}"));
    }

    fn opened(&self, _: &Path) {}
}

type FolderContents = BTreeMap<PathBuf, (String, u32)>;

impl Scratch {
    /// Each file holds its own path. `name -> target` is a link.
    fn with(paths: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, state) = (top.join("ws"), top.join("state"));
        fs::create_dir(&root).unwrap();
        for path in paths {
            let (name, target) = path.split_once(" -> ").unwrap_or((path, ""));
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            match target {
                "" => fs::write(root.join(name), name).unwrap(),
                _ => symlink(target, root.join(name)).unwrap(),
            }
        }
        let settings = WorkspaceSettings { root: Some(root.clone()), state, ..Default::default() };
        Self { root, settings, notes: Arc::default(), _folder: folder }
    }

    fn open(&self) -> Workspace {
        let workspace = self.open_on(real_disk()).unwrap();
        self.notes.0.lock().extend(workspace.recover());
        workspace
    }

    fn open_on(&self, disk: Box<dyn Disk>) -> Result<Workspace, WorkspaceError> {
        Workspace::open_on(disk, self.settings.clone())
    }

    fn begin(&self, workspace: &Workspace) -> Transaction {
        workspace.begin(writable(&self.root), QUOTA, self.notes.clone())
    }

    /// Every step must succeed.
    fn stage(&self, workspace: &Workspace, steps: &str) -> StagedChange {
        let mut files = self.begin(workspace);
        for step in steps.split("; ") {
            script::in_transaction(&mut files, step).unwrap_or_else(|it| panic!("{step}: {it}"));
        }
        files.finish().unwrap().unwrap()
    }

    fn undo(&self, workspace: &Workspace) -> Result<Change, String> {
        let mut files = self.begin(workspace);
        files.undo(None).map_err(|error| error.to_string())?;
        Ok(files.finish().unwrap().unwrap().land().unwrap())
    }

    /// Everything in the workspace, with its mode.
    fn contents(&self) -> FolderContents {
        let (mut entries, mut folders) = (FolderContents::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let metadata = path.symlink_metadata().unwrap();
                let held = match path.read_link() {
                    Ok(target) => format!("-> {}", target.display()),
                    Err(_) if metadata.is_dir() => String::new(),
                    Err(_) => fs::read_to_string(&path).unwrap(),
                };
                folders.extend(metadata.is_dir().then(|| path.clone()));
                entries.insert(shown(&path, Some(&self.root)).into(), (held, metadata.mode()));
            }
        }
        entries
    }

    fn take_notes(&self) -> String {
        std::mem::take(&mut *self.notes.0.lock()).join("\n")
    }
}

impl StagedChange {
    fn land(mut self) -> Result<Change, CommitError> {
        self.commit("test", None, &mut Vec::new())
    }
}

fn writable(folder: &Path) -> View {
    let boundary = Boundary {
        layer: "the test".into(),
        folders: vec![(folder.into(), Permission::Write)],
        read_remedy: String::new(),
        write_remedy: String::new(),
    };
    View { cwd: Some(folder.into()), boundaries: vec![boundary], ..View::default() }
}
