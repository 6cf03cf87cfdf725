//! The packages that a plugin's WIT may use without holding a copy: toolyard's own, and WASI.

use wit_parser::PackageName;

use crate::source::WitFile;

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        [$(($name, include_str!(concat!("../", $folder, $name, ".wit")))),*]
    };
}

type Files<const N: usize> = [(&'static str, &'static str); N];

const PLUGIN_0_1_0: Files<5> = files!("": "answer", "files", "system", "types", "world");
const PLUGIN_0_1_1: Files<5> = files!("0.1.1/": "answer", "files", "system", "types", "world");
const WASI: Files<8> =
    files!("wasi/": "cli", "clocks", "config", "filesystem", "http", "io", "random", "sockets");

/// The newest `toolyard:plugin`.
pub fn offered() -> Vec<WitFile> {
    PLUGIN_0_1_1.iter().map(|(name, text)| file(name, (*text).into())).collect()
}

/// None for a package that is the author's to bring.
pub(crate) fn package(name: &PackageName) -> Result<Option<Vec<WitFile>>, String> {
    let version = name.version.as_ref().map(ToString::to_string).unwrap_or_default();
    let use_instead = |version: &str| {
        let PackageName { namespace, name: package, .. } = name;
        Err(format!("toolyard does not supply `{name}`: use `{namespace}:{package}@{version}`"))
    };
    let wasi = WASI.iter().find(|(package, _)| name.namespace == "wasi" && name.name == *package);
    let files = match (name.namespace.as_str(), name.name.as_str(), version.as_str(), wasi) {
        ("toolyard", "plugin", "0.1.0", _) => {
            PLUGIN_0_1_0.iter().map(|(name, text)| file(name, (*text).into())).collect()
        }
        ("toolyard", "plugin", "0.1.1", _) => offered(),
        ("toolyard", "plugin", ..) => return use_instead("0.1.1"),
        (.., None) => return Ok(None),
        (_, "config", "0.2.0-draft" | "0.2.0-rc.1", Some((name, text))) => {
            vec![file(name, text.replace("0.2.0-draft", &version))]
        }
        (_, "config", ..) => return use_instead("0.2.0-rc.1"),
        (.., Some((name, text))) => match patch_of(&version) {
            Some(patch) => vec![file(name, as_of(text, patch))],
            None => return use_instead("0.2.0"),
        },
    };
    Ok(Some(files))
}

/// Whether this is a file of one of these packages.
#[cfg(feature = "components")]
pub(crate) fn is_supplied(text: &str) -> bool {
    text.starts_with("// Supplied by toolyard")
        || text.lines().any(|line| line.starts_with("package toolyard:plugin@"))
}

fn file(name: &str, text: String) -> WitFile {
    WitFile { path: format!("{name}.wit").into(), text }
}

fn patch_of(version: &str) -> Option<u32> {
    version.strip_prefix("0.2.")?.parse().ok()
}

/// A WASI package as version 0.2.`patch` had it. A compiler joins it with the version that its own
/// runtime imports, and fails if the older of the two has a function that the newer lacks.
fn as_of(text: &str, patch: u32) -> String {
    let mut kept = String::new();
    let mut since = 0;
    for line in text.lines() {
        let gate = line.trim().strip_prefix("@since(version = ");
        if let Some(version) = gate.and_then(|rest| patch_of(rest.strip_suffix(')')?)) {
            since = version;
        } else if std::mem::take(&mut since) <= patch || !line.contains("func(") {
            kept += &line.replace("@0.2.0", &format!("@0.2.{patch}"));
            kept.push('\n');
        }
    }
    kept
}
