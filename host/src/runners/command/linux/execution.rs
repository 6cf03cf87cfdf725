//! One command from start to end, on a thread of its own: mirror, confine, watch, compare.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolyard_files::{Refusal, Sight, readable_size};

use super::confine::{ConfinedProcess, ConfinementKind, Enclosure, ProcessEvent};
use super::environment::variables;
use super::machine::CommandMachine;
use super::mirror::{Mirror, MirrorSlot};
use super::proxy::CommandProxy;
use super::transcript::CommandTranscript;
use crate::policy::Exec;
use crate::policy::exec::command_exceeded;
use crate::tool::{Outcome, Progress, Reporter, RunObserver};

/// How soon a stop is noticed.
const TICK: Duration = Duration::from_millis(50);
/// How often processes are counted, and the disk's free space is read.
const WATCH: Duration = Duration::from_millis(500);
/// What a command has written is counted when the free space has shrunk, and at least this often.
const RECOUNT: Duration = Duration::from_secs(60);
/// A command that is filling the disk is stopped while this much is left for everyone else.
const RESERVE: u64 = 128 << 20;

pub(super) const STOPPED: &str = "The command was stopped.";

/// What the calls that wait for a command share with it.
pub(super) struct SharedTranscript {
    pub transcript: CommandTranscript,
    /// That of the call that is waiting.
    pub reporter: Option<Reporter>,
    /// The progress that is reported. It grows with the output, and with each sign of life.
    pub done: u64,
}

pub(super) struct Execution {
    pub exec: Arc<Exec>,
    pub line: String,
    /// The line's words, if it is not for a shell.
    pub words: Option<Vec<String>>,
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub sight: Sight,
    pub proxy: Arc<CommandProxy>,
    pub observer: RunObserver,
    pub output: Arc<Mutex<SharedTranscript>>,
    pub stop: CancellationToken,
}

pub(super) struct EndedCommand {
    pub status: i32,
    pub mirror: Mirror,
    pub has_cached: bool,
}

impl Execution {
    /// The error says why its changes are dropped.
    pub fn run(&self, machine: &CommandMachine) -> Result<EndedCommand, String> {
        let failed =
            |what: &'static str| move |error: io::Error| format!("Cannot {what}: {error}.");
        let is_displaced = machine.kind == ConfinementKind::Landlock;
        let (root, sight, caches) =
            (self.root.clone(), self.sight.clone(), self.exec.caches.clone());
        let mut mirror = MirrorSlot::take(&machine.mirrors_of(&self.root))
            .and_then(|slot| {
                Mirror::prepare(slot, machine.memory.clone(), root, sight, is_displaced, caches)
            })
            .map_err(failed("copy the workspace for the command"))?;
        if self.stop.is_cancelled() {
            return Err(STOPPED.into());
        }
        self.output.lock().transcript.relocation = mirror.relocation().reversed();
        let enclosure = self.enclosure(machine, &mirror).map_err(failed("prepare the command"))?;
        let places = enclosure.read.iter().chain(enclosure.write.iter().map(|(_, at)| at));
        let mounted = places.map(PathBuf::as_path).filter(|_| !is_displaced);
        mirror.slot.clear_temporary(mounted).map_err(failed("prepare the command"))?;
        let mut disk = DiskWatch::new(&mirror, self.exec.disk);
        let process = ConfinedProcess::start(enclosure).map_err(failed("start the command"))?;
        let status = self.watch(process, &mut disk);
        self.proxy.closed.cancel();
        let status = status?;
        disk.check(status == 128 + libc::SIGXFSZ)
            .inspect_err(|_| self.observer.blame(Outcome::LimitExceeded))?;
        let has_cached = mirror.compare().map_err(failed("read the command's changes"))?;
        Ok(EndedCommand { status, mirror, has_cached })
    }

    fn enclosure(&self, machine: &CommandMachine, mirror: &Mirror) -> io::Result<Enclosure> {
        let (slot, relocation) = (&mirror.slot, mirror.relocation());
        let moved = |text: &String| OsString::from_vec(relocation.apply(text.as_bytes()));
        let shell = ["/bin/bash", "/usr/bin/bash"].into_iter().find(|it| Path::new(it).exists());
        let words = match &self.words {
            None => vec![shell.unwrap_or("/bin/sh").into(), "-c".into(), moved(&self.line)],
            // The shell only looks the program up on `PATH`. It does not read the words.
            Some(words) => {
                let lookup = ["/bin/sh", "-c", r#"exec "$@""#, "sh"].map(OsString::from);
                lookup.into_iter().chain(words.iter().map(moved)).collect()
            }
        };
        let git_settings = slot.folder().join("gitconfig");
        if fs::read(&git_settings).ok().as_deref() != Some(machine.git_settings.as_bytes()) {
            fs::write(&git_settings, &machine.git_settings)?;
        }
        let home = std::env::home_dir();
        let is_within_another = |it: &Path| {
            self.exec
                .read
                .iter()
                .any(|other| it != other && it.starts_with(other) && Some(other) != home.as_ref())
        };
        for granted in self.exec.read.iter().filter(|it| !is_within_another(it)) {
            let rest = home.as_ref().and_then(|home| granted.strip_prefix(home).ok());
            let is_below =
                |rest: &&Path| rest.file_name().is_some() && rest.iter().all(|name| name != "..");
            rest.filter(is_below).map_or(Ok(()), |rest| slot.link_into_home(rest, granted))?;
        }
        let mut write: Vec<_> = mirror.folders().collect();
        let is_mirrored = |path: &&PathBuf| write.iter().any(|(_, real)| path.starts_with(real));
        let read = machine
            .readable
            .iter()
            .filter(|it| !is_mirrored(it))
            .chain([&git_settings])
            .cloned()
            .collect();
        write.extend([(slot.home(), slot.home()), (slot.temporary(), "/tmp".into())]);
        let cwd = relocation.path(&self.cwd);
        Ok(Enclosure {
            kind: machine.kind,
            words,
            environment: variables(&self.exec, machine.kind, mirror, &cwd, &git_settings),
            cwd,
            read,
            write,
            scaffold: slot.scaffold(),
            largest_file: self.exec.disk.saturating_add(1),
            most_processes: self.exec.processes,
        })
    }

    fn watch(&self, mut process: ConfinedProcess, disk: &mut DiskWatch) -> Result<i32, String> {
        let (started, mut watched) = (Instant::now(), Instant::now());
        loop {
            match process.next(TICK).map_err(|error| format!("The command failed: {error}."))? {
                Some(ProcessEvent::Ended(status)) => return Ok(status),
                Some(ProcessEvent::Output(bytes)) => self.pass_on(&bytes),
                Some(ProcessEvent::Connection(client)) => self.proxy.serve(client),
                Some(ProcessEvent::Bypass(address)) => self.observer.refuse(Refusal {
                    operation: "connect directly to".into(),
                    target: address.to_string(),
                    layer: "the sandbox".into(),
                    remedy: "A command connects through its HTTP proxy, to the hosts in `net` under [exec].".into(),
                }),
                None => {}
            }
            if self.stop.is_cancelled() {
                return Err(STOPPED.into());
            }
            if started.elapsed() > self.exec.timeout {
                let limit = humantime::format_duration(self.exec.timeout);
                self.observer.blame(Outcome::TimedOut);
                return Err(command_exceeded("it ran past", limit, "timeout"));
            }
            if watched.elapsed() > WATCH {
                if process.processes() > self.exec.processes {
                    self.observer.blame(Outcome::LimitExceeded);
                    return Err(command_exceeded(
                        "it had more processes than",
                        self.exec.processes,
                        "processes",
                    ));
                }
                disk.check(false).inspect_err(|_| self.observer.blame(Outcome::LimitExceeded))?;
                watched = Instant::now();
            }
        }
    }

    fn pass_on(&self, bytes: &[u8]) {
        let mut output = self.output.lock();
        output.transcript.add(bytes);
        output.done += bytes.len() as u64;
        if let Some(reporter) = output.reporter.clone().filter(Reporter::wants_progress) {
            let message = Some(output.transcript.text_of(bytes));
            let progress = Progress { done: output.done as f64, total: None, message };
            drop(output);
            reporter.progress(progress);
        }
    }
}

/// Counting what was written walks the caches, so the disk's free space says when it is worth it.
struct DiskWatch {
    folder: PathBuf,
    written: Box<dyn Fn() -> u64>,
    most: u64,
    /// At the last count.
    free: u64,
    counted: Instant,
    count: u64,
}

impl DiskWatch {
    fn new(mirror: &Mirror, most: u64) -> Self {
        let folder = mirror.slot.folder().to_owned();
        let (free, written) = (free_space(&folder), Box::new(mirror.meter()));
        Self { folder, written, most, free, counted: Instant::now(), count: 0 }
    }

    fn check(&mut self, is_suspect: bool) -> Result<(), String> {
        let free = free_space(&self.folder);
        let shrunk = self.free.saturating_sub(free);
        if free < RESERVE && shrunk > RESERVE / 8 {
            return Err(format!(
                "The command was stopped: the disk of {} is nearly full.",
                self.folder.display()
            ));
        }
        if is_suspect || shrunk > (self.most - self.count) / 2 || self.counted.elapsed() > RECOUNT {
            (self.count, self.free, self.counted) = ((self.written)(), free, Instant::now());
        }
        if self.count > self.most {
            return Err(command_exceeded("it wrote more than", readable_size(self.most), "disk"));
        }
        Ok(())
    }
}

fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}
