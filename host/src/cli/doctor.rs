//! `toolyard doctor` and `toolyard clean`.

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use anyhow::Context;
use toolyard_files::{ReadablePath, readable_size};

use super::CommonFlags;
use super::common::AWAITING_SERVERS;
use super::terminal::{self, Colour, counted, defused, paint};
use crate::call::AuditLog;
use crate::host::{Host, Scope};
use crate::runners::command::{MIRRORS, confinement_here, empty_idle_slots};
use crate::support::{Home, status};
use crate::tool::Origin;

#[derive(clap::Args)]
#[command(after_help = "\
It starts the upstream servers, to see whether they answer. Exits with 1 if it finds a problem.

Example:
  toolyard doctor --mcp-config .mcp.json")]
pub(super) struct DoctorArgs {}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard clean              Free what can be compiled, fetched or built again
  toolyard clean --history    Also give up undo in this workspace")]
pub(super) struct CleanArgs {
    /// Also remove this workspace's history. Its changes can then no longer be undone
    #[arg(long)]
    history: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Fine,
    /// Something is missing that nothing in use needs.
    Note,
    Problem,
}

#[derive(Default)]
struct Checkup(Vec<(Health, &'static str, String)>);

impl Checkup {
    fn add(&mut self, health: Health, topic: &'static str, finding: impl ToString) {
        self.0.push((health, topic, finding.to_string()));
    }

    /// Each problem, or `otherwise` if there is none.
    fn list(&mut self, topic: &'static str, problems: Vec<String>, otherwise: impl ToString) {
        if problems.is_empty() {
            self.add(Health::Fine, topic, otherwise);
        }
        problems.into_iter().for_each(|problem| self.add(Health::Problem, topic, problem));
    }

    fn print(&self) -> io::Result<ExitCode> {
        for (health, topic, finding) in &self.0 {
            let word = match health {
                Health::Fine => paint(Colour::Green, "ok     "),
                Health::Note => paint(Colour::Yellow, "note   "),
                Health::Problem => paint(Colour::Red, "problem"),
            };
            let finding = defused(finding).replace('\n', &format!("\n{:22}", ""));
            terminal::print_styled(&format!("{word}  {topic:<11}  {finding}"))?;
        }
        let is_well = self.0.iter().all(|(health, ..)| *health != Health::Problem);
        Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub(super) async fn doctor(_: DoctorArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    let mut checkup = Checkup::default();
    match common.open().await {
        Ok((host, scope)) => {
            check_setup(&mut checkup, &host, &scope).await;
            status::during("reading the history", check_history(&mut checkup, &host, &scope)).await;
            check_commands(&mut checkup, &scope);
            host.shutdown().await;
            check_disk(&mut checkup, scope.home(), Some(scope.state_dir()));
        }
        Err(error) => {
            checkup.add(
                Health::Problem,
                "start",
                format!("{error}\nMend that, and the rest can be checked."),
            );
            check_disk(&mut checkup, &Home::locate(None)?, None);
        }
    }
    check_confinement(&mut checkup);
    Ok(checkup.print()?)
}

async fn check_setup(checkup: &mut Checkup, host: &Host, scope: &Scope) {
    let file = scope.settings().config_file.as_ref().map(|file| file.readable().into_owned());
    let usual = format!(
        "none, so the defaults hold. It would be {}",
        scope.home().config_file().readable()
    );
    checkup.add(Health::Fine, "config", file.unwrap_or(usual));
    match scope.workspace() {
        Some(folder) => checkup.add(Health::Fine, "workspace", folder.readable()),
        None => checkup.add(
            Health::Problem,
            "workspace",
            format!("none. {}", crate::policy::no_workspace()),
        ),
    }
    status::during(AWAITING_SERVERS, host.settled()).await;
    let tools = scope.tools();
    let entitlements = host.entitlements(&tools);
    checkup.add(Health::Fine, "plugins", format!("{} loaded", entitlements.len()));
    for entitlement in &entitlements {
        for need in entitlement.lacking() {
            let (plugin, remedy) = (&entitlement.plugin, entitlement.how_to_meet(need));
            checkup.add(Health::Note, "plugins", format!("{plugin} lacks {need}: {remedy}"));
        }
    }
    for group in tools.groups().filter(|group| matches!(group[0].origin, Origin::Upstream(_))) {
        let finding = format!("{} offers {}", group[0].group, counted(group.len(), "tool"));
        checkup.add(Health::Fine, "upstream", finding);
    }
    checkup.list("warnings", host.warnings(), "no plugin, server, skill or rule has one");
}

async fn check_history(checkup: &mut Checkup, host: &Host, scope: &Scope) {
    let unsettled = match host.recover(false).await {
        Ok((notes, unsettled)) => {
            notes.iter().for_each(|note| checkup.add(Health::Note, "commits", note));
            unsettled.iter().map(ToString::to_string).collect()
        }
        Err(error) => vec![error.to_string()],
    };
    checkup.list("commits", unsettled, "all are settled");

    match scope.file_layer().check_history() {
        Ok((changes, damage)) => {
            let remedy = "It cannot be undone, and the other changes can. \
                `toolyard clean --history` starts afresh.";
            let damage = damage.iter().map(|damage| format!("{damage}\n{remedy}")).collect();
            checkup.list(
                "history",
                damage,
                format!("{} on record, intact", counted(changes, "change")),
            );
        }
        Err(error) => checkup.add(Health::Problem, "history", error),
    }
    match AuditLog::new(scope.state_dir().to_owned()).visit(|_| true) {
        Ok(damage) => {
            let damage = damage.iter().map(|it| {
                format!("{it}\nThe other lines are intact. Delete the file to start afresh.")
            });
            checkup.list("audit log", damage.collect(), "intact");
        }
        Err(error) => checkup.add(Health::Problem, "audit log", error),
    }
}

/// Trying the confinement starts a program, so it is done only where commands are on.
fn check_commands(checkup: &mut Checkup, scope: &Scope) {
    if scope.settings().exec.is_some() {
        match confinement_here(&scope.home().cache.join(MIRRORS)) {
            Ok(kind) => checkup.add(Health::Fine, "commands", format!("confined by {kind}")),
            Err(why) => checkup.add(Health::Problem, "commands", why),
        }
    }
}

fn check_confinement(checkup: &mut Checkup) {
    match crate::launcher::obstacle() {
        None => {
            checkup.add(Health::Fine, "confinement", "`toolyard agent` can confine a coding CLI")
        }
        Some(why) => {
            let finding = format!("`toolyard agent` needs `--unconfined`: {why}");
            checkup.add(Health::Note, "confinement", finding);
        }
    }
}

fn check_disk(checkup: &mut Checkup, home: &Home, workspace_state: Option<&Path>) {
    let folders = [
        (Some(&*home.cache), "of caches, which `toolyard clean` frees,"),
        (workspace_state, "for this workspace, whose history `toolyard clean --history` frees,"),
        (Some(&*home.state), "for all workspaces"),
    ];
    for (folder, what) in folders.iter().filter_map(|(folder, what)| Some(((*folder)?, what))) {
        let size = readable_size(size_of(folder));
        checkup.add(Health::Fine, "disk", format!("{size} {what} in {}", folder.readable()));
    }
}

/// Links are not followed, and what cannot be read counts as nothing.
fn size_of(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|it| it.is_file())
        .map(|it| it.len())
        .sum()
}

pub(super) async fn clean(args: CleanArgs, common: &CommonFlags) -> anyhow::Result<ExitCode> {
    if args.history {
        let (_, scope) = common.open_without_tools().await?;
        match scope.file_layer().clear_history() {
            Ok(freed) => terminal::print(&format!(
                "Removed this workspace's history: {}.",
                readable_size(freed)
            ))?,
            Err(error) => return Ok(terminal::failure(error)),
        }
    }
    let cache = Home::locate(None)?.cache;
    let before = size_of(&cache);
    for folder in CACHES.map(|name| cache.join(name)) {
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.with_context(|| format!("cannot remove {}", folder.readable()))?,
        }
    }
    empty_idle_slots(&cache.join(MIRRORS)).context("cannot remove the mirrors of commands")?;
    let freed = readable_size(before.saturating_sub(size_of(&cache)));
    terminal::print(&format!("Freed {freed} of caches, in {}.", cache.readable()))?;
    Ok(ExitCode::SUCCESS)
}

/// The folders of the cache that a running host can do without.
const CACHES: [&str; 4] = ["builds", "compiled", "declarations", "oci-v1"];
