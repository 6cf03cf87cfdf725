//! The quick build of an interpreted plugin. Its base, which holds the interpreter and the packages,
//! is built seldom and kept. Each build only attaches the author's source and declaration to it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toolyard_files::ReadablePath;
use toolyard_wit::source::{PluginWit, WitFile};
use toolyard_wit::{Section, interpreted};

use super::write_component;
use crate::support::digest;
use crate::support::status::say;

const BASES: &str = "target/toolyard-base";

/// The project's base for `key`, which is all that decides it. `build` makes one that is not there.
pub(super) fn cached_base(
    project: &Path,
    key: &[&[u8]],
    build: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let folder = project.join(BASES);
    let prefix = format!("{}-", digest::hex_of_all(key.iter().map(|part| digest::hex(part))));
    let name = |base: &[u8]| format!("{prefix}{:08x}.v1", crc32fast::hash(base));
    let kept = || fs::read_dir(&folder).into_iter().flatten().flatten();
    for entry in kept().filter(|it| it.file_name().to_string_lossy().starts_with(&prefix)) {
        // A damaged one has another checksum than its name says.
        if let Some(base) = fs::read(entry.path()).ok().filter(|it| entry.file_name() == *name(it))
        {
            return Ok(base);
        }
    }

    say!("Building the interpreter and the packages. Later builds reuse them, and are quick.");
    let base = build()?;
    kept().for_each(|superseded| _ = fs::remove_file(superseded.path()));
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(".gitignore"), "*\n"))
        .with_context(|| format!("cannot write to {}", folder.readable()))?;
    write_component(&folder.join(name(&base)), &base)?;
    Ok(base)
}

/// The WIT to compile a base from: the plugin's own world, if the base is to export its tools, and
/// `items`, such as `import toolyard:source/source@0.1.0;`. The declaration stays as it is.
pub(super) fn base_world(own: Option<&Section>, items: &str) -> Result<Section> {
    const WORLD: &str = "toolyard-base";
    let mut packages = vec![vec![file("source.wit", interpreted::WIT)]];
    let mut include = String::new();
    match own {
        Some(own) => {
            include = format!("include %{};", own.world);
            packages.extend(packages_of(own));
        }
        None => packages.push(vec![file("package.wit", "package toolyard:base;")]),
    }
    let world = file("toolyard-base.wit", &format!("world {WORLD} {{ {include} {items} }}"));
    packages.last_mut().expect("one was just added").push(world);
    Ok(PluginWit::parse(packages, Some(WORLD)).map_err(|problem| anyhow!(problem))?.section)
}

pub(super) fn packages_of(section: &Section) -> Vec<Vec<WitFile>> {
    let packages = section.packages.iter();
    packages.map(|files| files.iter().map(|it| file(&it.name, &it.text)).collect()).collect()
}

fn file(name: &str, text: &str) -> WitFile {
    WitFile { path: name.into(), text: text.into() }
}

/// The finished plugin.
pub(super) fn attach(mut base: Vec<u8>, source: &[u8], declaration: Section) -> Result<Vec<u8>> {
    interpreted::attach(&mut base, source);
    Ok(toolyard_wit::embed(base, declaration)?)
}
