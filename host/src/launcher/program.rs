//! Finds a CLI, and the files that it needs in order to start.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// Searches `PATH`, but not its relative entries, which could lead into the workspace.
pub(super) fn find(name: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .flat_map(|folder| endings.iter().map(move |ending| folder.join(format!("{name}{ending}"))))
        .find(|file| is_executable(file))
}

/// The folders of the program and, if it is a script, of its interpreter.
pub(super) fn installation(program: &Path) -> Vec<PathBuf> {
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    let Ok(program) = program.canonicalize() else { return Vec::new() };
    let mut paths = package(&program, &name);
    if let Some(interpreter) = interpreter(&program).and_then(|it| it.canonicalize().ok()) {
        // conda's Node does not start without its prefix's OpenSSL settings.
        let prefix = interpreter.ancestors().nth(2).unwrap_or(&interpreter);
        let beside = ["lib", "ssl/openssl.cnf", "ssl/cacert.pem"].map(|path| prefix.join(path));
        paths.extend(beside.into_iter().filter(|path| path.exists()));
        paths.push(interpreter);
    }
    paths
}

/// npm spreads a package's dependencies over the outermost `node_modules`, and installers make a
/// folder such as `NAME/versions/1.0`. Any other may hold the user's projects, so of that only the
/// program and its helpers, `NAME-…`, count.
fn package(program: &Path, name: &str) -> Vec<PathBuf> {
    let modules = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let versions = Path::new(name).join("versions");
    let is_installed = program.ancestors().take(3).any(|folder| folder.ends_with(&versions));
    let folder = modules.or(program.parent().filter(|_| is_installed));
    if let Some(folder) = folder.filter(|folder| !holds_user_home(folder)) {
        return vec![folder.to_owned()];
    }
    let beside = program.parent().and_then(|folder| folder.read_dir().ok());
    let helpers = beside.into_iter().flatten().flatten().filter(|entry| {
        entry.file_name().to_string_lossy().starts_with(&format!("{name}-"))
            && is_executable(&entry.path())
    });
    helpers.map(|entry| entry.path()).chain([program.to_owned()]).collect()
}

pub(super) fn holds_user_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.is_some_and(|home| home.starts_with(folder))
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(256)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    match words.next()? {
        env if env.ends_with("/env") => find(words.find(|word| !word.starts_with('-'))?),
        path => Some(path.into()),
    }
}

fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_err() {
        return false;
    }
    file.is_file()
}
