//! What a command may read besides its workspace: the system, the toolchains, and what was granted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::mirror::linked_downloads;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /sys/fs/cgroup \
    /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage";

/// Not all of /etc, where services keep their passwords.
const IN_ETC: &str = "alternatives ld.so.cache ld.so.conf ld.so.conf.d ssl/certs ssl/cert.pem \
    ssl/openssl.cnf ca-certificates pki/tls/certs pki/tls/openssl.cnf pki/ca-trust crypto-policies \
    hosts nsswitch.conf passwd group localtime timezone os-release debian_version terminfo fonts \
    services protocols mime.types locale.alias perl maven";

/// Folders of /etc whose names go on with a version.
const VERSIONED_IN_ETC: [&str; 2] = ["python3", "java-"];

/// Version managers, whose programs on `PATH` lead to others anywhere below.
const MANAGERS: [&str; 12] = [
    ".pyenv",
    "pyenv",
    ".rbenv",
    ".nodenv",
    ".nvm",
    ".volta",
    ".asdf",
    ".sdkman",
    ".ghcup",
    "mise",
    "fnm",
    ".linuxbrew",
];

/// What a toolchain keeps beside its `bin`.
const BESIDE_BIN: &str = "lib lib64 libexec include share pkg conf pyvenv.cfg go.env VERSION \
    ssl/openssl.cnf ssl/cacert.pem ssl/cert.pem";

/// Where tools in `~/.local/bin`, and virtual environments, find their interpreters.
const IN_HOME: &str =
    ".local/share/uv/python .local/share/uv/tools .local/share/pipx/venvs .config/git/ignore";

pub(super) const CERTIFICATES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
];

pub(super) fn rustup_home() -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".rustup"));
    env::var_os("RUSTUP_HOME").map(PathBuf::from).or_else(usual).filter(|it| it.is_dir())
}

/// None lies within another, and none holds or lies in one of `closed`. `hides` judges the entries
/// at the top of a granted folder.
pub(super) fn readable(
    granted: &[PathBuf],
    closed: &[PathBuf],
    hides: &dyn Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let mut wanted: Vec<_> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    wanted.extend(IN_ETC.split_whitespace().map(|name| Path::new("/etc").join(name)));
    let is_versioned = |path: &PathBuf| {
        VERSIONED_IN_ETC
            .iter()
            .any(|start| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(start)))
    };
    wanted.extend(children("/etc".as_ref()).filter(is_versioned));
    wanted.extend(CERTIFICATES.into_iter().filter_map(env::var_os).map(PathBuf::from));
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    if let Some(home) = &home {
        wanted.extend(IN_HOME.split_whitespace().map(|rest| home.join(rest)));
        // Cargo fails if it finds this above its folder and cannot read it.
        wanted.extend(
            [".cargo/config.toml", ".cargo/config"]
                .map(|it| home.join(it))
                .into_iter()
                .filter(|it| has_no_login(it)),
        );
    }
    for folder in
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_absolute())
    {
        wanted.extend(toolchain(&folder, home.as_deref()));
    }
    wanted.extend(rustup_home().into_iter().chain(linked_downloads()));

    // Each kind of confinement has its own of these.
    let mut closed = closed.to_vec();
    closed.extend(["/proc", "/dev", "/tmp/.toolyard"].map(PathBuf::from));
    let mut found = BTreeSet::new();
    for (path, is_granted) in
        wanted.iter().map(|it| (it, false)).chain(granted.iter().map(|it| (it, true)))
    {
        let Ok(real) = path.canonicalize() else { continue };
        let mut closed = closed.clone();
        closed.extend(
            is_granted.then(|| children(&real).filter(|it| hides(it))).into_iter().flatten(),
        );
        let links = path.ancestors().filter(|it| it.is_symlink());
        for path in links
            .filter_map(|link| Some(link.parent()?.canonicalize().ok()?.join(link.file_name()?)))
            .chain([real])
        {
            cover(path, &closed, &mut found);
        }
    }
    let mut outermost = Vec::<PathBuf>::new();
    for path in found {
        if !outermost.last().is_some_and(|last| path.starts_with(last)) {
            outermost.push(path);
        }
    }
    outermost
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Adds `path`, or as much of it as lies outside all that is closed.
fn cover(path: PathBuf, closed: &[PathBuf], found: &mut BTreeSet<PathBuf>) {
    if closed.iter().any(|closed| path.starts_with(closed)) {
        return;
    }
    if !path.is_symlink() && closed.iter().any(|closed| closed.starts_with(&path)) {
        children(&path).for_each(|child| cover(child, closed, found));
    } else {
        found.insert(path);
    }
}

/// What the programs in one folder of `PATH` need.
fn toolchain(folder: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let holds_home = |path: &Path| {
        home.zip(path.canonicalize().ok()).is_some_and(|(home, path)| home.starts_with(path))
    };
    if holds_home(folder) {
        return Vec::new();
    }
    let is_manager = |path: &&Path| MANAGERS.iter().any(|name| path.ends_with(name));
    if let Some(manager) = folder.ancestors().filter(is_manager).find(|it| !holds_home(it)) {
        return vec![manager.to_owned()];
    }
    let mut needed = vec![folder.to_owned()];
    match folder.parent().filter(|prefix| folder.ends_with("bin") && !holds_home(prefix)) {
        // Its `share` holds every application's data.
        Some(prefix) if prefix.ends_with(".local") => needed.push(prefix.join("lib")),
        Some(prefix) => {
            needed.extend(BESIDE_BIN.split_whitespace().map(|name| prefix.join(name)));
            needed.extend(prefix.join("go.env").exists().then(|| prefix.join("src")));
        }
        None => {}
    }
    needed
}

fn has_no_login(file: &Path) -> bool {
    let secret = ["token", "pass", "secret", "key", "@"];
    fs::read_to_string(file)
        .is_ok_and(|text| !secret.iter().any(|word| text.to_lowercase().contains(word)))
}
