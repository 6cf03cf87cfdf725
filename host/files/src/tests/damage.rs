//! Damage to history costs only the damaged change, is reported, and never reaches the workspace.

use super::*;

const FILES: [&str; 3] = ["one", "two", "three"];

/// Three changes, each of its own file. Gives their ids, and the file of history.
fn with_changes() -> (Scratch, Vec<String>, PathBuf) {
    let scratch = Scratch::with(&FILES);
    let workspace = scratch.open();
    let land = |name| scratch.stage(&workspace, &format!("write {name} new")).land().unwrap();
    let ids = FILES.map(|name| land(name).id().unwrap().to_owned());
    (scratch, ids.into(), workspace.state_dir().join("history"))
}

/// Puts `bytes` in the place of history. Gives how many changes can be neither listed nor undone.
fn losses(scratch: &Scratch, ids: &[String], file: &Path, bytes: &[u8], case: &str) -> usize {
    fs::remove_dir_all(file.parent().unwrap()).unwrap();
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
    let (workspace, mut lost) = (scratch.open(), 0);
    let listed = scratch.begin(&workspace).history(None, usize::MAX).unwrap();
    for (id, name) in ids.iter().zip(FILES) {
        let mut files = scratch.begin(&workspace);
        match files.undo(Some(id)) {
            Ok(()) => assert_eq!(
                script::in_transaction(&mut files, &format!("read {name}")).unwrap(),
                name,
                "{case}"
            ),
            Err(error) => {
                let is_listed = listed.changes.iter().any(|change| change.id() == Some(id));
                assert!(
                    is_listed || !listed.damage.is_empty(),
                    "{case}: {id} is missing in silence"
                );
                assert!(error.to_string().contains("damaged"), "{case}: {error}");
                lost += 1;
            }
        }
        assert_eq!(fs::read_to_string(scratch.root.join(name)).unwrap(), "new", "{case}");
    }
    lost
}

#[test]
fn any_changed_lost_or_added_byte_costs_at_most_one_change() {
    let (scratch, ids, file) = with_changes();
    let (sound, mut lost) = (fs::read(&file).unwrap(), 0);
    // Every byte of the header and the first frame's head, and a sample of the rest.
    for at in (0..sound.len()).filter(|at| *at < 120 || at % 13 == 0) {
        let mut flipped = sound.clone();
        flipped[at] ^= 3;
        let shorter = [&sound[..at], &sound[at + 1..]].concat();
        let longer = [&sound[..at], b"x", &sound[at..]].concat();
        for (how, bytes) in [("flipped", flipped), ("removed", shorter), ("added", longer)] {
            let losses = losses(&scratch, &ids, &file, &bytes, &format!("{how} at {at}"));
            assert!(losses <= 1, "{how} at {at}: {losses} are lost");
            lost += losses;
        }
    }
    assert!(lost > 300, "{lost}");
}

#[test]
fn history_goes_on_after_its_end_is_cut_off_or_a_backup_is_put_beside_it() {
    let (scratch, ids, file) = with_changes();
    let sound = fs::read(&file).unwrap();
    assert_eq!(losses(&scratch, &ids, &file, &sound[..sound.len() - 20], "cut"), 1);
    fs::write(file.with_extension("bak"), &sound).unwrap();
    let workspace = scratch.open();
    assert!(scratch.undo(&workspace).unwrap_err().contains(&format!("change {} is lost", ids[2])));

    let later = scratch.stage(&workspace, "write four new").land().unwrap();
    let listed = scratch.begin(&workspace).history(None, usize::MAX).unwrap();
    let listed_ids: Vec<_> = listed.changes.iter().map(|change| change.id().unwrap()).collect();
    assert_eq!(listed_ids, [later.id().unwrap(), &ids[1], &ids[0]]);
    assert_eq!(Vec::from_iter(listed.damage.into_iter().map(|it| it.id)), [Some(ids[2].clone())]);
}

#[test]
fn a_history_that_was_saved_in_history_is_not_taken_for_it() {
    let (_other, _, other_file) = with_changes();
    let scratch = Scratch::with(&[]);
    fs::copy(other_file, scratch.root.join("copy")).unwrap();
    let workspace = scratch.open();
    scratch.stage(&workspace, "rm copy").land().unwrap();
    let file = workspace.state_dir().join("history");
    let sound = fs::read(&file).unwrap();
    fs::write(&file, &sound[..sound.len() - 1]).unwrap();
    let listed = scratch.begin(&workspace).history(None, usize::MAX).unwrap();
    assert_eq!((listed.changes.len(), listed.damage.len()), (0, 1));
}

#[test]
fn a_workspace_that_nobody_opens_loses_its_old_history_too() {
    let (idle, _, file) = with_changes();
    fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut busy = Scratch::with(&[]);
    busy.settings.state = idle.settings.state.clone();
    fs::File::create(busy.root.join("large")).unwrap().set_len(17 << 20).unwrap();
    let workspace = busy.open();
    busy.stage(&workspace, "rm large").land().unwrap();
    assert!(file.exists());
    // This begins a new file of history, as the first change of each day does.
    busy.stage(&workspace, "write a new").land().unwrap();
    assert!(!file.exists());
}
