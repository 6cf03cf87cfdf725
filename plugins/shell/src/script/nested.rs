//! Prepares the shell code that a script goes on to run: that of `eval`, `trap`, `bash -c`, `source`
//! and script files. bashkit shows each command's arguments beforehand, but not what it then reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bashkit::hooks::ToolEvent;
use bashkit::{Builtin, BuiltinContext, ExecResult, ExecutionPlan, Result, async_trait};

use super::{Input, prepare};
use crate::allowlist::{Allowlist, is_offered};
use crate::commands::{evaluate, quoted};
use crate::expected::{Expected, RELAY};
use crate::windows::{self, is_separator, own_form};

/// As the first word of an `eval`, says that its code needs no preparing.
pub const PREPARED: &str = "__prepared";

/// Stands for `export -f`.
pub const EXPORT_FUNCTIONS: &str = "__export_functions";

/// `LAUNCHER STATUS KIND NAME` prints `command` if the name is a file's, and ends with the status.
pub const LAUNCHER: &str = "__launcher";

/// Runs a shell's standard input as its script.
const RUN_INPUT: &str = "IFS= read -r -d '' __script || :; eval \"$__script\"";

#[derive(Clone)]
pub struct Nested {
    is_concurrent: bool,
    allowlist: Allowlist,
    expected: Expected,
    has_exported_functions: Arc<AtomicBool>,
}

impl Nested {
    pub fn new(is_concurrent: bool, allowlist: &Allowlist, expected: &Expected) -> Self {
        let (allowlist, expected) = (allowlist.clone(), expected.clone());
        Self { is_concurrent, allowlist, expected, has_exported_functions: Arc::default() }
    }

    /// To be called before each command.
    pub fn watch(&self, event: &mut ToolEvent) {
        let args = &mut event.args;
        let first = usize::from(args.first().is_some_and(|it| it == "--"));
        match event.name.as_str() {
            "eval" if args.first().is_some_and(|it| it == PREPARED) => _ = args.remove(0),
            "eval" if args.get(first).is_some_and(|it| !it.starts_with('-')) => {
                *args = vec![self.prepare(args[first..].join(" "), Input::Unshared)];
            }
            "trap" if args.len() > first + 1 && !args[first].starts_with('-') => {
                args[first] = self.prepare(args[first].clone(), Input::Unshared);
            }
            "source" | "." if args.len() > first => {
                let nested = self.clone();
                relay(&mut args[first]);
                self.expected.text(&args[first], move |code| {
                    nested.prepare(windows::script_text(code), Input::Shared)
                });
            }
            "bash" | "sh" => self.start_shell(&event.name, args),
            // bashkit looks for no name that has a slash.
            "command"
                if args.first().is_some_and(|it| matches!(&**it, "-v" | "-V" | "type"))
                    && args.iter().any(|it| it.contains('/')) =>
            {
                *args = evaluating(look_up(args));
            }
            // bash gives the script its full path as `$0`.
            "exec"
                if args
                    .first()
                    .is_some_and(|it| it.contains('/') && !it.starts_with(['/', '-'])) =>
            {
                args[0] = args[0].strip_prefix("./").unwrap_or(&args[0]).into();
                *args = evaluating(format!("command \"$PWD\"/{}", quoted(args)));
            }
            "command" | "exec" | "env" => {
                let only_asks = args.first().is_some_and(|it| it == "-v" || it == "-V");
                let is_setting = |word: &str| word.contains('=') && event.name == "env";
                let name = args.iter_mut().find(|word| !word.starts_with('-') && !is_setting(word));
                if let Some(path) = name.filter(|it| !self.allowlist.allows(it) && !only_asks) {
                    *path = own_form(path.as_ref()).display().to_string();
                    let (nested, name) = (self.clone(), path.clone());
                    self.expected.program(path, move |code| {
                        nested.allowlist.found(&name);
                        nested.program(windows::script_text(code))
                    });
                }
            }
            _ => {}
        }
    }

    fn start_shell(&self, name: &str, args: &mut Vec<String>) {
        let (mut letters, mut at) = (String::new(), 0);
        while let Some(word) = args.get(at).filter(|it| it.starts_with(['-', '+'])) {
            at += 1;
            match word.as_str() {
                "-" | "--" => break,
                "--help" | "--version" => return,
                "--rcfile" | "--init-file" => at += 1,
                _ if word.starts_with("--") => {}
                _ => {
                    letters += word;
                    at += word.matches(['o', 'O']).count();
                }
            }
        }
        if letters.contains('n') || at > args.len() {
            return;
        }
        match args.get_mut(at) {
            Some(code) if letters.contains('c') => *code = self.child(code.clone()),
            None if letters.contains('c') => {}
            Some(file) if !letters.contains('s') => {
                let nested = self.clone();
                relay(file);
                self.expected.text(file, move |code| nested.child(windows::script_text(code)));
            }
            _ => {
                let start = at - usize::from(at > 0 && matches!(&*args[at - 1], "-" | "--"));
                let code = format!("{}{RUN_INPUT}", self.imports());
                args.splice(start..at, ["-c".into(), code, name.into()]);
            }
        }
    }

    /// Code that cannot be prepared does not run, and fails the call.
    fn prepare(&self, code: String, input: Input) -> String {
        prepare(code, self.is_concurrent, input).unwrap_or_else(|problem| {
            self.allowlist.lack(problem);
            "(exit 2)".into()
        })
    }

    fn imports(&self) -> String {
        match self.has_exported_functions.load(Ordering::Relaxed) {
            true => format!("eval {PREPARED} \"${{__functions-}}\"; "),
            false => String::new(),
        }
    }

    fn child(&self, code: String) -> String {
        self.imports() + &self.prepare(code, Input::Shared)
    }

    /// A file that is run by its path goes to the interpreter that its first line names.
    fn program(&self, code: String) -> String {
        let Some(line) = code.strip_prefix("#!").and_then(|it| it.split('\n').next()) else {
            return self.child(code);
        };
        if line.ends_with('\r') {
            return "echo \"$0: cannot execute: its lines end in CRLF\" >&2; (exit 127)".into();
        }
        let base = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        let mut words: Vec<_> = line.split([' ', '\t']).filter(|it| !it.is_empty()).collect();
        if words.first().is_some_and(|it| base(it) == "env") {
            words.remove(0);
            words.retain(|word| *word != "-S");
        }
        let body = || self.child(code[line.len() + 2..].into());
        let (name, flags) = (base(words.first().unwrap_or(&"sh")), words.get(1..).unwrap_or(&[]));
        let flags = quoted(&flags.iter().map(|it| it.to_string()).collect::<Vec<_>>());
        match name.as_str() {
            "bash" | "sh" if flags.is_empty() => body(),
            "bash" | "sh" => format!("set {flags} -- \"$@\"; {}", body()),
            _ => format!("{} {flags} \"$0\" \"$@\"", quoted(&[name])),
        }
    }
}

/// The code for a `command -v`, `command -V` or `command type` with a path among its names.
fn look_up(args: &[String]) -> String {
    let (asking, names) =
        args.split_at(1 + args[1..].iter().take_while(|it| it.starts_with('-')).count());
    let has =
        |letters: &[char]| asking.iter().any(|it| it.starts_with('-') && it.contains(letters));
    // `type` needs to find all names, and `command` only one.
    let (start, change) =
        if args[0] == "type" { (0, "|| __missing=1") } else { (1, "&& __missing=0") };
    let mut code = format!("(__missing={start}; ");
    for name in names {
        let word = quoted(std::slice::from_ref(name));
        let (answer, complaint) = match (has(&['t']), has(&['p', 'P', 'v'])) {
            (true, _) => ("echo file".into(), ""),
            (_, true) => (format!("printf '%s\\n' {word}"), ""),
            _ => (format!("printf '%s is %s\\n' {word} {word}"), "bash: type: %s: not found\\n"),
        };
        code += &match name.contains('/') {
            true => format!(
                "if test -f {word} && test -x {word}; then {answer}; \
                 else printf '{complaint}' {word} >&2; false; fi {change}; "
            ),
            false => format!("command {} {word} {change}; ", quoted(asking)),
        };
    }
    code + "exit $__missing) && :"
}

fn evaluating(code: String) -> Vec<String> {
    vec!["eval".into(), PREPARED.into(), code]
}

/// Only the interpreter can read what `<(…)` names.
fn relay(file: &mut String) {
    if file.starts_with("/dev/fd/") {
        file.insert_str(0, RELAY);
    }
}

/// As [`EXPORT_FUNCTIONS`], puts their text in the environment.
#[async_trait]
impl Builtin for Nested {
    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        self.has_exported_functions.store(true, Ordering::Relaxed);
        let names = quoted(context.args);
        let script = format!(
            "export -f {names} && __functions=\"${{__functions-}}\n$(declare -f {names})\" && \
             export __functions"
        );
        Ok(Some(evaluate(script, context)))
    }

    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        Ok(ExecResult::default())
    }
}

pub struct Launcher;

#[async_trait]
impl Builtin for Launcher {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let is_file = matches!(context.args, [_, kind, name, ..] if name.contains(is_separator) || kind.starts_with("file") && !is_offered(name));
        let status = context.args.first().and_then(|it| it.parse().ok()).unwrap_or(0);
        Ok(ExecResult::with_code(if is_file { "command" } else { "" }, status))
    }
}
