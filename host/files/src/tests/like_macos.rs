//! The other tests again, on a disk that takes macOS's path: the portable code, with case ignored.

use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::time::SystemTime;

use super::*;
use crate::disk::{Attributes, DiskFile, EntryMeta, Trace};
use crate::paths::fold;

pub(super) const VARIABLE: &str = "TOOLYARD_TEST_LIKE_MACOS";

/// Finds each name in whatever case and Unicode form the real disk keeps it, as APFS does.
pub(super) struct CaseBlindDisk(RealDisk);

impl Default for CaseBlindDisk {
    fn default() -> Self {
        Self(RealDisk::portable())
    }
}

fn kept(path: &Path) -> PathBuf {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return path.into() };
    if path.symlink_metadata().is_ok() {
        return path.into();
    }
    let (parent, wanted) = (kept(parent), fold(&name.to_string_lossy()));
    let mut names = fs::read_dir(&parent).into_iter().flatten().flatten().map(|it| it.file_name());
    parent.join(names.find(|it| fold(&it.to_string_lossy()) == wanted).unwrap_or(name.into()))
}

macro_rules! with_kept_paths {
    ($($name:ident($($path:ident),* $(; $other:ident: $kind:ty)?) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($path: &Path),* $(, $other: $kind)?) -> $result {
            self.0.$name($(&kept($path)),* $(, $other)?)
        }
    )*};
}

impl Disk for CaseBlindDisk {
    fn another(&self) -> Box<dyn Disk> {
        Box::new(Self::default())
    }

    fn user(&self) -> u32 {
        self.0.user()
    }

    fn trace(&self, path: &Path) -> Trace {
        self.0.trace(path)
    }

    with_kept_paths! {
        stat(path) -> io::Result<Option<EntryMeta>>;
        stat_folder(path) -> io::Result<EntryMeta>;
        open(path) -> io::Result<(Box<dyn DiskFile>, EntryMeta)>;
        list(path) -> io::Result<Vec<(OsString, EntryKind)>>;
        read_link(path) -> io::Result<PathBuf>;
        is_writable(path) -> bool;
        create_file(path; is_private: bool) -> io::Result<Box<dyn DiskFile>>;
        create_folder(path; attributes: Option<Attributes>) -> io::Result<()>;
        create_link(path; target: &Path) -> io::Result<()>;
        set_folder_modified(path; time: SystemTime) -> io::Result<()>;
        exchange(path, other) -> io::Result<()>;
        replace(from, to) -> io::Result<()>;
        rename(from, to) -> io::Result<()>;
        remove(path; kind: EntryKind) -> io::Result<()>;
        sync_folder(path) -> io::Result<()>;
        sync_whole(folder) -> io::Result<()>;
        create_private_folder(path) -> io::Result<()>;
        open_private(path) -> io::Result<Box<dyn DiskFile>>;
        create_nameless(folder) -> io::Result<Box<dyn DiskFile>>;
    }
}

#[test]
fn the_tests_on_a_real_folder_pass() {
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["tests::", "--skip", "like_macos", "--skip", "simulation"]).env(VARIABLE, "1");
    let output = again.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("staging::"), "{printed}");
}

fn opened(paths: &[&str]) -> (Scratch, Workspace) {
    let scratch = Scratch::with(paths);
    let workspace = scratch.open_on(Box::new(CaseBlindDisk::default())).unwrap();
    (scratch, workspace)
}

fn names(scratch: &Scratch) -> Vec<String> {
    scratch.contents().keys().map(|path| path.to_str().unwrap().to_owned()).collect()
}

#[test]
fn every_spelling_is_one_file_which_keeps_its_name() {
    let (scratch, workspace) = opened(&["Docs/Caf\u{e9}"]);
    let before = scratch.contents();
    let staged =
        scratch.stage(&workspace, "write docs/CAF\u{c9} one; append DOCS/cafe\u{301} +two");
    assert_eq!(list_files(&staged.land().unwrap()), "Docs/Caf\u{e9} (modified)");
    assert_eq!(fs::read_to_string(scratch.root.join("Docs/Caf\u{e9}")).unwrap(), "one+two");
    scratch.undo(&workspace).unwrap();
    assert_eq!(scratch.contents(), before);
}

#[test]
fn no_spelling_reaches_a_hidden_file() {
    let (scratch, workspace) = opened(&[".env", ".git/config"]);
    for step in ["read .ENV", "write .Env x", "read .GIT/config", "write .Git/Config x"] {
        let result = script::in_transaction(&mut scratch.begin(&workspace), step);
        assert_eq!(result, Err(Errno::Access), "{step}");
    }
}

#[test]
fn a_name_can_change_its_case_and_back() {
    for steps in ["mv readme README; mv src Src", "mv readme t; mv t README; mv src t; mv t Src"] {
        let (scratch, workspace) = opened(&["readme", "src/a"]);
        scratch.stage(&workspace, steps).land().unwrap();
        assert_eq!(names(&scratch), ["README", "Src", "Src/a"], "{steps}");
        scratch.undo(&workspace).unwrap();
        assert_eq!(names(&scratch), ["readme", "src", "src/a"], "{steps}");
    }
}

#[test]
fn a_diff_shows_a_change_of_case_as_a_rename() {
    let (scratch, workspace) = opened(&["notes"]);
    scratch.stage(&workspace, "write notes new").land().unwrap();
    scratch.stage(&workspace, "mv notes NOTES").land().unwrap();
    let patch = scratch.begin(&workspace).net_effect(&crate::Point::Last(2), &[]).unwrap().patch;
    assert!(patch.contains("rename from notes\nrename to NOTES\n"), "{patch}");
    assert_eq!(patch.matches("\n+new").count(), 1, "{patch}");
}

#[test]
fn a_case_that_someone_else_has_given_stays() {
    for rewinds in [false, true] {
        let (scratch, workspace) = opened(&["notes"]);
        let before = fs::read(scratch.root.join("notes")).unwrap();
        scratch.stage(&workspace, "write notes new").land().unwrap();
        fs::rename(scratch.root.join("notes"), scratch.root.join("NOTES")).unwrap();
        let patch =
            scratch.begin(&workspace).net_effect(&crate::Point::Last(1), &[]).unwrap().patch;
        assert!(patch.contains("+++ b/NOTES\n") && !patch.contains("rename"), "{patch}");
        let mut files = scratch.begin(&workspace);
        match rewinds {
            true => _ = files.rewind(&crate::Point::Last(1), &[], false).unwrap(),
            false => files.undo(None).unwrap(),
        }
        files.finish().unwrap().unwrap().land().unwrap();
        assert_eq!(names(&scratch), ["NOTES"]);
        assert_eq!(fs::read(scratch.root.join("NOTES")).unwrap(), before);
    }
}

#[test]
fn a_file_can_take_the_name_of_a_deleted_one_in_another_case() {
    let (scratch, workspace) = opened(&["notes"]);
    let before = scratch.contents();
    scratch.stage(&workspace, "rm notes; write NOTES new").land().unwrap();
    assert_eq!(Vec::from_iter(scratch.contents().into_values().map(|it| it.0)), ["new"]);
    assert_eq!(names(&scratch), ["NOTES"]);
    scratch.undo(&workspace).unwrap();
    assert_eq!(scratch.contents(), before);
}

#[test]
fn a_new_file_is_found_by_another_spelling() {
    let (scratch, workspace) = opened(&["old"]);
    let steps = "mkdir New; write new/File one; append NEW/file +two";
    scratch.stage(&workspace, steps).land().unwrap();
    assert_eq!(names(&scratch), ["New", "New/File", "old"]);
    assert_eq!(fs::read_to_string(scratch.root.join("New/File")).unwrap(), "one+two");
}
