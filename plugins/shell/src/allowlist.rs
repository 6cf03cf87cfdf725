//! Which commands a script may run.
//!
//! A command that is not allowed is never registered with the interpreter, so there is no way to it
//! through `xargs`, `find -exec`, `eval` or anything else.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use bashkit::hooks::ToolEvent;
use bashkit::{Bash, Builtin, BuiltinContext, CommandResolver, ExecResult, async_trait};

use crate::windows::is_separator;

/// Part of the language, and always allowed.
const SHELL_BUILTINS: &str = ". : [ alias bash break builtin caller cd command continue declare \
    dirs echo eval exec exit export false getopts hash jobs kill let local mapfile popd printf pushd \
    pwd read readarray readonly return set sh shift shopt source test trap true type typeset umask \
    unalias unset wait";

/// Left out: what needs a network or owners, and what would describe a made-up machine.
const DEFAULT_COMMANDS: &str = "awk base64 basename bc bunzip2 bzcat bzip2 cat chmod cksum cmp column \
    comm cp cut date diff dirname du egrep env envsubst expand expr fgrep file find fmt fold grep gunzip \
    gzip head hexdump iconv join jq ln ls md5sum mkdir mktemp mv nl numfmt od paste patch printenv \
    readlink realpath rev rg rm rmdir sed seq sha1sum sha256sum sha512sum shuf sleep sort split stat \
    strings tac tail tar tee timeout touch tr tree truncate tsort unexpand uniq unzip uuidgen wc \
    which xargs xxd yes yq zcat zip";

/// A refusal names at most this many commands.
const MAX_NAMED: usize = 5;

/// Whether a name is a command by default.
pub fn is_offered(name: &str) -> bool {
    SHELL_BUILTINS.split(' ').chain(DEFAULT_COMMANDS.split(' ')).any(|it| it == name)
}

#[derive(Clone)]
pub struct Allowlist {
    commands: Arc<BTreeSet<String>>,
    refused: Arc<Mutex<BTreeSet<String>>>,
    lacking: Arc<OnceLock<String>>,
}

impl Allowlist {
    /// `configured` is a list with spaces between, which replaces the default one.
    pub fn new(configured: Option<&str>) -> Self {
        let commands = configured.unwrap_or(DEFAULT_COMMANDS).split_whitespace();
        let commands = Arc::new(commands.map(String::from).collect());
        Self { commands, refused: Arc::default(), lacking: Arc::default() }
    }

    pub fn allows(&self, name: &str) -> bool {
        self.commands.contains(name) || SHELL_BUILTINS.split(' ').any(|builtin| builtin == name)
    }

    /// Notes a refusal by `command NAME`, which does not ask the resolver, and a mask that would
    /// have no effect.
    pub fn watch(&self, event: &mut ToolEvent) {
        let word = event.args.iter().find(|word| !matches!(word.as_str(), "-p" | "-S" | "--"));
        match (event.name.as_str(), word) {
            ("command", Some(name))
                if !name.starts_with('-') && !name.contains(is_separator) && !self.allows(name) =>
            {
                self.refused.lock().unwrap().insert(name.clone());
            }
            ("umask", Some(mask)) if mask.trim_start_matches('0') != "22" => {
                self.lack(
                    "A umask other than 022 is not supported by this shell. Use `chmod`.".into(),
                );
                event.args = vec!["-?".into()];
            }
            _ => {}
        }
    }

    /// Takes back the refusal of a name that `PATH` has led to a script.
    pub fn found(&self, name: &str) {
        self.refused.lock().unwrap().remove(name);
    }

    /// Fails the call, since the script met something that the shell cannot do.
    pub fn lack(&self, problem: String) {
        _ = self.lacking.set(problem);
    }

    /// Explains what was refused, if anything was.
    pub fn refusal(&self, bash: &Bash) -> Option<String> {
        let refused = self.refused.lock().unwrap();
        if refused.is_empty() {
            return self.lacking.get().cloned();
        }
        let refused: Vec<_> =
            refused.iter().take(MAX_NAMED).map(|name| format!("`{name}`")).collect();
        let mut allowed = bash.builtin_names();
        allowed.retain(|name| self.commands.contains(name));
        let allowed =
            if allowed.is_empty() { " nothing".into() } else { format!(": {}", allowed.join(" ")) };
        Some(format!(
            "Refused: {}. The shell starts no programs. Beside bash's own builtins, it allows{allowed}. \
             `commands` under [plugins.coding] replaces this list.",
            refused.join(", "),
        ))
    }
}

/// Asked about each name that the interpreter does not have.
impl CommandResolver for Allowlist {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        Some(Arc::new(Refuse { name: name.into(), allowlist: self.clone() }))
    }
}

struct Refuse {
    name: String,
    allowlist: Allowlist,
}

#[async_trait]
impl Builtin for Refuse {
    async fn execute(&self, _: BuiltinContext<'_>) -> bashkit::Result<ExecResult> {
        self.allowlist.refused.lock().unwrap().insert(self.name.clone());
        Ok(ExecResult::err(format!("bash: {}: command not allowed\n", self.name), 127))
    }
}
