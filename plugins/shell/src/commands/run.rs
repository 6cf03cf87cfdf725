//! Runs a command of the table for the interpreter, and turns its streams to bytes and back.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use bashkit::{
    Builtin, BuiltinContext, Command, CommandContext, CommandOutput, CommandStatus, ExecOptions,
    ExecResult, FileSystem, Result, async_trait,
};

use super::call::{Call, Demand, Input, Stop};
use super::flags::{self, Arguments};
use super::{Offer, spelling};
use crate::disk::{Disk, View};
use crate::files::Files;
use crate::{escape, shell};

pub struct Runner {
    pub name: &'static str,
    pub offer: &'static Offer,
    pub files: Arc<Files>,
}

/// Where and how a command was called.
struct Setting<'a> {
    args: &'a [String],
    cwd: &'a Path,
    env: &'a HashMap<String, String>,
    fs: &'a dyn FileSystem,
}

impl Runner {
    /// The finished call, and what it needs of its input if it could not finish.
    async fn run<'a>(
        &'a self,
        setting: &Setting<'a>,
        input: Input,
    ) -> Result<(Call<'a>, Option<Demand>)> {
        let (name, &Offer { flags: list, trouble, run, .. }) = (self.name, self.offer);
        let mut call = Call {
            name,
            list,
            trouble,
            input,
            typed: setting.args,
            args: Arguments::default(),
            cwd: setting.cwd,
            env: setting.env,
            files: &self.files,
            placed: HashMap::new(),
            out: Vec::new(),
            more: None,
            finish: None,
            probe: None,
            probed: Vec::new(),
            err: Vec::new(),
            status: 0,
        };
        // Only the interpreter has the files of `<(…)` and `>(…)`, so they are lent to the command.
        let mut lent = Vec::new();
        for path in
            setting.args.iter().filter_map(|word| Some(Path::new(&word[word.find("/dev/fd/")?..])))
        {
            if let Ok(content) = setting.fs.read_file(path).await {
                let content = escape::decode(&content);
                self.files.write(path, &content)?;
                lent.push((path, content));
            }
        }
        let outcome = match (
            setting.args,
            Arguments::parse(list, &spelling::modernise(name, setting.args)),
        ) {
            ([only], _) if only == "--help" || only == "--version" => {
                call.say(&flags::help(name, list));
                Ok(())
            }
            (_, Ok(args)) => {
                call.args = args;
                run(&mut call)
            }
            (_, Err(message)) => Err(message.into()),
        };
        let mut demand = None;
        match outcome {
            Ok(()) => {}
            Err(Stop::Failed(message)) => call.fail(&message),
            Err(Stop::Needs(needed)) => demand = Some(needed),
            Err(Stop::HandsOver(words, view)) => {
                if let Some(probe) = call.probe.take() {
                    let input = call.input.clone();
                    self.hand_over(&mut call, probe, view).await?;
                    call.probed = std::mem::take(&mut call.out);
                    (call.input, call.err, call.status) = (input, Vec::new(), 0);
                }
                self.hand_over(&mut call, words, view).await?;
                if let Some(finish) = call.finish {
                    finish(&mut call);
                }
            }
        }
        for (path, before) in lent {
            let after = self.files.read(path).unwrap_or_default();
            _ = self.files.remove(path, false);
            if after != before {
                setting.fs.write_file(path, escape::encode(&after).as_bytes()).await?;
            }
        }
        Ok((call, demand))
    }

    /// bashkit's commands can be reached only through an interpreter, so each gets one of its own.
    async fn hand_over(
        &self,
        call: &mut Call<'_>,
        mut words: Vec<String>,
        view: View,
    ) -> Result<()> {
        let builder = shell::interpreter(Disk::new(&self.files, view)).cwd(call.cwd);
        let mut bash =
            call.env.iter().fold(builder, |all, (name, value)| all.env(name, value)).build();
        // That interpreter has a `/dev/fd` of its own.
        for word in words.iter_mut().filter(|word| word.starts_with("/dev/fd/")) {
            if let Ok(content) = self.files.read(Path::new(word)) {
                *word = word.replacen("fd/", "fd-", 1);
                self.files.write(Path::new(word), &content)?;
            }
        }
        let mut options = ExecOptions::new().positional(words);
        if let Input::Here(bytes) = std::mem::replace(&mut call.input, Input::Absent) {
            options = options.stdin(if view == View::Text {
                escape::encode(&bytes).into()
            } else {
                bytes
            });
        }
        let result = bash.exec_with_options(&format!("{} \"$@\"", call.name), options).await?;
        call.out.extend(match view {
            View::Text => escape::decode(result.stdout.as_bytes()),
            View::Bytes => result.stdout.into_bytes(),
        });
        call.err.extend(escape::decode(result.stderr.as_bytes()));
        call.status = call.status.max(result.exit_code);
        Ok(())
    }
}

/// For a command that gets its input whole.
#[async_trait]
impl Builtin for Runner {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let setting =
            Setting { args: context.args, cwd: context.cwd, env: context.env, fs: &*context.fs };
        let input =
            context.stdin_bytes().map_or(Input::Absent, |it| Input::Here(escape::decode(it)));
        let (call, _) = self.run(&setting, input).await?;
        let [stdout, stderr] = [&call.out, &call.err].map(|bytes| escape::encode(bytes).into());
        Ok(ExecResult { stdout, stderr, exit_code: call.status, ..ExecResult::default() })
    }
}

/// For a command that may stand in a pipeline without end.
#[async_trait]
impl Command for Runner {
    async fn execute(&self, context: CommandContext<'_>) -> Result<CommandStatus> {
        let setting =
            Setting { args: context.args, cwd: context.cwd, env: context.env, fs: &*context.fs };
        let (mut input, mut unfinished, mut has_ended) = (Input::Waiting, Vec::new(), false);
        let mut wanted = None;
        loop {
            let (mut call, demand) = self.run(&setting, input).await?;
            if demand.is_none() {
                send(&context.stdout, &call.out).await?;
                for piece in call.more.take().into_iter().flatten() {
                    send(&context.stdout, &piece).await?;
                }
                send(&context.stderr, &call.err).await?;
                if has_ended || !matches!(wanted, Some(Demand::Pieces)) {
                    return Ok(CommandStatus::with_code(call.status));
                }
            }
            wanted = wanted.or(demand);
            let (mut bytes, mut records) = (Vec::new(), 0);
            while !has_ended {
                let chunk = context.stdin.read_chunk().await?;
                has_ended = chunk.is_none();
                unfinished.extend(chunk.unwrap_or_default());
                let kept = if has_ended { 0 } else { escape::unfinished(&unfinished) };
                let piece = escape::decode(&unfinished[..unfinished.len() - kept]);
                unfinished.drain(..unfinished.len() - kept);
                bytes.extend(&piece);
                let is_enough = match wanted {
                    Some(Demand::Records(count, end)) => {
                        records += piece.iter().filter(|byte| **byte == end).count();
                        records >= count
                    }
                    Some(Demand::Bytes(count)) => bytes.len() >= count,
                    // A piece must not end within a character.
                    Some(Demand::Pieces) => bytes.last().is_some_and(u8::is_ascii),
                    _ => false,
                };
                if is_enough {
                    break;
                }
            }
            input = Input::Here(bytes);
        }
    }
}

async fn send(stream: &CommandOutput, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() { Ok(()) } else { stream.write_all(escape::encode(bytes).as_bytes()).await }
}
