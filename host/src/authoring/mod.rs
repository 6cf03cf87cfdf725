//! Plugin projects: starting one, and building it with its language's compiler.

mod javascript;
mod project;
mod python;
mod rust;
mod sdk;
mod source;
mod toolchain;

use std::path::Path;
use std::{fs, process};

use anyhow::{Context, Result, anyhow};
use toolyard_files::ReadablePath;
use toolyard_wit::{Declaration, Section};

pub(crate) use self::project::{create_project, prefix};
pub(crate) use self::sdk::SdkCopy;
pub(crate) use self::toolchain::{BuildFailed, Language};

/// A project's component, with its declaration.
pub(crate) fn compile(project: &Path) -> Result<Vec<u8>> {
    match Language::of(project)? {
        Language::Rust => rust::compile(project),
        Language::Python => python::compile(project),
        Language::Js | Language::Ts => javascript::compile(project),
    }
}

/// Reads a WIT file or folder as the SDK's macro would.
pub(crate) fn read_wit(path: &Path, world: Option<&str>) -> Result<Section> {
    toolyard_wit::guard_parser(|| toolyard_wit::read_wit(path, world))
        .map_err(|problem| anyhow!(problem))
}

/// From a plugin, or from its WIT file or folder.
pub(crate) fn read_declaration(path: &Path) -> Result<Declaration> {
    if path.is_dir() || toolyard_wit::is_wit(path) {
        return Ok(Declaration::from_section(read_wit(path, None)?)?);
    }
    read_component(path).map(|(_, declaration)| declaration)
}

pub(crate) fn read_component(path: &Path) -> Result<(Vec<u8>, Declaration)> {
    let unreadable = || format!("cannot read {}", path.readable());
    let bytes = toolyard_wit::read_file(path).with_context(unreadable)?;
    let declaration = Declaration::read(&bytes).with_context(unreadable)?;
    Ok((bytes, declaration))
}

/// Replaces `path` in one step, so that a server which watches it never loads half a file.
pub(crate) fn write_component(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_added_extension(format!("{}.partial", process::id()));
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| _ = fs::remove_file(&partial))
        .with_context(|| format!("cannot write {}", path.readable()))
}
