//! Random tasks, with a person's edits between their calls, rewound and diffed.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fastrand::Rng;

use super::*;

/// The person edits and moves nothing but lines of these, and adds files of their own.
const SHARED: [&str; 3] = ["notes.txt", "src/a b.txt", "src/\"ä\".txt"];
const LINES: usize = 12;

type Tree = BTreeMap<PathBuf, (Vec<u8>, u32)>;

fn tree(root: &Path) -> Tree {
    let (mut entries, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let held = match path.read_link() {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            folders.extend(metadata.is_dir().then(|| path.clone()));
            entries.insert(path.strip_prefix(root).unwrap().into(), (held, metadata.mode()));
        }
    }
    entries
}

/// What git keeps: no folders, and of a mode only the kind and whether it is a program.
fn as_git_sees(tree: &Tree) -> Tree {
    let files = tree.iter().filter(|(_, (_, mode))| mode & 0o170_000 != 0o040_000);
    files.map(|(path, (held, mode))| (path.clone(), (held.clone(), mode & 0o170_100))).collect()
}

fn applied_by_git(start: &Tree, patch: &str) -> Tree {
    let scratch = Scratch::with(&[]);
    for (path, (held, mode)) in as_git_sees(start) {
        let path = scratch.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if mode & 0o170_000 == 0o120_000 {
            symlink(String::from_utf8(held).unwrap(), path).unwrap();
        } else {
            fs::write(&path, held).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o644 | mode & 0o100)).unwrap();
        }
    }
    let file = scratch.root.with_file_name("task.patch");
    fs::write(&file, patch).unwrap();
    let mut git = Command::new("git");
    git.args(["apply", "--allow-empty"]).arg(file).current_dir(&scratch.root);
    git.env("GIT_CEILING_DIRECTORIES", scratch.root.parent().unwrap())
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    let ran = git.output().expect("this test needs git");
    assert!(ran.status.success(), "{}\n{patch}", String::from_utf8_lossy(&ran.stderr));
    as_git_sees(&tree(&scratch.root))
}

fn write(files: &mut Transaction, path: &str, bytes: &[u8]) -> Result<(), Errno> {
    let options = OpenOptions { write: true, create: true, truncate: true, ..Default::default() };
    match files.open(&files.absolute(path), options)? {
        OpenEntry::File(file) => file.write(bytes, None).map(drop),
        OpenEntry::Folder(_) => Err(Errno::IsFolder),
    }
}

fn commit(files: Transaction, tool: &str) -> Option<Change> {
    Some(files.finish().unwrap()?.commit(tool, None, &mut Vec::new()).unwrap())
}

impl Scratch {
    fn call(&self, workspace: &Workspace, steps: &str) -> String {
        let change = self.stage(workspace, steps).commit("tool", None, &mut Vec::new()).unwrap();
        change.id().unwrap().to_owned()
    }

    fn save(&self, workspace: &Workspace, path: &str, bytes: impl AsRef<[u8]>) {
        let mut files = self.begin(workspace);
        write(&mut files, path, bytes.as_ref()).unwrap();
        commit(files, "tool").unwrap();
    }

    /// As the command does it, in a session of its own.
    fn rewind(&self, point: Point, paths: &[&str], force: bool) -> Result<Option<Change>, String> {
        let mut files = self.begin(&self.open());
        let paths: Vec<_> = paths.iter().map(|path| path.to_string()).collect();
        files.rewind(&point, &paths, force).map_err(|error| error.to_string())?;
        Ok(commit(files, "rewind"))
    }

    fn patch(&self, point: Point) -> String {
        self.begin(&self.open()).net_effect(&point, &[]).unwrap().patch
    }

    /// After a rewind: git with the patch, and an undo.
    fn assert_both_lead_to(&self, end: &Tree, patch: &str, seed: u64) {
        let applied = applied_by_git(&tree(&self.root), patch);
        assert_eq!(applied, as_git_sees(end), "seed {seed}:\n{patch}");
        self.undo(&self.open()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(tree(&self.root), *end, "seed {seed}");
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

/// Rewrites the line that starts with `number`, wherever it is now.
fn with_line(text: &str, number: usize, new: &str) -> String {
    let start = format!("{number}:");
    let line =
        |line: &str| if line.starts_with(&start) { format!("{start}{new}\n") } else { line.into() };
    text.split_inclusive('\n').map(line).collect()
}

fn random_change(random: &mut Rng) -> String {
    let mut steps = std::iter::repeat_with(|| script::random_step(random));
    steps.find(|step| !step.starts_with("read") && !step.starts_with("ls")).unwrap()
}

fn random_call(
    scratch: &Scratch,
    workspace: &Workspace,
    random: &mut Rng,
) -> Option<(usize, usize)> {
    let (mut files, mut edited) = (scratch.begin(workspace), None);
    for _ in 0..random.usize(1..5) {
        let path = ["a", "b", "d/a", "d/e/a"][random.usize(..4)];
        // A step that fails changes nothing, and the call goes on.
        _ = match random.u8(..12) {
            0 => write(&mut files, path, &[0, 255, random.u8(..), 0].repeat(random.usize(..40))),
            1 => files.set_mode(&files.absolute(path), [0o755, 0o644, 0o600][random.usize(..3)]),
            2 | 3 if edited.is_none() => {
                let (file, line) =
                    *edited.insert((random.usize(..SHARED.len()), random.usize(..LINES)));
                let new = format!(
                    "agent {}{}",
                    random.u32(..),
                    ["", "\nand one more"][random.usize(..2)]
                );
                let new = new.replace("more", &random.u32(..).to_string());
                write(
                    &mut files,
                    SHARED[file],
                    with_line(&scratch.text(SHARED[file]), line, &new).as_bytes(),
                )
            }
            _ => script::in_transaction(&mut files, &random_change(random)).map(drop),
        };
    }
    commit(files, "tool");
    edited
}

#[test]
fn a_rewind_keeps_a_persons_edits_or_changes_nothing() {
    let (mut merged, mut refused) = (0, 0);
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let scratch = Scratch::with(&["a", "d/a", "d/e/a", "b -> nowhere/b", SHARED[1]]);
        for name in SHARED {
            let lines: String = (0..LINES).map(|number| format!("{number}:first\r\n")).collect();
            fs::write(scratch.root.join(name), lines + "no line end").unwrap();
        }
        // The starting tree, to which the person's edits are made as well.
        let mut expected = tree(&scratch.root);
        let (workspace, mut agents_lines) = (scratch.open(), Vec::new());
        let (mut is_near, mut is_shared) = (false, false);
        scratch.call(&workspace, "write first call");
        for turn in 0..random.usize(1..12) {
            agents_lines.extend(random_call(&scratch, &workspace, &mut random));
            let (file, line) = (random.usize(..SHARED.len()), random.usize(..LINES));
            let (name, new) = (SHARED[file], format!("person {turn}"));
            match random.u8(..6) {
                0 | 1 => {
                    fs::write(scratch.root.join(name), with_line(&scratch.text(name), line, &new))
                        .unwrap();
                    let held = &mut expected.get_mut(Path::new(name)).unwrap().0;
                    *held = with_line(str::from_utf8(held).unwrap(), line, &new).into();
                    is_shared |= agents_lines.iter().any(|it| it.0 == file);
                    is_near |=
                        agents_lines.iter().any(|it| it.0 == file && it.1.abs_diff(line) < 2);
                }
                2 => {
                    let own = PathBuf::from(format!("src/own{turn}"));
                    fs::write(scratch.root.join(&own), new).unwrap();
                    expected.insert(own.clone(), tree(&scratch.root).remove(&own).unwrap());
                }
                3 => {
                    let mode = [0o100_755, 0o100_640][turn % 2];
                    fs::set_permissions(scratch.root.join(name), fs::Permissions::from_mode(mode))
                        .unwrap();
                    expected.get_mut(Path::new(name)).unwrap().1 = mode;
                }
                _ => {}
            }
        }
        let (end, patch) = (tree(&scratch.root), scratch.patch(Point::Session(None)));
        match scratch.rewind(Point::Session(None), &[], false) {
            Ok(_) => {
                assert_eq!(tree(&scratch.root), expected, "seed {seed}");
                merged += usize::from(is_shared);
            }
            Err(error) => {
                assert!(is_near && error.contains("the edits overlap"), "seed {seed}: {error}");
                assert_eq!(tree(&scratch.root), end, "seed {seed}");
                scratch.rewind(Point::Session(None), &[], true).unwrap();
                refused += 1;
            }
        }
        scratch.assert_both_lead_to(&end, &patch, seed);
    }
    assert!(merged > 15 && refused > 5, "only {merged} merges and {refused} refusals were tried");
}

/// Here the person also moves, deletes and replaces the very files that the task works on.
#[test]
fn whatever_a_person_does_a_forced_rewind_loses_nothing() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let scratch = Scratch::with(&[&["a", "d/a", "d/e/a"][..], &SHARED].concat());
        let workspace = scratch.open();
        scratch.call(&workspace, "write first call");
        for _ in 0..random.usize(1..8) {
            random_call(&scratch, &workspace, &mut random);
            _ = script::on_disk(&scratch.root, &random_change(&mut random));
        }
        let (end, patch) = (tree(&scratch.root), scratch.patch(Point::Session(None)));
        if let Err(error) = scratch.rewind(Point::Session(None), &[], false) {
            assert!(error.contains("others have changed"), "seed {seed}: {error}");
            assert_eq!(tree(&scratch.root), end, "seed {seed}");
            scratch.rewind(Point::Session(None), &[], true).unwrap();
        }
        scratch.assert_both_lead_to(&end, &patch, seed);
    }
}

/// Calls, undos and rewinds in any order, with and without paths, and then a rewind to the start.
#[test]
fn a_task_with_undos_and_rewinds_in_it_is_rewound_exactly() {
    let mut reversals = 0;
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let scratch = Scratch::with(&[&["a", "d/a", "d/e/a"][..], &SHARED].concat());
        let (start, workspace) = (tree(&scratch.root), scratch.open());
        let first = Point::To(scratch.call(&workspace, "write first call"));
        for _ in 0..random.usize(2..14) {
            let changes = scratch.begin(&workspace).history(None, 4).unwrap().changes;
            let id = changes[random.usize(..changes.len())].id().unwrap();
            let paths = [&[][..], &[], &["a"], &["d"], &["b"]][random.usize(..5)];
            let mut files = scratch.begin(&workspace);
            let reversal = match random.u8(..5) {
                0 | 1 => {
                    let staged = files.undo(Some(id)).and_then(|()| files.finish());
                    staged.ok().flatten().map(|staged| staged.land().unwrap())
                }
                2 => scratch.rewind(Point::To(id.into()), paths, false).ok().flatten(),
                _ => random_call(&scratch, &workspace, &mut random).and(None),
            };
            reversals += usize::from(reversal.is_some());
        }
        let (end, patch) = (tree(&scratch.root), scratch.patch(first.clone()));
        let rewind = scratch.rewind(first, &[], false);
        let rewind = rewind.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(tree(&scratch.root), start, "seed {seed}");
        if rewind.is_some() {
            scratch.assert_both_lead_to(&end, &patch, seed);
        }
    }
    assert!(reversals > 200, "only {reversals} undos and rewinds were tried");
}

#[test]
fn what_has_been_taken_back_is_left_to_the_person() {
    let ways: [fn(&Scratch, &str); 5] = [
        |scratch, _| drop(scratch.undo(&scratch.open()).unwrap()),
        |scratch, _| (0..3).for_each(|_| drop(scratch.undo(&scratch.open()).unwrap())),
        |scratch, _| drop(scratch.rewind(Point::Last(1), &[], false).unwrap()),
        |scratch, path| drop(scratch.rewind(Point::Last(2), &[path], false).unwrap()),
        |scratch, path| {
            scratch.save(&scratch.open(), path, "again");
            scratch.rewind(Point::Last(1), &[], false).unwrap();
            scratch.rewind(Point::Last(3), &[], false).unwrap();
        },
    ];
    for (steps, path) in [("write f 1", "f"), ("write n 1", "n"), ("rm f", "f"), ("mv f g", "g")] {
        for (way, take_back) in ways.iter().enumerate() {
            let scratch = Scratch::with(&["f", "other"]);
            let workspace = scratch.open();
            let start = Point::To(scratch.call(&workspace, "write other 1"));
            scratch.call(&workspace, steps);
            take_back(&scratch, path);
            fs::write(scratch.root.join(path), "mine").unwrap();
            assert!(!scratch.patch(start.clone()).contains("mine"), "{steps}, way {way}");
            scratch.rewind(start, &[], false).unwrap();
            assert_eq!([scratch.text(path), scratch.text("other")], ["mine", "other"]);
        }
    }
}

#[test]
fn a_file_that_was_moved_and_edited_is_a_rename_under_either_name() {
    for (from, to, step) in [("f", "g", "mv f g"), ("d/f", "e/f", "mv d e")] {
        let scratch = Scratch::with(&[from]);
        fs::write(scratch.root.join(from), "1\n").unwrap();
        let workspace = scratch.open();
        scratch.save(&workspace, from, "1\n2\n");
        scratch.call(&workspace, step);
        scratch.save(&workspace, to, "1\n2\n3\n");
        for (count, hunk) in [(2, " 1\n 2\n+3\n"), (3, " 1\n+2\n+3\n")] {
            for name in [from, to, &from[..1], &to[..1]] {
                let effect =
                    scratch.begin(&workspace).net_effect(&Point::Last(count), &[name.into()]);
                let patch = effect.unwrap().patch;
                let rename = format!("rename from {from}\nrename to {to}\n");
                assert!(patch.contains(&rename) && patch.ends_with(hunk), "{name}: {patch}");
            }
        }
    }
}

#[test]
fn a_path_that_no_change_touched_is_named() {
    let scratch = Scratch::with(&["a"]);
    let workspace = scratch.open();
    scratch.call(&workspace, "write a 1");
    for path in ["nosuch", "../a"] {
        let error = scratch.rewind(Point::Last(1), &["a", path], false).unwrap_err();
        assert!(error.contains("none of these changes touched"), "{error}");
        let effect = scratch.begin(&workspace).net_effect(&Point::Last(1), &[path.into()]);
        assert!(effect.unwrap().patch.starts_with("# None of these changes touched"));
    }
    scratch.rewind(Point::Session(None), &["a"], false).unwrap().unwrap();
    assert!(scratch.rewind(Point::Session(None), &["a"], false).unwrap().is_none());
}

#[test]
fn a_refusal_says_why_there_is_no_merge() {
    let scratch = Scratch::with(&[]);
    fs::write(scratch.root.join("a"), "1\n2\n").unwrap();
    scratch.save(&scratch.open(), "a", "one\n2\n");
    fs::write(scratch.root.join("a"), "one\ntwo\n").unwrap();
    let error = scratch.rewind(Point::Last(1), &[], false).unwrap_err();
    assert!(error.contains("neighbouring lines") && !error.contains("git"), "{error}");

    let branch = ".git/refs/heads/main";
    let overlaps = [(scratch.root.join(branch), "it is binary".to_owned())].into();
    let error = scratch.begin(&scratch.open()).name_overlaps(&overlaps);
    assert!(error.contains("main: git has changed it") && error.contains("drops later commits"));
}

#[test]
fn an_undo_names_the_rewind_that_took_back_a_part() {
    let scratch = Scratch::with(&["a", "b"]);
    let workspace = scratch.open();
    let id = scratch.call(&workspace, "write a 1; write b 1");
    let rewind = scratch.rewind(Point::Last(1), &["a"], false).unwrap().unwrap();
    let error = scratch.begin(&workspace).undo(Some(&id)).unwrap_err().to_string();
    assert!(error.contains(&format!("change {} has rewound", rewind.id().unwrap())), "{error}");
}

#[test]
fn a_stray_nul_does_not_hide_a_short_script() {
    for (bytes, shown) in [("echo a\0\n", "+echo a"), ("ls\0\n", "+ls"), ("\0\x01a\0", "Binary")] {
        let scratch = Scratch::with(&[]);
        let mut files = scratch.begin(&scratch.open());
        write(&mut files, "run", bytes.as_bytes()).unwrap();
        assert!(commit(files, "tool").unwrap().diff().contains(shown), "{bytes:?}");
    }
}

#[test]
fn a_merge_keeps_the_files_encoding() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let scratch = Scratch::with(&[]);
        let path = scratch.root.join("a");
        fs::write(&path, encode("é\n2\n3\n€\n")).unwrap();
        scratch.save(&scratch.open(), "a", encode("è\n2\n3\n€\n"));
        fs::write(&path, encode("è\n2\n3\n£\n")).unwrap();
        scratch.rewind(Point::Last(1), &[], false).unwrap();
        assert_eq!(fs::read(&path).unwrap(), encode("é\n2\n3\n£\n"));
    }
}

#[test]
fn paths_follow_moves_and_the_rest_can_be_taken_back_later() {
    let scratch = Scratch::with(&["a", "b", "d/x"]);
    let (start, workspace) = (tree(&scratch.root), scratch.open());
    for steps in ["write a 1; write b 1", "mv a c", "write c 2; write b 2", "mv d e"] {
        scratch.call(&workspace, steps);
    }
    let error = scratch.rewind(Point::Session(None), &["e/x"], false).unwrap_err();
    assert!(error.contains("e/x lies in e, which was moved"), "{error}");
    scratch.rewind(Point::Session(None), &["a"], false).unwrap();
    assert_eq!([scratch.text("a"), scratch.text("b")], ["a", "2"]);
    assert!(!scratch.root.join("c").exists());
    scratch.rewind(Point::Session(None), &[], false).unwrap();
    assert_eq!(tree(&scratch.root), start);
    assert!(scratch.rewind(Point::Session(None), &[], false).unwrap().is_none());
}

#[test]
fn a_session_is_rewound_around_another_one() {
    let scratch = Scratch::with(&[]);
    fs::write(scratch.root.join("a"), "1\n2\n3\n4\n5\n").unwrap();
    let (ours, theirs) = (scratch.open(), scratch.open());
    scratch.save(&ours, "a", "one\n2\n3\n4\n5\n");
    scratch.save(&theirs, "a", "one\n2\nthree\n4\n5\n");
    scratch.save(&ours, "a", "one\n2\nthree\n4\nfive\n");
    scratch.rewind(Point::Session(Some(ours.session()[..7].into())), &[], false).unwrap();
    assert_eq!(scratch.text("a"), "1\n2\nthree\n4\n5\n");
}

#[test]
fn pruned_or_damaged_history_is_named_and_nothing_changes() {
    let scratch = Scratch::with(&["the first text"]);
    let (workspace, before) = (scratch.open(), std::time::SystemTime::now());
    scratch.begin(&workspace).checkpoint(Some("start")).unwrap();
    scratch.save(&workspace, "the first text", "second");
    scratch.save(&workspace, "b", "new");
    let points = [Point::To("start".into()), Point::Since(before), Point::Session(None)];
    let refuses = |cause: &str| {
        let end = tree(&scratch.root);
        for point in points.clone() {
            let error = scratch.rewind(point, &[], true).unwrap_err();
            assert!(error.contains(cause), "{error}");
            assert_eq!(tree(&scratch.root), end);
        }
    };
    let file = workspace.state_dir().join("history");
    let whole = fs::read(&file).unwrap();
    // The first place is in the record, and the last is the saved file.
    let places: Vec<_> = memchr::memmem::find_iter(&whole, "the first text").collect();
    for at in [places[0], places[places.len() - 1]] {
        fs::write(&file, [&whole[..at], b"T", &whole[at + 1..]].concat()).unwrap();
        refuses("damaged");
    }
    workspace.clear_history().unwrap();
    scratch.save(&workspace, "c", "new");
    refuses("pruned");
}

#[test]
fn a_diff_shows_nothing_that_is_hidden_now() {
    let mut scratch = Scratch::with(&["c/pw", "c/plain"]);
    let workspace = scratch.open();
    scratch.call(&workspace, "write c/pw hunter2; write c/plain words");
    scratch.call(&workspace, "mv c vault");
    scratch.settings.hide.push("vault/pw".into());
    for count in [1, 2] {
        let patch = scratch.patch(Point::Last(count));
        assert!(patch.starts_with("# This leaves out files that are hidden"), "{patch}");
        assert!(
            patch.contains("plain") && !patch.contains("pw") && !patch.contains("hunter2"),
            "{patch}"
        );
    }
}

#[test]
fn a_refused_undo_says_what_is_in_its_way() {
    let scratch = Scratch::with(&["a"]);
    let workspace = scratch.open();
    let [first, second] = ["write a 1", "write a 2"].map(|steps| scratch.call(&workspace, steps));
    let refusal =
        |id: &str| scratch.begin(&workspace).undo(Some(&id[..8])).unwrap_err().to_string();
    assert!(
        refusal(&first).contains(&format!("under the later change {second}")),
        "{}",
        refusal(&first)
    );
    let undo = scratch.undo(&workspace).unwrap();
    assert!(
        refusal(&second).contains(&format!("already undone, by change {}", undo.id().unwrap()))
    );
}

/// Prints what a diff and a rewind cost as history grows.
#[test]
#[ignore = "a measurement"]
fn opt_in_rewind_cost() {
    for (on_record, counts) in [(100, &[10, 100][..]), (10_000, &[10, 100, 1000])] {
        let scratch = Scratch::with(&[]);
        let workspace = scratch.open();
        for number in 0..on_record {
            scratch.save(
                &workspace,
                &format!("f{}", number % 50),
                format!("{number}\n{}", "text\n".repeat(200)),
            );
        }
        for &count in counts {
            let least = |work: &dyn Fn()| {
                let once = |_| {
                    let started = std::time::Instant::now();
                    work();
                    started.elapsed()
                };
                (0..7).map(once).min().unwrap()
            };
            let diff = least(&|| assert!(!scratch.patch(Point::Last(count)).is_empty()));
            // Without its commit, which would change what the last changes are.
            let rewind = least(&|| {
                let mut files = scratch.begin(&workspace);
                assert_eq!(files.rewind(&Point::Last(count), &[], false).unwrap(), count);
                files.finish().unwrap().unwrap();
            });
            println!("{on_record} on record, last {count}: diff {diff:?}, rewind {rewind:?}");
        }
    }
}
