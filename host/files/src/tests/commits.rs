//! A commit lands whole or not at all, and never over someone else's change.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::disk::faulty::Faulty;

const START: &[&str] = &["a", "b", "c", "gone/x", "tree/x", "tree/y", "link -> a"];
const STEPS: &str = "write a new; mkdir new; write new/d new; rm gone/x; rmdir gone; \
    append tree/x !; rm tree/y; mv tree new/tree; mv b c; rm link; ln link c";

/// A disk on which the writes that `fails` picks find no room, and the count of all writes.
fn failing(
    fails: impl Fn(usize) -> bool + Send + Sync + 'static,
) -> (Box<dyn Disk>, Arc<AtomicUsize>) {
    let writes = Arc::new(AtomicUsize::new(0));
    let counted = writes.clone();
    let before_write = Arc::new(move || match fails(counted.fetch_add(1, Relaxed)) {
        true => Err(io::ErrorKind::StorageFull.into()),
        false => Ok(()),
    });
    let inner = real_disk();
    (Box::new(Faulty { inner, before_write }), writes)
}

/// The workspace before and after the steps, and how many writes their commit makes.
fn undisturbed() -> (FolderContents, FolderContents, usize) {
    let (scratch, (disk, writes)) = (Scratch::with(START), failing(|_| false));
    let old = scratch.contents();
    scratch.stage(&scratch.open_on(disk).unwrap(), STEPS).land().unwrap();
    (old, scratch.contents(), writes.load(Relaxed))
}

#[test]
fn after_one_failed_write_the_answer_is_true() {
    let (old, new, writes) = undisturbed();
    for write in 0..writes {
        let scratch = Scratch::with(START);
        let workspace = scratch.open_on(failing(move |it| it == write).0).unwrap();
        let landed = scratch.stage(&workspace, STEPS).land().is_ok();
        scratch.open();
        assert_eq!(&scratch.contents(), if landed { &new } else { &old }, "write {write}");
    }
}

#[test]
fn after_a_death_at_any_write_the_next_start_leaves_old_or_new() {
    let (old, new, writes) = undisturbed();
    let mut landed = Vec::new();
    for write in 0..writes {
        let scratch = Scratch::with(START);
        let dying = scratch.open_on(failing(move |it| it >= write).0).unwrap();
        _ = scratch.stage(&dying, STEPS).land();
        let workspace = scratch.open();
        landed.push(scratch.contents() == new);
        if landed[write] {
            scratch.undo(&workspace).unwrap();
        }
        assert_eq!(scratch.contents(), old, "write {write}");
    }
    assert!(landed.is_sorted() && !landed[0] && landed[writes - 1], "{landed:?}");
}

#[test]
fn a_file_that_has_changed_is_neither_overwritten_nor_undone() {
    let scratch = Scratch::with(START);
    let (workspace, a) = (scratch.open(), scratch.root.join("a"));
    let staged = scratch.stage(&workspace, "write a ours; write b ours");
    fs::write(&a, "theirs").unwrap();
    let before = scratch.contents();
    let result = staged.land();
    assert!(matches!(&result, Err(CommitError::Conflict(files)) if *files == [a.clone()]));
    assert_eq!(scratch.contents(), before);

    scratch.stage(&workspace, "write a ours").land().unwrap();
    fs::write(&a, "theirs").unwrap();
    assert!(scratch.undo(&workspace).unwrap_err().ends_with("a has changed since"));
}

#[test]
fn a_claim_keeps_others_from_its_files_until_it_is_dropped() {
    let scratch = Scratch::with(START);
    let (workspace, paths) = (scratch.open(), [scratch.root.join("a")]);
    let commit =
        |steps, held| scratch.stage(&workspace, steps).commit("test", held, &mut Vec::new());
    let claim = workspace.try_claim(&paths).unwrap().unwrap();
    assert!(workspace.try_claim(&paths).unwrap().is_none());
    assert!(matches!(commit("write a other", None), Err(CommitError::Conflict(_))));
    commit("write b other", None).unwrap();
    commit("write a holder", Some(&claim)).unwrap();
    drop(claim);
    scratch.stage(&workspace, "write a other").land().unwrap();
}
