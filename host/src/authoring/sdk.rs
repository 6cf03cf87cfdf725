//! A Rust project's copy of the SDK.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::project::{archived_files, write_files};

pub(super) const FOLDER: &str = "vendor/toolyard-sdk";
/// Where the copy before goes, in case it was edited. Git ignores the folder.
const REPLACED: &str = "target/replaced-toolyard-sdk";

/// How a project's copy stands to this toolyard's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SdkCopy {
    /// The project gets its SDK elsewhere, or is not in Rust.
    Unused,
    Missing,
    /// Or edited, which cannot be told apart within one version.
    Older,
    Same,
    Newer,
}

/// Each file's path in the copy, and its text.
pub(super) fn files() -> Result<Vec<(String, String)>> {
    let mut files = archived_files()?;
    files.retain(|(path, _)| !path.starts_with("templates/"));
    Ok(files)
}

impl SdkCopy {
    pub fn of(project: &Path) -> Result<Self> {
        let read =
            |path: PathBuf| fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
        let (copy, manifest) = (project.join(FOLDER), read(project.join("Cargo.toml")));
        Ok(if !manifest.contains(FOLDER) {
            Self::Unused
        } else if !copy.exists() {
            Self::Missing
        } else if version_in(&read(copy.join("Cargo.toml"))) > numbers(env!("CARGO_PKG_VERSION")) {
            Self::Newer
        } else if files()?.iter().all(|(path, text)| read(copy.join(path)) == *text) {
            Self::Same
        } else {
            Self::Older
        })
    }

    /// Puts this toolyard's SDK in its place. Gives where the one before has gone.
    pub fn renew(self, project: &Path) -> Result<Option<PathBuf>> {
        match self {
            Self::Unused => bail!("there is no SDK to update: no Cargo.toml here names {FOLDER}"),
            Self::Newer => bail!("{FOLDER} is newer than this toolyard: update toolyard instead"),
            Self::Same => return Ok(None),
            Self::Missing | Self::Older => {}
        }
        let (copy, replaced) = (project.join(FOLDER), project.join(REPLACED));
        let cannot = || format!("cannot update {}", copy.display());
        // Written whole beside it first, so that a failure leaves the old copy as it was.
        let new = copy.with_extension("partial");
        _ = fs::remove_dir_all(&new);
        write_files(&new, files()?)?;
        if self == Self::Older {
            _ = fs::remove_dir_all(&replaced);
            fs::create_dir_all(project.join("target"))
                .and_then(|()| fs::rename(&copy, &replaced))
                .inspect_err(|_| _ = fs::remove_dir_all(&new))
                .with_context(cannot)?;
        }
        fs::rename(new, &copy).with_context(cannot)?;
        Ok((self == Self::Older).then_some(replaced))
    }
}

fn version_in(manifest: &str) -> Vec<u64> {
    let manifest = manifest.parse::<toml::Table>().unwrap_or_default();
    let version = manifest.get("package").and_then(|package| package.get("version")?.as_str());
    numbers(version.unwrap_or_default())
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}
