//! Commits, undos and recoveries on a simulated disk. Before any operation the disk may fail, the
//! process may die, the power may go, or another program may change the workspace.
//!
//! After each run, these must hold:
//! - Whatever anyone wrote is in the workspace or in history, unless the other program destroyed it.
//! - Where no other program came between, the workspace is wholly old or wholly new.
//! - A change that was answered with success stays, and one answered with "nothing was changed" never shows.
//! - A start with no mishap settles everything, and leaves no temporary file.

mod disk;
mod machine;
mod outsider;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use self::disk::SimulatedDisk;
use self::machine::Machine;
use self::outsider::{Outsider, WrittenToken, is_temporary, text_of, tokens_in};
use self::world::{Odds, Sabotage, World};
use super::{Notes, QUOTA, script, writable};
use crate::disk::EntryKind;
use crate::{CommitError, FileChangeKind, StagedChange, Workspace, WorkspaceSettings};

const WORKSPACE: &str = "/ws";
const START: [&str; 7] = ["a", "b", "d/", "d/a", "d/b", "d/e/", "d/e/a"];

type WorkspaceListing = BTreeMap<PathBuf, (EntryKind, String, u32)>;
type Broken = Result<(), String>;

/// What a call was told.
#[derive(Clone, Debug, PartialEq)]
enum Told {
    Landed(String),
    NothingChanged,
    /// It died, or was told that the outcome is open.
    Nothing,
}

/// How often each thing happened, to show that the runs reach it.
type Tally = BTreeMap<&'static str, usize>;

struct Simulation<'a> {
    disk: SimulatedDisk,
    tally: &'a mut Tally,
    story: Vec<String>,
}

macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err(format!($($why)*));
        }
    };
}

fn open(disk: &SimulatedDisk) -> Workspace {
    let settings = WorkspaceSettings {
        root: Some(WORKSPACE.into()),
        state: "/state".into(),
        ..Default::default()
    };
    Workspace::open_on(Box::new(disk.clone()), settings).unwrap()
}

/// With no steps, an undo of the last change.
fn stage(workspace: &Workspace, steps: &[String]) -> Option<StagedChange> {
    let mut files =
        workspace.begin(writable(Path::new(WORKSPACE)), QUOTA, Arc::new(Notes::default()));
    if steps.is_empty() {
        files.undo(None).ok()?;
    }
    steps.iter().for_each(|step| _ = script::in_transaction(&mut files, step));
    files.finish().ok()?
}

fn listing(disk: &SimulatedDisk) -> WorkspaceListing {
    let machine = &disk.0.lock().machine;
    let entries = machine.below(machine.find(Path::new(WORKSPACE)).unwrap()).into_iter();
    let describe = |(path, inode): (PathBuf, usize)| {
        let inode = &machine.now[inode];
        (path, (inode.kind, String::from_utf8_lossy(&inode.bytes).into(), inode.attributes.mode))
    };
    entries.filter(|(path, _)| !is_temporary(path)).map(describe).collect()
}

fn tokens_of(listing: &WorkspaceListing) -> BTreeSet<WrittenToken> {
    listing.values().flat_map(|(_, text, _)| tokens_in(text.as_bytes())).collect()
}

impl Simulation<'_> {
    fn world(&self) -> MutexGuard<'_, World> {
        self.disk.0.lock()
    }

    fn chance(&self, odds: f32) -> bool {
        self.world().random.f32() < odds
    }

    fn happened(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
        self.story.push(what.into());
    }

    fn steps(&self) -> Vec<String> {
        let World { random, outsider, .. } = &mut *self.world();
        let mut steps: Vec<_> = match random.u8(..200) {
            0 => (0..70).map(|number| format!("write many{number} TEXT")).collect(),
            1..30 => Vec::new(),
            30..70 => vec![format!("write {} TEXT", ["a", "c", "d/a"][random.usize(..3)])],
            70..80 => {
                "rm d/e/a,rmdir d/e,rm d/a,rm d/b,rmdir d".split(',').map(Into::into).collect()
            }
            _ => (0..random.usize(1..14)).map(|_| script::random_step(random)).collect(),
        };
        for step in &mut steps {
            *step = step.replace("TEXT", &text_of(outsider.new_token()));
        }
        steps
    }

    fn risk(&self, has_outsider: bool) {
        let World { random, odds, .. } = &mut *self.world();
        let mut pick = |choices: &[f32]| choices[random.usize(..choices.len())];
        let outsider = if has_outsider { pick(&[0.005, 0.02, 0.08]) } else { 0.0 };
        *odds = Odds {
            failure: pick(&[0.0, 0.0, 0.005, 0.02]),
            death: pick(&[0.0, 0.006, 0.02]),
            outsider,
        };
    }

    /// One call, and the starts that follow until one goes well.
    fn round(&mut self) -> Broken {
        let (steps, before) = (self.steps(), listing(&self.disk));
        self.story.push(format!("{steps:?} on {before:?}"));
        let rehearsal = SimulatedDisk(Arc::new(Mutex::new(self.world().clone())));
        let Some(staged) = stage(&open(&rehearsal), &steps) else { return Ok(()) };
        let change =
            staged.land().map_err(|error| format!("an undisturbed commit failed: {error}"))?;
        let moves = change.files().iter().any(|it| matches!(it.kind, FileChangeKind::MovedFrom(_)));
        let after = listing(&rehearsal);
        let written = &tokens_of(&after) - &tokens_of(&before);

        let (has_outsider, actions) = (self.chance(0.45), self.world().outsider.actions);
        if has_outsider && self.chance(0.5) {
            let World { machine, outsider, random, .. } = &mut *self.world();
            outsider.settle_in(machine, random);
        }
        let told = self.call(&steps, has_outsider);
        let is_alone = |it: &Self| it.world().outsider.actions == actions;
        let shows_nothing = |it: &Self| match is_alone(it) {
            true => listing(&it.disk) == before,
            false => tokens_of(&listing(&it.disk)).is_disjoint(&written),
        };
        require!(told != Told::NothingChanged || shows_nothing(self), "something was changed");

        let was_cleaned = self.restart(has_outsider)?;
        let (now, is_alone) = (listing(&self.disk), is_alone(self));
        // What was being moved is in no record, and goes with its temporary.
        let is_exact = is_alone && !(was_cleaned && moves);
        require!(!is_exact || now == before || now == after, "a mix: {now:?}");
        match &told {
            Told::NothingChanged if !was_cleaned => {
                require!(shows_nothing(self), "the next start changed something")
            }
            Told::Landed(id) => {
                require!(!is_exact || now == after, "a change that had landed is gone: {now:?}");
                // A new file that is deleted at once may take its record along.
                require!(
                    !is_alone || self.history().0.contains(id),
                    "change {id} is not in history"
                );
                self.world().outsider.owed.extend(written);
            }
            _ => {}
        }
        self.check_tokens()?;
        if is_exact && now == after && before != after && self.chance(0.3) {
            let undo =
                stage(&open(&self.disk), &[]).ok_or("a change that landed cannot be undone")?;
            undo.land().map_err(|error| format!("its undo failed: {error}"))?;
            let undone = listing(&self.disk);
            require!(undone == before, "its undo left {undone:?}");
        }
        Ok(())
    }

    fn call(&mut self, steps: &[String], has_outsider: bool) -> Told {
        let workspace = open(&self.disk);
        // A script that is disturbed is another script, but an undo must be whole or not at all.
        let staged = steps.first().and_then(|_| stage(&workspace, steps));
        self.risk(has_outsider);
        let staged = if steps.is_empty() { stage(&workspace, steps) } else { staged };
        let mut notes = Vec::new();
        let result = staged.map(|mut staged| staged.commit("test", None, &mut notes));
        self.story
            .push(format!("{:?} {notes:?}", result.as_ref().map(|it| it.as_ref().map(|_| ()))));
        self.world().calm();
        let is_at_risk = notes.iter().any(|note| note.contains("power cut"));
        let is_alive = self.world().is_alive;
        let (what, told) = match result {
            _ if !is_alive => ("killed", Told::Nothing),
            Some(Ok(_)) if is_at_risk => ("landed, unsynced", Told::Nothing),
            Some(Ok(change)) if notes.is_empty() => {
                ("landed", Told::Landed(change.id().unwrap_or_default().into()))
            }
            Some(Ok(change)) => {
                ("landed, with notes", Told::Landed(change.id().unwrap_or_default().into()))
            }
            Some(Err(CommitError::Incomplete(_))) => ("incomplete", Told::Nothing),
            Some(Err(CommitError::Conflict(_))) => ("conflict", Told::NothingChanged),
            _ => ("failed", Told::NothingChanged),
        };
        self.happened(what);
        told
    }

    /// Says whether the temporaries were deleted on the way.
    fn restart(&mut self, has_outsider: bool) -> Result<bool, String> {
        let mut was_cleaned = false;
        loop {
            if self.chance(0.5) {
                self.world().cut_power();
                self.happened("power cut");
            }
            if self.chance(0.08) {
                let World { machine, outsider, .. } = &mut *self.world();
                outsider.clean(machine);
                was_cleaned = true;
            }
            self.story.push(format!("cleaned: {was_cleaned}; start on {:?}", self.names()));
            self.world().is_alive = true;
            if self.chance(0.55) {
                break;
            }
            self.risk(has_outsider);
            self.story.extend(open(&self.disk).recover());
            self.world().calm();
            if !self.world().is_alive {
                self.happened("recovery killed");
            }
        }
        let workspace = open(&self.disk);
        self.story.extend(workspace.recover());
        let unsettled = workspace.unsettled(&mut Vec::new()).map_err(|error| error.to_string())?;
        require!(unsettled.is_empty(), "{unsettled:?}");
        require!(!self.names().iter().any(|name| is_temporary(name)), "left: {:?}", self.names());
        let World { machine, outsider, .. } = &mut *self.world();
        outsider.close(machine);
        Ok(was_cleaned)
    }

    fn names(&self) -> Vec<PathBuf> {
        let machine = &self.world().machine;
        machine
            .below(machine.find(Path::new(WORKSPACE)).unwrap())
            .into_iter()
            .map(|it| it.0)
            .collect()
    }

    /// The ids in history, and the tokens of its saved files.
    fn history(&self) -> (Vec<String>, BTreeSet<WrittenToken>) {
        let (history, mut ids, mut bytes) =
            (open(&self.disk).history().unwrap(), Vec::new(), Vec::new());
        for stored in history.records().flatten() {
            for saved in stored.saved_files().into_iter().flatten() {
                _ = saved.reader(stored.file).read_to_end(&mut bytes);
            }
            ids.push(stored.record.id);
        }
        (ids, tokens_in(&bytes).collect())
    }

    fn check_tokens(&self) -> Broken {
        let kept = &tokens_of(&listing(&self.disk)) | &self.history().1;
        let outsider = &self.world().outsider;
        let lost = &(&outsider.owed - &outsider.destroyed) - &kept;
        require!(lost.is_empty(), "{lost:?} is lost");
        Ok(())
    }
}

fn simulate(seed: u64, sabotage: Option<Sabotage>, tally: &mut Tally) -> Broken {
    let (mut machine, mut outsider) = (Machine::new(), Outsider::default());
    for name in [""].iter().chain(&START) {
        let link = machine.link(&Path::new(WORKSPACE).join(name)).unwrap();
        let token = outsider.new_token();
        if name.is_empty() || name.ends_with('/') {
            machine.create(link, EntryKind::Folder, b"").unwrap();
        } else {
            machine.create(link, EntryKind::File, text_of(token).as_bytes()).unwrap();
            outsider.owed.insert(token);
        }
    }
    machine.sync(None);
    let mut random = fastrand::Rng::with_seed(seed);
    let (can_exchange, rounds, odds) = (random.f32() < 0.75, random.usize(1..=3), Odds::default());
    let (is_alive, failing) = (true, 0);
    let world =
        World { machine, outsider, random, odds, sabotage, can_exchange, is_alive, failing };
    let disk = SimulatedDisk(Arc::new(Mutex::new(world)));
    let mut simulation = Simulation { disk, tally, story: Vec::new() };
    let outcome = (0..rounds).try_for_each(|_| simulation.round());
    outcome
        .map_err(|problem| format!("seed {seed}: {problem}\n  {}", simulation.story.join("\n  ")))
}

fn run(seeds: impl Iterator<Item = u64>) {
    let mut tally = Tally::new();
    let mut broken = seeds.filter_map(|seed| simulate(seed, None, &mut tally).err()).peekable();
    let first: Vec<_> = broken.by_ref().take(4).collect();
    assert!(first.is_empty(), "{}", first.join("\n\n"));
    println!("{tally:#?}");
    assert_eq!(tally.len(), 9, "some outcome was never reached: {tally:?}");
}

#[test]
fn nothing_is_lost_whatever_happens() {
    let once_broken = [21_410, 22_089, 83_090, 170_798, 576_876];
    run((0..3000).chain(once_broken));
}

#[test]
#[ignore = "takes minutes, even with --release"]
fn opt_in_nothing_is_lost_in_a_million_runs() {
    run(0..1_000_000);
}

#[test]
fn a_missing_sync_or_check_is_noticed() {
    use Sabotage::*;
    for sabotage in [NoFileSync, NoFolderSync, NoJournalSync, NoWaitForWriters, RenameReplaces] {
        let is_noticed = |seed| simulate(seed, Some(sabotage), &mut Tally::new()).is_err();
        assert!((0..3000).any(is_noticed), "{sabotage:?}");
    }
}
