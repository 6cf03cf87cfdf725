//! What real commands may use.

use std::path::PathBuf;
use std::time::Duration;

use super::net::check_host_rule;

/// The settings of `run_command`, which runs the machine's own programs, confined.
///
/// ```
/// let mut exec = toolyard::Exec::default();
/// exec.allow = Some(vec!["cargo".into(), "git status".into()]);
/// let builder = toolyard::Host::builder().exec(exec);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exec {
    /// If given, there is no shell, and a command's words must start with those of an entry.
    /// Default: any line, through a shell.
    pub allow: Option<Vec<String>>,
    /// The hosts to connect to, written as for [`Grant::Net`](crate::Grant::Net). Default: none.
    pub net: Vec<String>,
    /// Files and folders to read, besides the workspace, the system and the toolchains on `PATH`.
    pub read: Vec<PathBuf>,
    /// The names of environment variables to pass on.
    pub env: Vec<String>,
    /// Further cache folders: a name at any depth, or a path from the workspace.
    pub caches: Vec<String>,
    /// How long a command may run. Default: 30 minutes.
    pub timeout: Duration,
    /// How many processes it may have at once. Default: 1,024.
    pub processes: usize,
    /// How many bytes it may add to the disk, caches and temporary files included. Default: 32 GiB.
    pub disk: u64,
}

impl Default for Exec {
    fn default() -> Self {
        Self {
            allow: None,
            net: Vec::new(),
            read: Vec::new(),
            env: Vec::new(),
            caches: Vec::new(),
            timeout: Duration::from_secs(30 * 60),
            processes: 1024,
            disk: 32 << 30,
        }
    }
}

impl Exec {
    pub(crate) fn check(&self) -> Result<(), String> {
        self.net.iter().try_for_each(|rule| check_host_rule(rule))?;
        self.allow.iter().flatten().try_for_each(|entry| Self::check_allowed(entry))?;
        self.caches.iter().try_for_each(|folder| Self::check_cache(folder))
    }

    pub(crate) fn check_allowed(entry: &str) -> Result<(), String> {
        match shlex::split(entry) {
            Some(words) if !words.is_empty() => Ok(()),
            _ => Err(format!(
                "`{entry}` is no command: write its first words, such as \"git status\""
            )),
        }
    }

    pub(crate) fn check_cache(folder: &str) -> Result<(), String> {
        let is_bad = |name: &str| matches!(name, "" | "." | ".." | ".git") || name.contains('*');
        if folder.trim_end_matches('/').split('/').any(is_bad) {
            return Err(format!(
                "`{folder}` is no cache folder: write a name, or a path from the workspace"
            ));
        }
        Ok(())
    }

    /// The words of a line, if `allow` is given and admits them. None means that a shell reads it.
    pub(crate) fn words(&self, line: &str) -> Result<Option<Vec<String>>, String> {
        let Some(allow) = &self.allow else { return Ok(None) };
        let words = shlex::split(line).ok_or("The command has an unclosed quote.")?;
        let admits =
            |entry: &String| shlex::split(entry).is_some_and(|start| words.starts_with(&start));
        if !allow.iter().any(admits) {
            return Err(format!(
                "Refused: a command must start with one of: {}. `allow` under [exec] in toolyard.toml lists them.",
                allow.join(", ")
            ));
        }
        // A line end within quotes, or after a backslash, leaves the part before it incomplete.
        let line = line.trim();
        if line.match_indices('\n').any(|(end, _)| shlex::split(&line[..end]).is_some()) {
            return Err(
                "With `allow` under [exec] there is no shell, so run one line at a time.".into()
            );
        }
        let is_operator = |word: &&String| {
            matches!(word.as_str(), "&&" | "||" | "|" | ";" | "&" | ">" | ">>" | "<" | "2>&1")
                && line.split_whitespace().any(|typed| typed == *word)
        };
        match words.iter().find(is_operator) {
            Some(word) => Err(format!(
                "`{word}` needs a shell, and with `allow` under [exec] there is none. Run one program at a time."
            )),
            None => Ok(Some(words)),
        }
    }
}

/// The message for a command that went past the limit `key`.
pub(crate) fn command_exceeded(what: &str, value: impl std::fmt::Display, key: &str) -> String {
    format!(
        "The command was stopped: {what} its limit of {value}. `{key}` under [exec] in toolyard.toml raises it."
    )
}
