//! Everything about how a CLI starts. `--print` shows exactly what a run would do.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use tokio::process::{Child, Command};
use toolyard_files::ReadablePath;

use super::AgentOptions;
use super::confine::{self, LandlockRules};
use super::dialect::{AgentRun, CliSetup};
use super::environment::{self, Environment};
use super::table::ToolMode;

pub(super) struct Launch {
    pub run: AgentRun,
    pub setup: CliSetup,
    program: PathBuf,
    ours: Environment,
    inherited: Environment,
    confinement: Confinement,
}

enum Confinement {
    Landlock(LandlockRules),
    OwnSandbox,
    None,
}

impl Launch {
    pub fn new(program: PathBuf, run: AgentRun, args: &AgentOptions) -> Result<Self> {
        let dialect = run.cli.dialect();
        let mut setup = (dialect.configure)(&run)?;
        setup.links.extend(dialect.conversations.map(|name| (name, run.conversations.clone())));
        let mut ours = environment::ours(&run);
        ours.extend(
            setup.variables.iter().map(|(name, value)| ((*name).to_owned(), value.clone())),
        );
        let inherited = environment::inherited(&run, &args.env, &ours)?;

        let confinement = if setup.own_sandbox && cfg!(target_os = "linux") {
            Confinement::OwnSandbox
        } else if args.unconfined {
            Confinement::None
        } else if let Some(obstacle) = confine::obstacle() {
            bail!(
                "cannot confine {}: {obstacle}. With --unconfined it runs all the same, and only \
                 its own settings keep it from writing and from reading outside the workspace",
                run.cli
            );
        } else {
            // toolyard itself, for the hook.
            let read =
                [vec![run.folder.clone()], crate::support::program::files()?, run.readable.clone()]
                    .concat();
            Confinement::Landlock(LandlockRules::new(
                read,
                vec![run.home.clone(), run.conversations.clone()],
            ))
        };
        Ok(Self { run, setup, program, ours, inherited, confinement })
    }

    pub fn spawn(&self) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(&self.setup.arguments).current_dir(&self.run.folder).kill_on_drop(true);
        command.env_clear().envs(&self.inherited).envs(&self.ours);
        let child = match &self.confinement {
            Confinement::Landlock(rules) => confine::spawn(&mut command, rules),
            Confinement::OwnSandbox | Confinement::None => Ok(command.spawn()?),
        };
        child.with_context(|| format!("cannot start {}", self.program.readable()))
    }

    /// What the user should know before the CLI takes the terminal.
    pub fn notices(&self) -> Vec<String> {
        let AgentRun { cli, mode, .. } = self.run;
        let mut notices = vec![match self.confinement {
            Confinement::Landlock(_) => format!("{cli} in {mode} mode, confined by Landlock."),
            Confinement::OwnSandbox => {
                format!("{cli} in {mode} mode, confined by its own sandbox.")
            }
            Confinement::None => {
                format!("{cli} in {mode} mode, unconfined: only its own settings hold it back.")
            }
        }];
        if cli.is_preliminary() {
            notices.push(format!("Preliminary: these settings have never been tried with {cli}."));
        }
        if cli.reads_natively(mode) {
            let limit = if self.setup.hides {
                "The hidden files that exist now are on its deny list; one made later may not be"
            } else {
                "It has no deny list, so they can read hidden files such as .env, and its login"
            };
            let other = ToolMode::McpOnly;
            notices.push(format!(
                "Its native reads bypass toolyard's rules and log. {limit}. \
                 --mode {other} turns them off."
            ));
        }
        notices
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { run, setup, .. } = self;
        let program = self.program.readable().into_owned();
        let words = [&program].into_iter().chain(&setup.arguments).map(String::as_str);
        let tools = run.cli.native_tools(run.mode).join(" ");

        section(f, "Command", [shlex::try_join(words).map_err(|_| fmt::Error)?])?;
        section(f, "Folder", [run.folder.readable()])?;
        section(f, "Native tools", [if tools.is_empty() { "none" } else { &tools }])?;
        // Its value holds the user's own list.
        let ours = self.ours.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("no_proxy"));
        section(
            f,
            "Variables",
            ours.map(|(name, value)| format!("{name}={}", value.to_string_lossy())),
        )?;
        section(f, "Variables passed on", self.inherited.keys())?;
        let login = run.cli.dialect().login.of_user().filter(|file| file.exists());
        section(f, "Login copied", login.iter().map(|file| file.readable()))?;
        for (file, text) in &setup.files {
            section(f, &format!("File $HOME/{file}"), text.lines())?;
        }
        for (link, target) in &setup.links {
            section(f, &format!("Link $HOME/{link}"), [target.readable()])?;
        }
        if let Confinement::Landlock(rules) = &self.confinement {
            section(f, "May read", rules.read.iter().map(|path| path.readable()))?;
            section(f, "May write", rules.write.iter().map(|path| path.readable()))?;
        }
        section(f, "Notes", self.notices())
    }
}

fn section(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    lines: impl IntoIterator<Item = impl fmt::Display>,
) -> fmt::Result {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("  {line}")).collect();
    if lines.is_empty() { Ok(()) } else { writeln!(f, "{title}\n{}\n", lines.join("\n")) }
}
