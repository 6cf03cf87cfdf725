//! A WASI command as a tool: its arguments and stdin come from the call, and what it prints is the
//! answer.

use std::borrow::Cow;

use toolyard_files::readable_size;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;
use wasmtime::component::Val;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::policy::limits::exceeded;
use crate::tool::{Answer, Outcome, Run};

/// Wraps a WASI 0.1 command, so that it meets the same host as every other plugin.
pub(super) fn as_component(bytes: Cow<'_, [u8]>) -> wasmtime::Result<Cow<'_, [u8]>> {
    if !wasmparser::Parser::is_core_wasm(&bytes) {
        return Ok(bytes);
    }
    let mut encoder = wit_component::ComponentEncoder::default();
    let adapted = encoder
        .module(&bytes)
        .and_then(|it| it.adapter(toolyard_wit::PREVIEW_1, ADAPTER)?.encode());
    adapted.map(Cow::Owned).map_err(|error| wasmtime::format_err!("{error:#}"))
}

/// What one run of a command has printed.
pub(super) struct CommandOutput {
    stdout: MemoryOutputPipe,
    stderr: MemoryOutputPipe,
    limit: u64,
}

impl CommandOutput {
    /// `arguments` are the values of `args` and `stdin`.
    pub fn connect(wasi: &mut WasiCtxBuilder, run: &Run, arguments: &[Val]) -> Self {
        wasi.arg(&*run.permit.entitlement.plugin);
        for argument in arguments {
            let Val::Option(Some(given)) = argument else { continue };
            match &**given {
                Val::String(text) => _ = wasi.stdin(MemoryInputPipe::new(text.clone())),
                Val::List(words) => {
                    for word in words {
                        if let Val::String(word) = word {
                            wasi.arg(word);
                        }
                    }
                }
                _ => {}
            }
        }
        let limit = run.limits.request;
        // One byte more tells a full pipe from one that has overflowed.
        let pipe =
            || MemoryOutputPipe::new(limit.saturating_add(1).try_into().unwrap_or(usize::MAX));
        let (stdout, stderr) = (pipe(), pipe());
        wasi.stdout(stdout.clone()).stderr(stderr.clone());
        Self { stdout, stderr, limit }
    }

    /// `explain` says why it was stopped, given its stderr.
    pub fn answer(
        &self,
        ended: wasmtime::Result<Option<Val>>,
        explain: impl FnOnce(&wasmtime::Error, &str) -> String,
    ) -> Answer {
        let printed = [&self.stdout, &self.stderr].map(MemoryOutputPipe::contents);
        if printed.iter().any(|bytes| bytes.len() as u64 > self.limit) {
            let what = "The command printed more than";
            let message = exceeded(what, readable_size(self.limit), "request");
            return Answer::ended(Outcome::LimitExceeded, message);
        }
        let [stdout, stderr] = printed.map(|bytes| match String::from_utf8_lossy(&bytes) {
            Cow::Borrowed(text) => text.to_owned(),
            Cow::Owned(text) => {
                format!("{text}\n[Bytes that are not UTF-8 are shown as \u{fffd}.]")
            }
        });
        let status = match ended {
            Ok(Some(Val::Result(Ok(_)))) => 0,
            Ok(_) => 1,
            Err(error) => match error.downcast_ref() {
                Some(I32Exit(status)) => *status,
                None => return with(Answer::failure(explain(&error, &stderr)), "stdout", &stdout),
            },
        };
        match status {
            0 if stdout.is_empty() => with(Answer::done(), "stderr", &stderr),
            0 => with(Answer::from_text(stdout), "stderr", &stderr),
            // The cause comes first, where no cut of a long answer reaches it.
            _ => {
                let failure = Answer::failure(format!("It exited with status {status}."));
                with(with(failure, "stderr", &stderr), "stdout", &stdout)
            }
        }
    }
}

fn with(mut answer: Answer, stream: &str, printed: &str) -> Answer {
    if !printed.is_empty() {
        answer.note(format!("[{stream}]\n{printed}"));
    }
    answer
}
