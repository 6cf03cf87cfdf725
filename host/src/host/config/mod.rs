//! Reads what the operator wrote, in `toolyard.toml` and `--grant`, into [`Settings`].

mod exec;
mod file;
mod flag;
mod limits;
mod plugin;
mod value;

use std::path::{Path, PathBuf};

use toml::de::DeTable;
use toolyard_files::ReadablePath;

use self::value::{ConfigProblem, ConfigValue};
use crate::host::settings::Settings;
use crate::support::{Error, line_at, read_text};

/// Reads a configuration file. Its lists add to those in `settings`.
pub(crate) fn load(path: &Path, settings: &mut Settings) -> Result<(), Error> {
    let failed = || Error::io(format!("read the configuration file {}", path.readable()));
    let text = read_text(path).map_err(failed())?;
    let absolute = std::path::absolute(path).map_err(failed())?;
    let folder = absolute.parent().unwrap_or(&absolute);

    parse(&text, folder, settings).map_err(|ConfigProblem { offset, message }| {
        let line = line_at(text.as_bytes(), offset);
        Error::Config(format!("{}:{line}: {message}", path.readable()))
    })?;
    settings.config_file = Some(absolute);
    Ok(())
}

/// Applies one `--grant PLUGIN:KIND[=VALUE]`.
pub(crate) fn apply_grant(flag: &str, settings: &mut Settings) -> Result<(), Error> {
    flag::apply(flag, settings).map_err(|cause| Error::Config(format!("--grant {flag}: {cause}")))
}

fn parse(text: &str, folder: &Path, settings: &mut Settings) -> Result<(), ConfigProblem> {
    let document = DeTable::parse(text).map_err(|error| syntax_problem(text, &error))?;
    let document = toml::de::DeValue::Table(document.into_inner());
    file::read(&ConfigValue::root(&document, folder), settings)
}

/// The line itself is left out, since it may hold a credential.
fn syntax_problem(text: &str, error: &toml::de::Error) -> ConfigProblem {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.lines().nth(line_at(text.as_bytes(), offset) - 1).unwrap_or_default();
    let hint = if line.contains(['“', '”', '‘', '’']) {
        ". Use straight quotes, not curly ones"
    } else if line.contains('\u{a0}') {
        ". The line holds a no-break space: type a plain one"
    } else if line.contains('\\') {
        value::BACKSLASH_HINT
    } else {
        ""
    };
    ConfigProblem {
        offset,
        message: format!("not valid TOML: {}{hint}", error.message().trim_end()),
    }
}

/// Reads a leading `~` as the user's home folder.
fn expand_home(path: &str) -> Result<PathBuf, String> {
    match Path::new(path).strip_prefix("~") {
        Ok(below) => std::env::home_dir()
            .map(|home| home.join(below))
            .ok_or_else(|| "this user has no home folder for `~` to stand for".to_owned()),
        Err(_) => Ok(path.into()),
    }
}
