//! Tells from a failed command's output what the confinement withheld, where that can be told.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toolyard_files::tidy;

use super::confine::ConfinementKind;
use super::environment::is_passed;
use crate::policy::Exec;

const MOST_OF_A_KIND: usize = 3;
const ABSENCES: [&str; 3] = ["no such file", "not found", "enoent"];
const DENIALS: [&str; 4] = ["permission denied", "read-only file", "eacces", "not permitted"];

pub(super) struct FailedCommand<'a> {
    pub line: &'a str,
    pub output: &'a str,
    pub exec: &'a Exec,
    pub kind: ConfinementKind,
    pub root: &'a Path,
    /// The command's own home folder.
    pub home: &'a Path,
    pub temporary: &'a Path,
    pub hidden: &'a [PathBuf],
    pub readable: &'a [PathBuf],
    /// What no setting opens.
    pub closed: &'a [PathBuf],
}

impl FailedCommand<'_> {
    pub fn hints(&self) -> Vec<String> {
        let mentions =
            |line: &str, signs: &[&str]| signs.iter().any(|it| line.to_lowercase().contains(it));
        let complains = |line: &&str| mentions(line, &ABSENCES) || mentions(line, &DENIALS);
        let words = self.output.lines().filter(complains).flat_map(|line| {
            let is_denial = mentions(line, &DENIALS);
            line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c))
                .filter(|it| !it.is_empty())
                .map(move |word| (Path::new(word), is_denial))
        });
        let paths: BTreeSet<_> =
            words.filter_map(|(path, is_denial)| self.about_path(path, is_denial)).collect();
        let mut hints: Vec<_> = paths.into_iter().take(MOST_OF_A_KIND).collect();
        hints.extend(self.variables().into_iter().take(MOST_OF_A_KIND).map(|name| {
            format!("The variable {name} is withheld from commands. `env` under [exec] in toolyard.toml passes it on.")
        }));
        let output = self.output.to_lowercase();
        let offline = [
            "network is unreachable",
            "name resolution",
            "could not resolve host",
            "eai_again",
            "connection refused",
            "econnrefused",
            "failed to connect",
        ];
        if offline.iter().any(|it| output.contains(it)) {
            hints.push("A command reaches other servers only through its HTTP proxy, and only those in `net` under [exec] in toolyard.toml.".into());
        }
        if output.contains("not a git repository")
            && self.root.ancestors().skip(1).any(|it| it.join(".git").exists())
        {
            hints.push(
                "This scope's folder lies below the top of its repository, so it has no git."
                    .into(),
            );
        }
        if self.kind == ConfinementKind::Landlock
            && output.contains("not permitted")
            && ["listen", "bind"].iter().any(|it| output.contains(it))
        {
            hints.push(
                "This machine allows no user namespaces, so a command cannot listen on a port."
                    .into(),
            );
        }
        hints
    }

    fn about_path(&self, path: &Path, is_denial: bool) -> Option<String> {
        let in_home = path.strip_prefix(self.home).ok().zip(std::env::home_dir());
        // Landlock denies a file and does not hide it, so there only `~` makes one seem absent.
        let is_absent = self.kind == ConfinementKind::Landlock && !is_denial && in_home.is_none();
        let path = in_home.map_or_else(|| self.root.join(path), |(rest, home)| home.join(rest));
        let path = tidy(&path);
        if let Ok(rest) = path.strip_prefix(self.root) {
            let is_hidden = self.hidden.iter().any(|hidden| path.starts_with(hidden));
            return is_hidden.then(|| {
                format!("{} is hidden. In toolyard.toml, `hide` lists rules and `expose` lifts a default.", rest.display())
            });
        }
        let (shown, is_in) =
            (path.display(), |folders: &[PathBuf]| folders.iter().any(|it| path.starts_with(it)));
        // Only the words are judged: whether the file exists is not the command's to learn.
        if is_in(self.readable)
            || path.starts_with("/proc")
            || path.starts_with("/dev")
            || path.parent().is_none()
        {
            None
        } else if path.starts_with(self.temporary) || path.parent() == Some(Path::new("/tmp")) {
            Some("Each command gets an empty $TMPDIR for its temporary files, and does not see the machine's /tmp.".into())
        } else if is_in(self.closed) {
            Some(format!(
                "{shown} is outside this scope or is toolyard's own, so no command reaches it."
            ))
        } else if is_absent {
            None
        } else {
            Some(format!(
                "{shown} is outside what commands see, and may not exist at all. \
                 If it does, `read` under [exec] in toolyard.toml lets them read it. \
                 They write only to the workspace, $HOME and $TMPDIR."
            ))
        }
    }

    /// Those of the host's variables that the command or its output names.
    fn variables(&self) -> BTreeSet<&str> {
        let own =
            ["HOME", "PWD", "TMPDIR", "TERM", "SHELL", "PAGER", "RUST_BACKTRACE", "RUSTUP_HOME"];
        let words = [self.line, self.output]
            .into_iter()
            .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        words
            .filter(|word| word.len() > 2 && !word.bytes().any(|byte| byte.is_ascii_lowercase()))
            .filter(|word| {
                !own.contains(word) && !word.ends_with("_PROXY") && !is_passed(word, self.exec)
            })
            .filter(|word| std::env::var_os(word).is_some())
            .collect()
    }
}
