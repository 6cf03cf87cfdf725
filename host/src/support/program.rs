//! Whether this process is the `toolyard` command or a program that embeds the library.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use toolyard_files::ReadablePath;

static COMMAND: OnceLock<Option<Script>> = OnceLock::new();

/// The command where it is no executable of its own, but a script that loads the library.
pub struct Script {
    /// What a person or a client starts.
    pub path: PathBuf,
    /// The words that start it whatever the environment holds.
    pub words: Vec<String>,
    /// The files and folders that those words need to read.
    pub files: Vec<PathBuf>,
}

pub(crate) fn become_the_command(script: Option<Script>) {
    let _ = COMMAND.set(script);
    super::lend_thread();
}

pub(crate) fn is_command() -> bool {
    COMMAND.get().is_some()
}

/// Chooses a message's words. An embedding program has none of the command's flags.
pub(crate) fn worded<T>(for_command: T, for_library: T) -> T {
    if is_command() { for_command } else { for_library }
}

pub(crate) fn path() -> io::Result<PathBuf> {
    script().map_or_else(std::env::current_exe, |script| Ok(script.path.clone()))
}

/// The words that start the command once more.
pub(crate) fn words() -> io::Result<Vec<String>> {
    match script() {
        Some(script) => Ok(script.words.clone()),
        None => Ok(vec![path()?.readable().into_owned()]),
    }
}

/// What a confined process must be able to read for [`words`] to work.
pub(crate) fn files() -> io::Result<Vec<PathBuf>> {
    match script() {
        Some(script) => Ok(script.files.clone()),
        None => Ok(vec![path()?]),
    }
}

fn script() -> Option<&'static Script> {
    COMMAND.get()?.as_ref()
}
