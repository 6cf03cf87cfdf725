//! Holds the end of a `codex exec` run until its subagents have finished.
//!
//! This runs in the hook, a process of its own, so what it remembers is in the private home.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{home, transcripts};

pub(super) const TRANSCRIPTS: &str = ".codex/sessions";

/// Holds a byte for each task that was handed to a subagent.
const HANDED_OUT: &str = ".toolyard-tasks";
const GAVE_UP: &str = ".toolyard-gave-up";

/// How long a task may take to show in a transcript. One that codex refused never does.
const TIME_TO_START: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

pub(super) fn note_call(home: &Path, tool: &str) -> io::Result<()> {
    if ["spawn_agent", "send_input", "followup_task"].contains(&tool) {
        File::options().create(true).append(true).open(home.join(HANDED_OUT))?.write_all(b".")?;
    }
    Ok(())
}

/// Returns when no subagent is at work, or all of them have been silent for too long.
pub(super) async fn wait(home: &Path, session: &str, max_silence: Duration) -> io::Result<()> {
    let mut subagents = BTreeMap::<PathBuf, Subagent>::new();
    loop {
        let Ok(handed_out) = fs::metadata(home.join(HANDED_OUT)) else { return Ok(()) };
        for file in transcripts::written_since(home::made_at(home)?, &home.join(TRANSCRIPTS)) {
            if subagents.contains_key(&file) || is_subagent_of(session, &file) {
                subagents.entry(file.clone()).or_default().catch_up(&file)?;
            }
        }

        let last_task = handed_out.modified()?;
        let started: u64 = subagents.values().map(|subagent| subagent.tasks).sum();
        let starting = started < handed_out.len() && age(last_task) < TIME_TO_START;
        if !starting && !subagents.values().any(|subagent| subagent.at_work) {
            return Ok(());
        }
        let last_sign = subagents.values().filter_map(|it| it.written).fold(last_task, Ord::max);
        if age(last_sign) > max_silence {
            return fs::write(home.join(GAVE_UP), "");
        }
        tokio::time::sleep(POLL).await;
    }
}

pub(super) fn gave_up(home: &Path) -> bool {
    home.join(GAVE_UP).exists()
}

/// Other runs in this workspace keep their transcripts in the same folder.
fn is_subagent_of(session: &str, transcript: &Path) -> bool {
    transcripts::rows(transcript).next().is_some_and(|heading| {
        heading["payload"]["session_id"] == session && heading["payload"]["id"] != session
    })
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

/// What a subagent's transcript says of it.
#[derive(Default)]
struct Subagent {
    length: u64,
    written: Option<SystemTime>,
    tasks: u64,
    at_work: bool,
}

impl Subagent {
    fn catch_up(&mut self, transcript: &Path) -> io::Result<()> {
        let metadata = fs::metadata(transcript)?;
        if metadata.len() == self.length {
            return Ok(());
        }
        *self =
            Self { length: metadata.len(), written: metadata.modified().ok(), ..Self::default() };
        for event in transcripts::rows(transcript).filter(|row| row["type"] == "event_msg") {
            match event["payload"]["type"].as_str() {
                Some("task_started") => (self.tasks, self.at_work) = (self.tasks + 1, true),
                Some("task_complete" | "turn_aborted") => self.at_work = false,
                _ => {}
            }
        }
        Ok(())
    }
}
