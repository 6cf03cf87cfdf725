//! `timeout`, and the exit status of `xargs`. Both have the interpreter run other commands.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use bashkit::{
    Builtin, BuiltinContext, ExecResult, ExecutionPlan, Result, SubCommand, async_trait,
};

use super::flags::Arguments;
use crate::script::{PREPARED, may_be_file};

/// `STEP RUN COMMAND…` runs one of the commands of an `xargs`, and `STEP RUN:STATUS` notes how it ended.
/// Both words are private-use characters, which `xargs -I` will not be asked to replace.
pub const STEP: &str = "\u{E000}";

const TIMEOUT_FLAGS: &str = "k|kill-after= s|signal= foreground preserve-status";
const XARGS_FLAGS: &str = "0|null a|arg-file= d|delimiter= E= e|eof? I= i|replace? L= l|max-lines? \
    n|max-args= P|max-procs= r|no-run-if-empty s|max-chars= x|exit process-slot-var=";
const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM";

fn command(words: &[String], context: &BuiltinContext) -> SubCommand {
    let mut words = words.iter().cloned();
    SubCommand {
        name: words.next().unwrap_or_default(),
        args: words.collect(),
        stdin: context.stdin.cloned(),
        assignments: Vec::new(),
    }
}

/// A file that is run through `command` gets its code prepared.
fn launched(words: &[String]) -> Vec<String> {
    let is_file = words.first().is_some_and(|name| may_be_file(name));
    is_file.then(|| "command".into()).into_iter().chain(words.iter().cloned()).collect()
}

/// Only a script can see the status of the command before.
pub fn evaluate(script: String, context: &BuiltinContext) -> ExecutionPlan {
    ExecutionPlan::Batch {
        commands: vec![command(&["eval".into(), PREPARED.into(), script], context)],
    }
}

pub fn quoted(words: &[String]) -> String {
    let quoted: Vec<_> =
        words.iter().map(|it| format!("'{}'", it.replace('\'', "'\\''"))).collect();
    quoted.join(" ")
}

/// The flags before the first operand, and the words from there on.
fn leading<'a>(
    list: &'static str,
    words: &'a [String],
) -> std::result::Result<(Arguments, &'a [String]), String> {
    for end in 1..=words.len() {
        if let Ok(args) = Arguments::parse(list, &words[..end])
            && !args.operands.is_empty()
        {
            return Ok((args, &words[end - 1..]));
        }
    }
    Ok((Arguments::parse(list, words)?, &[]))
}

pub struct Timeout;

impl Timeout {
    fn plan(context: &BuiltinContext) -> std::result::Result<ExecutionPlan, String> {
        let (args, rest) = leading(TIMEOUT_FLAGS, context.args)?;
        let [time, words @ ..] = rest else { return Err("missing operand".into()) };
        if words.is_empty() {
            return Err("missing command".into());
        }
        let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
        let with_unit = units.iter().find_map(|(it, size)| Some((time.strip_suffix(*it)?, *size)));
        let (number, unit) = with_unit.unwrap_or((time, 1.0));
        let seconds = number.parse::<f64>().ok().filter(|it| *it >= 0.0);
        let seconds = seconds.ok_or_else(|| format!("invalid time interval '{time}'"))? * unit;
        let name = args.flags.iter().rfind(|flag| flag.0 == "s").map_or("TERM", |flag| &flag.1);
        let is_named = |it: &str| it == name.to_ascii_uppercase().trim_start_matches("SIG");
        let signal = (1..)
            .zip(SIGNALS.split(' '))
            .find(|(number, it)| is_named(it) || name.parse() == Ok(*number))
            .ok_or_else(|| format!("the signal '{name}' is not supported by this shell"))?
            .0;
        // The interpreter reports 124 or, as if for KILL, 137.
        if signal != 9 && args.flags.iter().any(|flag| flag.0 == "preserve-status") {
            let status = format!("(exit $(($? == 137 ? {} : $?)))", 128 + signal);
            return Ok(evaluate(format!("timeout -sKILL {} || {status}", quoted(rest)), context));
        }
        Ok(ExecutionPlan::Timeout {
            duration: Duration::from_secs_f64(if seconds == 0.0 { 1e6 } else { seconds.min(1e6) }),
            preserve_status: signal == 9,
            command: command(&launched(words), context),
        })
    }
}

#[async_trait]
impl Builtin for Timeout {
    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        Ok(Self::plan(context).ok())
    }

    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        if matches!(context.args, [only] if only == "--help" || only == "--version") {
            return Ok(ExecResult::ok(super::flags::help("timeout", TIMEOUT_FLAGS) + "\n"));
        }
        let problem = Self::plan(&context).err().unwrap_or_default();
        Ok(ExecResult::err(format!("timeout: {problem}\n"), 125))
    }
}

/// Has `xargs` run its commands through [`Step`]. With `-t` it gets its status right by itself.
pub fn tally_xargs(words: &mut Vec<String>) {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let Ok((mut args, rest @ [_, ..])) = leading(XARGS_FLAGS, words) else { return };
    let run = char::from_u32(0xF_0000 + RUNS.fetch_add(1, Ordering::Relaxed) % 0x1_0000);
    let added = [STEP.to_owned(), run.into_iter().collect()];
    for (_, limit) in args.flags.iter_mut().filter(|flag| flag.0 == "s") {
        if let Ok(size) = limit.parse::<u32>() {
            *limit = (u64::from(size) + added.join(" ").len() as u64 + 1).to_string();
        }
    }
    *words = [&args.spelled(XARGS_FLAGS), &added[..], rest].concat();
}

/// The status so far of each `xargs` in which a command has failed.
#[derive(Default)]
pub struct Step(Mutex<BTreeMap<String, i32>>);

#[async_trait]
impl Builtin for Step {
    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        let [run, words @ ..] = context.args else { return Ok(None) };
        if run.len() > 4 || self.0.lock().unwrap().get(run).is_some_and(|status| *status > 123) {
            return Ok(None);
        }
        let script = format!("{} && {STEP} {run}:0 || {STEP} {run}:$?", quoted(&launched(words)));
        Ok(Some(evaluate(script, context)))
    }

    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let word = context.args.first().map_or("", String::as_str);
        let (run, ended) = word.split_once(':').unwrap_or((word, "0"));
        let mut runs = self.0.lock().unwrap();
        let mut message = "";
        match ended {
            _ if runs.get(run) == Some(&124) => {}
            "0" => {}
            "255" => {
                message = "xargs: a command exited with status 255; aborting\n";
                runs.insert(run.into(), 124);
            }
            _ => _ = runs.insert(run.into(), 123),
        }
        Ok(ExecResult::err(message, runs.get(run).copied().unwrap_or(0)))
    }
}
