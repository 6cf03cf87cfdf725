//! `toolyard new`: a project that builds as it is.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, path};

use anyhow::{Context, Result, bail};

use super::toolchain::Language;

/// The SDK's source, with the project templates in `templates/`. `plugins/build` makes it.
const SDK: &[u8] = include_bytes!("../../../bundled/sdk.tar");

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolyard new notes
  toolyard new tools/weather --lang python")]
pub(in crate::cli) struct Args {
    /// The folder to create. Its name is the plugin's
    path: PathBuf,
    /// The language to write it in
    #[arg(long, value_enum, default_value = "rust")]
    lang: Language,
}

pub(super) fn run(Args { path, lang }: &Args) -> Result<ExitCode> {
    let name = plugin_name(path)?;
    let is_free = match fs::read_dir(path) {
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|it| it.file_name() == ".git")),
        Err(_) => path.symlink_metadata().is_err(),
    };
    if !is_free {
        bail!("{} already exists: name a new folder, or an empty one", path.display());
    }
    for (file, text) in project_files(*lang, &name)? {
        let file = path.join(file);
        fs::create_dir_all(file.parent().unwrap_or(path))
            .and_then(|()| fs::write(&file, text))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }

    println!("Created {}. In that folder, run:\n", path.display());
    lang.project_setup().iter().for_each(|command| println!("  {command}"));
    println!("  toolyard build");
    println!("  toolyard call --plugin {name}.wasm {}_greet name=world", prefix(&name));
    Ok(ExitCode::SUCCESS)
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

fn prefix(name: &str) -> String {
    name.replace('-', "_")
}

/// Each file's path in the project, and its text.
fn project_files(language: Language, name: &str) -> io::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in tar::Archive::new(SDK).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut text = String::new();
        entry.read_to_string(&mut text)?;
        match path.strip_prefix("templates/").and_then(|path| path.split_once('/')) {
            Some((template, file)) if template == "common" || template == language.template() => {
                // Under their real names, these would act on the repository that holds them.
                let file = file.trim_end_matches(".in").replace("gitignore", ".gitignore");
                files.push((
                    file,
                    text.replace("{{name}}", name).replace("{{prefix}}", &prefix(name)),
                ));
            }
            None if language == Language::Rust => {
                files.push((format!("vendor/toolyard-sdk/{path}"), text));
            }
            _ => {}
        }
    }
    Ok(files)
}
