//! A plugin's WIT as its author keeps it: one file, or a folder with an optional `deps/`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use wit_parser::{PackageName, Resolve, SourceMap, UnresolvedPackageGroup, WorldId};

use crate::section::{self, Section, SourceFile};
pub use crate::supplied::offered;
use crate::{supplied, tag_check};

/// A WIT file, with the path that messages call it by.
#[derive(Clone)]
pub struct WitFile {
    pub path: PathBuf,
    pub text: String,
}

/// A plugin's WIT, parsed with every `@unstable` feature on, and with its doc tags checked.
pub struct PluginWit {
    pub resolve: Resolve,
    pub world: WorldId,
    pub section: Section,
}

/// Reads a WIT file or folder into the section that the SDK's macro would embed for it.
pub fn read_wit(path: &Path, world: Option<&str>) -> Result<Section, String> {
    Ok(PluginWit::parse(read_packages(path)?, world)?.section)
}

/// Reads the packages at `path`, the plugin's own last.
pub fn read_packages(path: &Path) -> Result<Vec<Vec<WitFile>>, String> {
    let deps = path.join("deps");
    let mut places = if deps.is_dir() { entries(&deps)? } else { Vec::new() };
    places.retain(|place| place.is_dir() || is_wit(place));
    places.push(path.to_owned());
    places.iter().map(|place| read_package(place)).collect()
}

fn read_package(place: &Path) -> Result<Vec<WitFile>, String> {
    let paths = if place.is_dir() {
        entries(place)?.into_iter().filter(|path| is_wit(path)).collect()
    } else if place.exists() && !place.is_file() {
        Vec::new()
    } else {
        vec![place.to_owned()]
    };
    if paths.is_empty() {
        return Err(format!("{} holds no .wit file", place.display()));
    }
    let read_file = |path: PathBuf| {
        let text = read_text(&path).map_err(|error| unreadable(&path, &error))?;
        Ok(WitFile { path, text })
    };
    paths.into_iter().map(read_file).collect()
}

/// Undoes what Windows editors and PowerShell's `>` add, which must not change the built plugin.
fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let text = match bytes.strip_prefix(b"\xff\xfe") {
        Some(utf16) => {
            let units = utf16.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit));
            char::decode_utf16(units).collect::<Result<String, _>>().map_err(io::Error::other)?
        }
        None => String::from_utf8(bytes).map_err(io::Error::other)?,
    };
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>())
        .map_err(|error| unreadable(folder, &error))?;
    paths.sort();
    Ok(paths)
}

/// Whether `path` is a file whose name ends in `.wit`.
pub fn is_wit(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wit"))
        && path.is_file()
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}

impl PluginWit {
    /// Parses `packages`, of which the last is the plugin's own. `toolyard:plugin` and WASI
    /// need not be among them. `world` may be left out if the plugin declares only one.
    pub fn parse(packages: Vec<Vec<WitFile>>, world: Option<&str>) -> Result<Self, String> {
        let mut named: Vec<(PackageName, Vec<WitFile>)> = Vec::new();
        let mut groups = Vec::new();
        for files in packages.into_iter().rev() {
            let group = parse_package(&files)?;
            if named.iter().all(|(name, _)| *name != group.main.name) {
                named.push((group.main.name.clone(), files));
                groups.push(group);
            }
        }
        while let Some(files) = next_supplied(&groups)? {
            let group = parse_package(&files)?;
            named.push((group.main.name.clone(), files));
            groups.push(group);
        }

        let mut resolve = Resolve { all_features: true, ..Resolve::default() };
        let own = groups.remove(0);
        let own = resolve.push_groups(own, groups).map_err(|e| e.render(&resolve.source_map))?;
        let world = resolve.select_world(&[own], world).map_err(|error| format!("{error:#}"))?;
        tag_check::check(&resolve, world, &named[0].1)?;

        // Packages are allocated after those they use.
        named.sort_by_key(|(name, _)| {
            let id = resolve.package_names[name];
            (id == own, id)
        });
        let section = Section {
            version: section::VERSION,
            world: resolve.worlds[world].name.clone(),
            packages: named.iter().map(|(_, files)| files.iter().map(stored).collect()).collect(),
        };
        Ok(Self { resolve, world, section })
    }
}

/// A package that `groups` use and lack, and that toolyard supplies.
fn next_supplied(groups: &[UnresolvedPackageGroup]) -> Result<Option<Vec<WitFile>>, String> {
    let packages = || groups.iter().flat_map(|group| group.nested.iter().chain([&group.main]));
    let used = packages().flat_map(|package| package.foreign_deps.keys());
    let mut lacking = used.filter(|name| packages().all(|package| package.name != **name));
    lacking.find_map(|name| supplied::package(name).transpose()).transpose()
}

fn parse_package(files: &[WitFile]) -> Result<UnresolvedPackageGroup, String> {
    let mut sources = SourceMap::new();
    for file in files {
        sources.push(&file.path, &file.text);
    }
    sources.parse().map_err(|(sources, error)| error.render(&sources))
}

fn stored(file: &WitFile) -> SourceFile {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    SourceFile { name, text: file.text.clone() }
}
