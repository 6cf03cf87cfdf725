//! The variables that a command gets, and git's settings.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::confine::{ConfinementKind, PROXY};
use super::mirror::Mirror;
use super::readable::{CERTIFICATES, rustup_home};
use crate::policy::Exec;

const PASSED: &str = "PATH LANG LANGUAGE LC_ALL LC_CTYPE TZ USER LOGNAME VIRTUAL_ENV JAVA_HOME GOROOT \
    RUSTUP_TOOLCHAIN PYENV_ROOT PYENV_VERSION GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME \
    GIT_COMMITTER_EMAIL";

/// Nobody is there to answer a question or close an editor.
const UNATTENDED: [(&str, &str); 7] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NODE_USE_ENV_PROXY", "1"),
    ("npm_config_update_notifier", "false"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

/// The user's settings that a commit depends on. None can hold a credential or name a program.
const GIT_KEYS: [(&str, &str); 5] = [
    ("user", "name"),
    ("user", "email"),
    ("core", "autocrlf"),
    ("core", "eol"),
    ("init", "defaultbranch"),
];

pub(super) fn is_passed(name: &str, exec: &Exec) -> bool {
    PASSED
        .split_whitespace()
        .chain(CERTIFICATES)
        .chain(exec.env.iter().map(String::as_str))
        .any(|it| it == name)
}

pub(super) fn variables(
    exec: &Exec,
    kind: ConfinementKind,
    mirror: &Mirror,
    cwd: &Path,
    git_settings: &Path,
) -> Vec<(OsString, OsString)> {
    let mut all = BTreeMap::<OsString, OsString>::new();
    all.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
    all.insert("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into());
    let relocation = mirror.relocation();
    let passed =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(|name| is_passed(name, exec)));
    all.extend(
        passed.map(|(name, value)| (name, OsString::from_vec(relocation.apply(value.as_bytes())))),
    );

    let has_namespaces = kind == ConfinementKind::Namespaces;
    let temporary = if has_namespaces { "/tmp".into() } else { mirror.slot.temporary() };
    let mut places: Vec<(_, PathBuf)> = vec![
        ("HOME", mirror.slot.home()),
        ("TMPDIR", temporary),
        ("PWD", cwd.into()),
        ("GIT_CONFIG_SYSTEM", git_settings.into()),
        ("GIT_CEILING_DIRECTORIES", mirror.slot.folder().into()),
    ];
    places.extend(rustup_home().map(|home| ("RUSTUP_HOME", home)));
    all.extend(places.into_iter().map(|(name, path)| (name.into(), path.into())));

    // A granted server on the machine's loopback lies beyond the proxy, and the command's own before it.
    let is_loopback =
        |rule: &String| ["localhost", "127.", "::1"].iter().any(|it| rule.contains(it));
    let direct = if has_namespaces && !exec.net.iter().any(is_loopback) {
        "localhost,127.0.0.1,::1"
    } else {
        ""
    };
    let proxy = format!("http://{PROXY}");
    for (name, value) in [("http_proxy", &*proxy), ("https_proxy", &*proxy), ("no_proxy", direct)] {
        all.extend([name.to_owned(), name.to_uppercase()].map(|name| (name.into(), value.into())));
    }
    all.into_iter().collect()
}

/// What stands in for the system's and the user's git configuration.
pub(super) fn git_settings() -> String {
    // Packing would turn a small change into a very large one.
    let mut settings = "[gc]\nauto = 0\n[maintenance]\nauto = false\n".to_owned();
    let Some(home) = env::home_dir() else { return settings };
    let ignore = home.join(".config/git/ignore");
    if ignore.is_file() {
        settings += &format!("[core]\nexcludesFile = {ignore:?}\n");
    }
    for file in [".config/git/config", ".gitconfig"] {
        let (text, mut section) =
            (fs::read_to_string(home.join(file)).unwrap_or_default(), String::new());
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                section = name.trim().to_lowercase();
            } else if let Some((key, _)) = line.split_once('=')
                && GIT_KEYS.contains(&(&section, &key.trim().to_lowercase()))
                && !line.ends_with('\\')
            {
                settings += &format!("[{section}]\n{line}\n");
            }
        }
    }
    settings
}
