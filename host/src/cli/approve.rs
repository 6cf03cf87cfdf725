//! `toolyard approve` and `toolyard decline`.

use std::io;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::CommonFlags;
use super::terminal::{self, Colour, one_line};
use crate::call::{OpenRequest, RequestFolder};

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = "\
Run it in the workspace of the server that asks. The first answer wins.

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
    let folder = RequestFolder::of_state(scope.state_dir());
    match (args.id, args.json) {
        (Some(id), false) => return answer(&folder, &id, true),
        (None, false) => {
            let place = scope.file_layer().root().map(|root| format!(" in {}", root.display()));
            watch(&folder, &one_line(&place.unwrap_or_default()))?;
        }
        (id, true) => {
            let mut requests = folder.list()?;
            requests.retain(|request| id.as_ref().is_none_or(|id| request.id.starts_with(id)));
            terminal::print(&serde_json::to_string_pretty(&requests)?)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn decline(args: DeclineArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let (_, scope) = common.open_without_tools().await?;
    answer(&RequestFolder::of_state(scope.state_dir()), &args.id, false)
}

fn answer(folder: &RequestFolder, id: &str, is_approved: bool) -> anyhow::Result<ExitCode> {
    match folder.find(id).and_then(|it| folder.answer(&it, is_approved).map(|()| it)) {
        Ok(OpenRequest { id, tool, .. }) => {
            let verb = if is_approved { "Approved" } else { "Declined" };
            terminal::print(&format!("{verb} request {id}, of `{tool}`."))?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => Ok(terminal::failure(error)),
    }
}

/// Ends with its input.
fn watch(folder: &RequestFolder, place: &str) -> anyhow::Result<()> {
    let _watching = folder.watch()?;
    let (sender, replies) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    eprintln!("Waiting for requests{place}. Ctrl-C stops.");
    loop {
        // What is typed before a question is shown is no answer to it.
        match replies.recv_timeout(POLL) {
            Ok(_) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let Some(request) = folder.list()?.into_iter().next() else { continue };
        let heading = one_line(&format!("Request {}, from scope {}", request.id, request.scope));
        let question = terminal::coloured_diff(request.question.trim_end());
        let heading = terminal::paint(Colour::Yellow, &heading);
        terminal::print_styled(&format!("\n{heading}\n{question}"))?;
        eprint!("[y/N] ");
        let Ok(reply) = replies.recv() else { return Ok(()) };
        answer(folder, &request.id, terminal::is_yes(&reply))?;
    }
}
