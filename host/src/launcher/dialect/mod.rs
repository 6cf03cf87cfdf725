//! How each CLI is told the same thing: these native tools, this MCP server, and nothing else.

mod claude;
mod codex;
mod cursor;
mod muse;
mod pi;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use toolyard_files::ReadablePath;

use super::hidden::HiddenFiles;
use super::table::{CodingCli, ToolMode};

/// What toolyard knows of one CLI. The lists are words, separated by spaces.
pub(super) struct Dialect {
    pub program: &'static str,
    pub login: LoginFile,
    /// The folder of its home that outlives the run, so that a conversation can be resumed.
    pub conversations: Option<&'static str>,
    /// The options that a user may add. One that takes a value ends in `=`.
    pub options: &'static str,
    /// The keys that `-c KEY=VALUE` may set, where that is among the options.
    pub config_keys: &'static str,
    /// Its subcommands that are something other than an agent's run.
    pub other_commands: &'static str,
    /// The variables that it inherits, beyond those that every CLI does. `*` stands for any text.
    pub variables: &'static str,
    pub configure: fn(&AgentRun) -> Result<CliSetup>,
    /// Whether the private home shows that a silent subagent was given up on in this run.
    pub gave_up: fn(home: &Path) -> bool,
}

pub(super) struct LoginFile {
    /// The variable with which a user moves `folder`.
    pub variable: &'static str,
    /// Below the home folder, both the user's and the private one.
    pub folder: &'static str,
    pub file: &'static str,
}

/// What a CLI is to be set up for.
pub(super) struct AgentRun {
    pub cli: CodingCli,
    pub mode: ToolMode,
    /// Where it works: the workspace, or the profile's folder.
    pub folder: PathBuf,
    pub home: PathBuf,
    /// Where its conversations are kept.
    pub conversations: PathBuf,
    /// Its own program files, and what the user added with `--allow-read`.
    pub readable: Vec<PathBuf>,
    pub hidden: HiddenFiles,
    pub url: String,
    pub token: String,
    pub max_silence: Duration,
    /// The user's, already checked.
    pub arguments: Vec<String>,
}

/// How to start a CLI. Paths are relative to the private home.
#[derive(Default)]
pub(super) struct CliSetup {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, OsString)>,
    pub files: Vec<(&'static str, String)>,
    /// Links to what is outside the home.
    pub links: Vec<(&'static str, PathBuf)>,
    /// It confines its own tools, in a way that cannot start under Landlock.
    pub own_sandbox: bool,
    /// Its native reads are told about the hidden files.
    pub hides: bool,
}

impl CodingCli {
    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::Claude => &claude::DIALECT,
            Self::Codex => &codex::DIALECT,
            Self::Pi => &pi::DIALECT,
            Self::Cursor => &cursor::DIALECT,
            Self::Muse => &muse::DIALECT,
        }
    }
}

impl LoginFile {
    pub fn relative(&self) -> PathBuf {
        Path::new(self.folder).join(self.file)
    }

    /// Where the user's own is, if they have one.
    pub fn of_user(&self) -> Option<PathBuf> {
        let moved = std::env::var_os(self.variable).filter(|folder| !folder.is_empty());
        let folder =
            moved.map(PathBuf::from).or(std::env::home_dir().map(|it| it.join(self.folder)));
        Some(folder?.join(self.file))
    }
}

/// Longer than a call that waits for an approval. The host's own limits end a call.
const CALL_TIMEOUT: Duration = Duration::from_hours(24);

impl AgentRun {
    fn native_tools(&self) -> Vec<&'static str> {
        self.cli.native_tools(self.mode)
    }

    fn headers(&self) -> Value {
        json!({ "Authorization": format!("Bearer {}", self.token) })
    }

    fn in_home(&self, path: &str) -> String {
        self.home.join(path).readable().into_owned()
    }

    /// The user's arguments with ours in front, but behind a leading `exec`.
    fn arguments_with<S: Into<String>>(&self, ours: impl IntoIterator<Item = S>) -> Vec<String> {
        let mut arguments = self.arguments.clone();
        let at = usize::from(self.is_exec());
        arguments.splice(at..at, ours.into_iter().map(Into::into));
        arguments
    }

    fn is_exec(&self) -> bool {
        self.cli.has_exec() && self.arguments.first().is_some_and(|first| first == "exec")
    }

    /// The real path of an entry of the folder, unless it leads out of it or to something hidden.
    fn visible(&self, path: &str) -> Option<PathBuf> {
        let real = self.folder.join(path).canonicalize().ok()?;
        (real.starts_with(self.folder.canonicalize().ok()?) && !self.hidden.covers(&real))
            .then_some(real)
    }

    /// `Read(…)` rules for the hidden files and for `secrets` in the home.
    /// `root` is how the CLI marks a path as absolute.
    fn read_rules(&self, root: &str, secrets: &[&str]) -> Vec<String> {
        let secrets = secrets.iter().map(|file| self.home.join(file));
        let paths =
            secrets.chain(self.hidden.paths.iter().cloned()).map(|path| literal_glob(&path));
        let folder = literal_glob(&self.folder);
        let globs = self.hidden.globs.iter().map(|glob| format!("{folder}/{glob}"));
        paths.chain(globs).map(|glob| format!("Read({root}{glob})")).collect()
    }

    /// The shell command with which the CLI calls toolyard back: see `hook.rs`.
    fn hook_command(&self) -> Result<String> {
        let toolyard = crate::support::program::words()?;
        let (cli, mode) = (self.cli.to_string(), self.mode.to_string());
        let silence = format!("--max-silence={}ms", self.max_silence.as_millis());
        let arguments = ["agent", &cli, "--mode", &mode, &silence, "--hook"];
        Ok(shlex::try_join(toolyard.iter().map(String::as_str).chain(arguments))?)
    }
}

/// A glob that matches this path alone.
fn literal_glob(path: &Path) -> String {
    let mut glob = String::new();
    for character in path.to_string_lossy().chars() {
        match character {
            _ if std::path::is_separator(character) => glob.push('/'),
            '*' | '?' | '[' | ']' | '\\' => glob.extend(['\\', character]),
            _ => glob.push(character),
        }
    }
    glob
}
