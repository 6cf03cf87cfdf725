//! `toolyard approve` and `toolyard decline`.

use std::io;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use toolyard_files::ReadablePath;

use super::terminal::{self, Colour, one_line};
use super::{CommonFlags, log};
use crate::call::{AuditLog, CallOutcome, LogEntry, OpenRequest, RequestFolder};
use crate::host::Scope;
use crate::support::status;

const POLL: Duration = Duration::from_millis(100);
/// How long an approval waits to hear that its change has landed.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a reply to a question that has just gone is dropped, so that it answers no other.
const GRACE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
Run it in the workspace of the server that asks. The first answer wins.
Exits with 1 if no such request waits, or if its change then fails.

Examples:
  toolyard approve           Show each request and ask, until stopped
  toolyard approve ID        Approve that one
  toolyard approve --json    Print the requests that wait")]
pub(super) struct ApproveArgs {
    /// The request to approve [default: ask about each]
    id: Option<String>,

    /// Print the requests, and answer none
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolyard decline ID")]
pub(super) struct DeclineArgs {
    /// The request to decline
    id: String,
}

pub(super) async fn approve(args: ApproveArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    match (args.id, args.json) {
        (Some(id), false) => return answer(&scope, &id, true),
        (None, false) => watch(&scope)?,
        (id, true) => {
            let mut requests = RequestFolder::of_state(scope.state_dir()).list()?;
            requests.retain(|request| id.as_ref().is_none_or(|id| request.id.starts_with(id)));
            terminal::print(&serde_json::to_string_pretty(&requests)?)?;
            if requests.is_empty() {
                log::name_asking_parent(&scope);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn decline(args: DeclineArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    answer(&scope, &args.id, false)
}

fn answer(scope: &Scope, id: &str, is_approved: bool) -> anyhow::Result<ExitCode> {
    let folder = RequestFolder::of_state(scope.state_dir());
    // Before the answer, so that the call's line cannot be missed.
    let follower = AuditLog::new(scope.state_dir().to_owned()).follow();
    let answered = folder.find(id).and_then(|it| folder.answer(&it, is_approved).map(|()| it));
    let OpenRequest { id, tool, files, .. } = match answered {
        Ok(request) => request,
        Err(error) => {
            let status = terminal::failure(error);
            log::name_asking_parent(scope);
            return Ok(status);
        }
    };
    let verb = if is_approved { "Approved" } else { "Declined" };
    terminal::print(&format!("{verb} request {id}, of `{tool}`."))?;
    // A call with no staged change may only start now, and run for any time.
    if !is_approved || files.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    status::begin("Waiting for the change to land");
    let deadline = Instant::now() + PATIENCE;
    let ended = follower.ok().and_then(|mut follower| {
        while Instant::now() < deadline {
            let mut new = follower.new_entries().ok()?.into_iter();
            match new.find(|entry| entry.request.as_ref() == Some(&id)) {
                None => std::thread::sleep(POLL / 4),
                found => return found,
            }
        }
        None
    });
    status::end();
    report(ended)
}

/// Says what became of an approved change.
fn report(ended: Option<LogEntry>) -> anyhow::Result<ExitCode> {
    let Some(entry) = ended else {
        eprintln!("It is not known yet whether its change has landed. `toolyard log` will say.");
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(change) = &entry.change {
        terminal::print(&one_line(&format!("It landed as change {change}.")))?;
        return Ok(ExitCode::SUCCESS);
    }
    let why = match entry.reason.as_ref().or(entry.refusals.last()) {
        Some(reason) => reason.as_str(),
        None if entry.outcome == CallOutcome::Cancelled => "It was cancelled.",
        None => "Its caller has been told why.",
    };
    Ok(terminal::failure(anyhow::anyhow!("the call then failed. {}", one_line(why))))
}

/// Ends with its input.
fn watch(scope: &Scope) -> anyhow::Result<()> {
    let folder = RequestFolder::of_state(scope.state_dir());
    let _watching = folder.watch()?;
    status::end();
    let (sender, replies) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let place = scope.file_layer().root().map(|root| format!(" in {}", root.readable()));
    eprintln!("Waiting for requests{}. Ctrl-C stops.", one_line(&place.unwrap_or_default()));
    log::name_asking_parent(scope);
    let mut pause = POLL;
    loop {
        // What is typed before a question is shown is no answer to it.
        match replies.recv_timeout(pause) {
            Ok(_) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => pause = POLL,
        }
        let Some(request) = folder.list()?.into_iter().next() else { continue };
        drop_unfinished_line();
        let heading = one_line(&format!("Request {}, from scope {}", request.id, request.scope));
        let question = terminal::coloured_diff(request.question.trim_end());
        let heading = terminal::paint(Colour::Yellow, &heading);
        terminal::print_styled(&format!("\n{heading}\n{question}"))?;
        eprint!("[y/N] ");
        let reply = loop {
            match replies.recv_timeout(POLL) {
                Ok(reply) => break Some(reply),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) if folder.is_open(&request) => {}
                Err(RecvTimeoutError::Timeout) => break None,
            }
        };
        if let Some(reply) = reply {
            answer(scope, &request.id, terminal::is_yes(&reply))?;
        } else {
            let id = one_line(&request.id);
            eprintln!("\nRequest {id} was answered elsewhere, or has ended.");
            pause = GRACE;
        }
    }
}

/// A terminal holds back a `y` until Enter, and would give it to the next question.
#[cfg_attr(unix, allow(unsafe_code))]
fn drop_unfinished_line() {
    // SAFETY: it takes no pointer, and only fails if stdin is no terminal.
    #[cfg(unix)]
    unsafe {
        libc::tcflush(libc::STDIN_FILENO, libc::TCIFLUSH);
    }
}
