//! A project's copy of the SDK.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use toolyard_files::ReadablePath;

use super::project::{archived_below, write_files};
use super::python;

/// Where the copy before goes, in case it was edited. Git ignores the folder.
const REPLACED: &str = "target/replaced-toolyard-sdk";

/// One language's SDK.
pub(super) struct Sdk {
    /// Its folder in a project.
    pub folder: &'static str,
    /// Its folder in the archive.
    archived: &'static str,
    /// The file that has its version, and how that line starts.
    version: (&'static str, &'static str),
}

const RUST: Sdk =
    Sdk { folder: "vendor/toolyard-sdk", archived: "", version: ("Cargo.toml", "version") };
const PYTHON: Sdk = Sdk {
    folder: "toolyard_sdk",
    archived: "python/toolyard_sdk/",
    version: ("__init__.py", "__version__"),
};

impl Sdk {
    /// None for a project that keeps no copy.
    pub fn of(project: &Path) -> Option<Self> {
        match fs::read_to_string(project.join("Cargo.toml")) {
            Ok(manifest) => manifest.contains(RUST.folder).then_some(RUST),
            Err(_) => python::is_decorated(project).then_some(PYTHON),
        }
    }

    /// Each file's path in the copy, and its text.
    pub fn files(&self) -> Result<Vec<(String, String)>> {
        let mut files = archived_below(self.archived)?;
        // Rust's lies at the top, beside the others.
        files.retain(|(path, _)| {
            !["templates/", "python/", "js/"].iter().any(|it| path.starts_with(it))
        });
        Ok(files)
    }

    fn version_of(&self, copy: &Path) -> Vec<u64> {
        let (file, start) = self.version;
        let text = read(&copy.join(file));
        let line = text.lines().find(|line| line.starts_with(start));
        numbers(line.and_then(|line| line.split('"').nth(1)).unwrap_or_default())
    }
}

/// How a project's copy stands to this toolyard's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SdkCopy {
    /// The project gets its SDK elsewhere, or needs none.
    Unused,
    Missing,
    /// Or edited, which cannot be told apart within one version.
    Older,
    Same,
    Newer,
}

impl SdkCopy {
    pub fn of(project: &Path) -> Result<Self> {
        let Some(sdk) = Sdk::of(project) else { return Ok(Self::Unused) };
        let copy = project.join(sdk.folder);
        Ok(if !copy.exists() {
            Self::Missing
        } else if sdk.version_of(&copy) > numbers(env!("CARGO_PKG_VERSION")) {
            Self::Newer
        } else if sdk.files()?.iter().all(|(path, text)| read(&copy.join(path)) == *text) {
            Self::Same
        } else {
            Self::Older
        })
    }

    /// Puts this toolyard's SDK in its place. Gives where the one before has gone.
    pub fn renew(self, project: &Path) -> Result<Option<PathBuf>> {
        let sdk = Sdk::of(project).context("there is no SDK to update: the project has no copy")?;
        let folder = sdk.folder;
        match self {
            Self::Newer => bail!("{folder} is newer than this toolyard: update toolyard instead"),
            Self::Unused | Self::Same => return Ok(None),
            Self::Missing | Self::Older => {}
        }
        let (copy, replaced) = (project.join(folder), project.join(REPLACED));
        let cannot = || format!("cannot update {}", copy.readable());
        // Written whole beside it first, so that a failure leaves the old copy as it was.
        let new = copy.with_extension("partial");
        _ = fs::remove_dir_all(&new);
        write_files(&new, sdk.files()?)?;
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

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap_or_default().replace("\r\n", "\n")
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}
