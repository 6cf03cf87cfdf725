//! A new project that builds as it is.

use std::fs;
use std::io::{self, Read};
use std::path::{self, Path};

use anyhow::{Context, Result, bail};
use toolyard_bundled::SDK_ARCHIVE;
use toolyard_files::ReadablePath;

use super::Language;
use super::sdk::Sdk;

/// Writes a project into a new or empty folder, and gives its plugin's name.
pub(crate) fn create_project(path: &Path, language: Language) -> Result<String> {
    let name = plugin_name(path)?;
    let is_free = match fs::read_dir(path) {
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|it| it.file_name() == ".git")),
        Err(_) => path.symlink_metadata().is_err(),
    };
    if !is_free {
        bail!("{} already exists: name a new folder, or an empty one", path.readable());
    }
    write_files(path, project_files(language, &name)?)?;
    if let Some(sdk) = Sdk::of(path) {
        write_files(&path.join(sdk.folder), sdk.files()?)?;
    }
    if matches!(language, Language::Js | Language::Ts) {
        super::javascript::write_sdk(path)?;
    }
    Ok(name)
}

pub(super) fn write_files(folder: &Path, files: Vec<(String, String)>) -> Result<()> {
    for (file, text) in files {
        let file = folder.join(file);
        fs::create_dir_all(file.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&file, text))
            .with_context(|| format!("cannot write {}", file.readable()))?;
    }
    Ok(())
}

/// The folder's name, which also has to do for a package and for the start of each tool's name.
fn plugin_name(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_allowed) {
        bail!("`{name}` cannot name a plugin: start with a letter, and use a-z, 0-9, `-` and `_`");
    }
    Ok(name.into_owned())
}

/// What the names of a plugin's tools start with.
pub(crate) fn prefix(name: &str) -> String {
    name.replace('-', "_")
}

/// Each file's path in the project, and its text.
fn project_files(language: Language, name: &str) -> io::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for (path, text) in archived_files()? {
        if let Some((template, file)) =
            path.strip_prefix("templates/").and_then(|it| it.split_once('/'))
            && (template == "common" || template == language.template())
        {
            // Under their real names, these would act on the repository that holds them.
            let file = file.trim_end_matches(".in").replace("gitignore", ".gitignore");
            files.push((file, text.replace("{{name}}", name).replace("{{prefix}}", &prefix(name))));
        }
    }
    Ok(files)
}

/// The archive's files in one folder, by their paths from there.
pub(super) fn archived_below(folder: &str) -> io::Result<Vec<(String, String)>> {
    let below = |(path, text): (String, _)| Some((path.strip_prefix(folder)?.to_owned(), text));
    Ok(archived_files()?.into_iter().filter_map(below).collect())
}

/// The SDKs and the templates: each file's path in their archive, and its text.
fn archived_files() -> io::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in tar::Archive::new(SDK_ARCHIVE).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut text = String::new();
        entry.read_to_string(&mut text)?;
        files.push((path, text));
    }
    Ok(files)
}
