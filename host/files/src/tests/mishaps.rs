//! What the simulation cannot stand in for: real handles, locks, mount points and names.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;
use crate::disk::faulty::Faulty;

const MANY: [&str; 5] = ["d/a", "d/b", "d/c", "d/d", "keep"];
const DELETE: &str = "rm d/a; rm d/b; rm d/c; rm d/d";

impl Scratch {
    fn temporaries(&self, folder: &str) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.root.join(folder)).unwrap().map(|it| it.unwrap().path());
        paths.filter(|path| path.to_string_lossy().contains(".toolyard-commit-")).collect()
    }

    /// A workspace in which `hook` runs before each write, with the number of temporaries in `folder`.
    fn hooked(
        &self,
        folder: &str,
        hook: impl Fn(usize) -> io::Result<()> + Send + Sync + 'static,
    ) -> Workspace {
        let folder = self.root.join(folder);
        let before_write = Arc::new(move || {
            let names = fs::read_dir(&folder).unwrap().map(|it| it.unwrap().file_name());
            hook(names.filter(|name| name.to_string_lossy().starts_with(".toolyard")).count())
        });
        let inner = real_disk();
        self.open_on(Box::new(Faulty { inner, before_write })).unwrap()
    }

    /// Runs `DELETE` in a process that dies with two files moved aside.
    fn interrupted() -> (Self, FolderContents) {
        let scratch = Self::with(&MANY);
        let before = scratch.contents();
        let dying = scratch
            .hooked("d", |count| if count < 2 { Ok(()) } else { Err(io::Error::other("dead")) });
        assert!(matches!(scratch.stage(&dying, DELETE).land(), Err(CommitError::Incomplete(_))));
        (scratch, before)
    }

    fn history_file(&self) -> PathBuf {
        self.open_on(real_disk()).unwrap().state_dir().join("history")
    }
}

/// Runs `action` at the first write for which `is_due` holds of the count of temporaries.
fn once(
    is_due: fn(usize) -> bool,
    action: impl Fn() + Send + Sync,
) -> impl Fn(usize) -> io::Result<()> + Send + Sync {
    let has_run = AtomicBool::new(false);
    move |count| {
        if is_due(count) && !has_run.swap(true, Relaxed) {
            action();
        }
        Ok(())
    }
}

#[test]
fn a_save_during_a_delete_is_a_conflict_and_stays() {
    let scratch = Scratch::with(&MANY);
    let (mut expected, saved) = (scratch.contents(), scratch.root.join("d/a"));
    let workspace =
        scratch.hooked("d", once(|count| count > 0, move || fs::write(&saved, "typed").unwrap()));
    assert!(matches!(scratch.stage(&workspace, DELETE).land(), Err(CommitError::Conflict(_))));
    expected.get_mut(Path::new("d/a")).unwrap().0 = "typed".into();
    assert_eq!(scratch.contents(), expected);
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_keeps_a_replaced_file_open_is_named() {
    let scratch = Scratch::with(&["log"]);
    let _held = fs::File::options().append(true).open(scratch.root.join("log")).unwrap();
    let mut notes = Vec::new();
    scratch.stage(&scratch.open(), "write log new").commit("test", None, &mut notes).unwrap();
    assert!(notes.concat().starts_with("Another program still has the old log open."), "{notes:?}");
}

#[test]
fn a_write_through_a_handle_after_the_change_has_landed_is_kept_and_named() {
    let scratch = Scratch::with(&MANY);
    let held = fs::File::options().append(true).open(scratch.root.join("d/d")).unwrap();
    let (peaked, held) = (AtomicBool::new(false), Mutex::new(Some(held)));
    // The temporaries grow fewer only once the change has landed.
    let workspace = scratch.hooked("d", move |count| {
        if peaked.fetch_or(count == 4, Relaxed)
            && count < 4
            && let Some(mut file) = held.lock().take()
        {
            file.write_all(b" late")?;
        }
        Ok(())
    });
    let mut notes = Vec::new();
    scratch.stage(&workspace, DELETE).commit("test", None, &mut notes).unwrap();
    assert_eq!(fs::read_to_string(scratch.root.join("d/d")).unwrap(), "d/d late");
    assert!(notes.concat().ends_with("What it wrote is kept, in d/d."), "{notes:?}");
}

#[test]
fn a_file_made_in_a_folder_that_is_being_deleted_survives() {
    for due in 1..=2 {
        let scratch = Scratch::with(&["build/a"]);
        let inside = cap_std::fs::Dir::open_ambient_dir(
            scratch.root.join("build"),
            cap_std::ambient_authority(),
        );
        let is_due = [|count| count == 1, |count| count == 2][due - 1];
        let workspace = scratch.hooked(
            "",
            once(is_due, move || inside.as_ref().unwrap().write("late", "late").unwrap()),
        );
        assert!(scratch.stage(&workspace, "rm build/a; rmdir build").land().is_err());
        scratch.open();
        assert_eq!((scratch.take_notes(), scratch.temporaries("").len()), (String::new(), 0));
        assert_eq!(fs::read_to_string(scratch.root.join("build/late")).unwrap(), "late");
    }
}

#[test]
fn files_whose_temporaries_were_cleaned_away_come_back_from_the_record() {
    let (scratch, before) = Scratch::interrupted();
    scratch.temporaries("d").iter().for_each(|path| fs::remove_file(path).unwrap());
    scratch.open();
    assert_eq!(scratch.contents(), before);
}

#[test]
fn files_that_were_checked_out_again_get_no_second_copy() {
    let (scratch, before) = Scratch::interrupted();
    for (path, (text, ..)) in before.iter().filter(|(path, _)| !scratch.root.join(path).exists()) {
        fs::write(scratch.root.join(path), text).unwrap();
    }
    scratch.open();
    assert_eq!(scratch.contents(), before);
}

#[test]
fn a_single_move_needs_no_temporary_name() {
    let scratch = Scratch::with(&MANY);
    let workspace = scratch.hooked("", |count| {
        assert_eq!(count, 0);
        Ok(())
    });
    scratch.stage(&workspace, "mv d e").land().unwrap();
    assert!(scratch.root.join("e/a").exists());
}

#[test]
fn temporaries_without_a_record_are_named_and_can_be_kept() {
    let scratch = Scratch::with(&MANY);
    fs::write(scratch.root.join(".toolyard-commit-0123456789-0.old"), "only copy").unwrap();
    let workspace = scratch.open();
    let unsettled = workspace.unsettled(&mut Vec::new()).unwrap();
    assert!(unsettled[0].to_string().contains(".toolyard-commit-0123456789-0.old (1 in all)"));
    workspace.keep_unsettled().unwrap();
    assert_eq!(
        fs::read_to_string(scratch.root.join("kept-0123456789-0.old")).unwrap(),
        "only copy"
    );
    assert!(workspace.unsettled(&mut Vec::new()).unwrap().is_empty());
}

#[test]
fn a_record_that_is_cut_short_is_still_taken_back_with_a_warning() {
    let (scratch, before) = Scratch::interrupted();
    let file = fs::File::options().write(true).open(scratch.history_file()).unwrap();
    file.set_len(file.metadata().unwrap().len() - 1).unwrap();
    scratch.open();
    assert!(scratch.take_notes().contains("is damaged"));
    assert_eq!(scratch.contents(), before);
}

#[test]
fn a_commit_waits_for_its_workspace_while_other_files_go_on_working() {
    let (scratch, before) = Scratch::interrupted();
    let away = scratch.root.with_file_name("away");
    fs::rename(&scratch.root, &away).unwrap();
    fs::create_dir(&scratch.root).unwrap();
    let workspace = scratch.open();
    assert!(scratch.take_notes().contains("cannot be settled yet"));
    scratch.stage(&workspace, "write other new").land().unwrap();
    let refused = scratch.stage(&workspace, "mkdir d").land().unwrap_err().to_string();
    assert!(
        refused.contains("Is it mounted?") && refused.contains("`toolyard recover`"),
        "{refused}"
    );
    assert_eq!(workspace.unsettled(&mut Vec::new()).unwrap().len(), 1);

    fs::remove_dir_all(&scratch.root).unwrap();
    fs::rename(&away, &scratch.root).unwrap();
    scratch.open();
    assert_eq!((scratch.contents(), scratch.take_notes()), (before, String::new()));
}

#[test]
fn giving_up_on_a_commit_keeps_every_version() {
    // Its workspace is gone for good.
    let (scratch, _) = Scratch::interrupted();
    fs::remove_dir_all(&scratch.root).unwrap();
    fs::create_dir(&scratch.root).unwrap();
    let workspace = scratch.open();
    let notes = workspace.keep_unsettled().unwrap().concat();
    let kept = Path::new(notes.split_once("are kept in ").expect(&notes).1.trim_end_matches('.'));
    assert_eq!(fs::read_to_string(kept.join("d/d")).unwrap(), "d/d");
    assert!(workspace.unsettled(&mut Vec::new()).unwrap().is_empty());

    // Its record is damaged.
    let (scratch, _) = Scratch::interrupted();
    let mut bytes = fs::read(scratch.history_file()).unwrap();
    bytes[200] ^= 1;
    fs::write(scratch.history_file(), bytes).unwrap();
    let workspace = scratch.open();
    assert!(scratch.take_notes().contains("files that it had moved aside are left"));
    assert_eq!(workspace.keep_unsettled().unwrap().len(), 2);
    let held: Vec<_> = scratch.contents().into_values().map(|(text, _)| text).collect();
    assert!(
        MANY.iter().all(|text| held.contains(&text.to_string()))
            && scratch.temporaries("d").is_empty()
    );
}

#[test]
fn only_workspaces_that_overlap_wait_for_each_other() {
    let scratch = Scratch::with(&["one/inner/a", "two/a"]);
    let at = |folder: &str| {
        let root = Some(scratch.root.join(folder).components().collect());
        Workspace::open(WorkspaceSettings { root, ..scratch.settings.clone() }).unwrap()
    };
    let stalled = at("one");
    let _held = stalled.try_lock([]).unwrap().unwrap();
    for (folder, is_busy) in [("two", false), ("one", true), ("one/inner", true), ("", true)] {
        let workspace = at(folder);
        let mut files =
            workspace.begin(writable(workspace.root().unwrap()), QUOTA, scratch.notes.clone());
        assert!(workspace.recover().is_empty() && files.history(None, 1).is_ok());
        script::in_transaction(&mut files, "write new text").unwrap();
        let landed = files.finish().unwrap().unwrap().land();
        assert_eq!(matches!(landed, Err(CommitError::Busy)), is_busy, "{folder}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_is_kept_in_history_or_named_in_a_refusal() {
    let scratch = Scratch::with(&["d/a"]);
    let odd = std::ffi::OsStr::from_bytes(b"caf\xe9");
    fs::write(scratch.root.join("d").join(odd), "text").unwrap();
    symlink(odd, scratch.root.join("d/link")).unwrap();
    let (workspace, before) = (scratch.open(), scratch.contents());
    scratch.stage(&workspace, "write d/link new; rm d/link").land().unwrap();
    scratch.undo(&workspace).unwrap();
    assert_eq!(scratch.contents(), before);

    let mut files = scratch.begin(&workspace);
    let last =
        ["rm d/a", "rm d/link", "rmdir d"].map(|step| script::in_transaction(&mut files, step));
    assert_eq!(last[2], Err(Errno::Access));
    assert!(scratch.take_notes().contains("not UTF-8"));
}

#[test]
fn a_change_is_hidden_with_the_place_that_its_file_was_moved_to() {
    let mut scratch = Scratch::with(&["c/pw", "other"]);
    let workspace = scratch.open();
    for steps in ["write c/pw secret", "write other new", "mv c b", "mv b vault"] {
        scratch.stage(&workspace, steps).land().unwrap();
    }
    scratch.settings.hide = vec!["vault/pw".into()];
    let listed = scratch.begin(&scratch.open()).history(None, usize::MAX).unwrap().changes;
    assert_eq!(listed.len(), 3);
    assert!(listed.iter().all(|change| !change.diff().contains("secret")));
}
