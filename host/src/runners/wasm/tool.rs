//! One run of an exported function, in an instance that no other call sees.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use toolyard_files::{PathArgument, Transaction, guest_path, readable_size};
use toolyard_wit::shape::PathKind;
use toolyard_wit::{Access, Function};
use wasmtime::component::{Instance, ResourceTableError, Val};
use wasmtime::{Store, Trap};

use super::instance::{Export, InstanceMaker};
use super::interpreted::JsonSignature;
use super::long_guest::{GuestPace, GuestPriority};
use super::state::{PastLimit, Stopped};
use super::{CallState, PluginCode, decode, encode, filesystem};
use crate::policy::limits::{exceeded, timed_out};
use crate::policy::{Entitlement, Limits, permission};
use crate::support::{LazyJson, are_jobs_waiting};
use crate::tool::{
    Answer, Arguments, JsonObject, Origin, Outcome, Reach, Run, RunOutput, Runner, Tool,
};

/// How long a guest that has timed out gets to stop, so that the answer can name its dropped changes.
const STOPPING: Duration = Duration::from_millis(250);

/// How Rust's `std::env::temp_dir` panics under WASI.
const NO_TEMP_DIR: &str = "no filesystem on wasm";
const TEMP_DIR_ADVICE: &str = "A plugin has no temporary folder. Its author can keep the data in \
    memory, or add `@needs state` and use `toolyard_sdk::state_dir()`.";

pub(crate) struct WasmTool {
    code: Arc<PluginCode>,
    function: Arc<LazyJson<Function>>,
    entitlement: Entitlement,
    limits: Option<Limits>,
    /// Made at the first call, if the plugin is interpreted.
    dispatched: OnceLock<JsonSignature>,
}

impl WasmTool {
    pub fn new(
        code: Arc<PluginCode>,
        function: Arc<LazyJson<Function>>,
        entitlement: Entitlement,
        limits: Option<Limits>,
    ) -> Self {
        Self { code, function, entitlement, limits, dispatched: OnceLock::new() }
    }

    async fn run(self: Arc<Self>, run: Run, files: Transaction) -> Result<RunOutput, String> {
        let runtime = self.code.runtime.clone();
        let linked = self.code.linked(Some(&run.reporter)).await;
        let linked =
            linked.map_err(|why| format!("The plugin `{}` cannot run: {why}", self.code.plugin))?;
        let slot =
            runtime.slot().await.inspect_err(|_| run.observer.blame(Outcome::LimitExceeded))?;

        let timeout = run.limits.timeout;
        let stop = CancellationToken::new();
        let stop_on_drop = stop.clone().drop_guard();
        let reactor = Handle::current();
        let running = runtime.workers.run_short(move || {
            let command = self.function.is_command.then(|| decoded(&run));
            let state = CallState::new(&run, files, command, self.code.source.bytes.clone());
            let (mut store, instance) = linked.store(state);
            let outcome = self.run_in(&mut store, instance, &run, &linked, &stop, &reactor);
            // The answer need not wait for the instance to be cleared. The thread's next job does,
            // so a large one is cleared at once.
            let small = store.data().memory.is_small().then_some((store, slot));
            let afterwards = move || {
                if small.map(drop).is_some() && !are_jobs_waiting() {
                    linked.make_ahead();
                }
            };
            (outcome, afterwards)
        });
        // A guest that is stuck in a file call notices nothing, so the time is kept here as well.
        let mut running = pin!(running);
        if let Ok(outcome) = tokio::time::timeout(timeout, &mut running).await {
            return outcome.map_err(|failure| failure.to_string());
        }
        drop(stop_on_drop);
        let late = tokio::time::timeout(STOPPING, running).await;
        let files = late.ok().and_then(|outcome| outcome.ok()?.files);
        Ok(RunOutput { answer: Answer::ended(Outcome::TimedOut, timed_out(timeout)), files })
    }

    /// Blocks a worker thread until the guest has returned or been stopped.
    fn run_in(
        &self,
        store: &mut Store<CallState>,
        instance: Option<Instance>,
        run: &Run,
        linked: &InstanceMaker,
        stop: &CancellationToken,
        reactor: &Handle,
    ) -> RunOutput {
        let _ticking = linked.engine.ticker.enter();
        let priority = GuestPriority::default();
        bound(store, &run.limits, stop.clone(), priority.pace());
        let result = {
            let call = stop.run_until_cancelled(self.call(store, instance, linked, run));
            priority.block_on(reactor, pin!(call))
        };
        let CallState { table, files, reports, stdout, stderr, command, .. } = store.data_mut();
        // This closes the guest's files.
        drop(std::mem::take(table));
        if let Some(scratch) = &run.permit.scratch {
            files.discard_below(scratch);
        }
        let stderr = stderr.take();
        reports.printed(&stdout.take());
        reports.printed(&stderr);

        let explain = |error: &wasmtime::Error, stderr: &str| {
            limit_behind(error).inspect(|cause| run.observer.blame(*cause));
            explain(error, stderr, self.code.runtime.limits.stack, run.limits.handles)
        };
        let answer = match (result, command) {
            (None, _) => Some(Answer::failure("The call was stopped.")),
            (Some(ended), Some(command)) => Some(command.answer(ended, explain)),
            (Some(Ok(returned)), None) => encode::answer(self.function.result.as_ref(), returned),
            (Some(Err(error)), None) => Some(Answer::failure(explain(&error, &stderr))),
        };
        let mut answer = match answer {
            None if reports.attachments.is_empty() => Answer::done(),
            other => other.unwrap_or_default(),
        };
        answer.content.append(&mut reports.attachments);
        RunOutput { answer, files: files.give_back() }
    }

    async fn call(
        &self,
        store: &mut Store<CallState>,
        instance: Option<Instance>,
        linked: &InstanceMaker,
        run: &Run,
    ) -> wasmtime::Result<Option<Val>> {
        let Function { result, wit_name, is_command, .. } = &**self.function;
        let export = linked.export(&self.function);
        let is_dispatched = matches!(export, Some(Export::Dispatch(_)));

        let mut arguments = Cow::Borrowed(if *is_command { &[][..] } else { decoded(run) });
        if !run.paths.is_empty() {
            let (mut paths, mut opened) = (run.paths.iter().cloned(), Ok(()));
            self.each_path(arguments.to_mut(), |value, kind, access| {
                let path = paths.next().unwrap_or_default();
                if is_dispatched {
                    *value = Val::String(guest_path(&path).into_owned());
                    return;
                }
                match filesystem::path_handle(store, path, kind, access) {
                    Ok(handle) => *value = handle,
                    Err(error) => opened = Err(error),
                }
            });
            opened?;
        }

        let instance = match instance {
            Some(made_ahead) => made_ahead,
            None => linked.linked.instantiate_async(&mut *store).await?,
        };
        let function = export.and_then(|(Export::Own(index) | Export::Dispatch(index))| {
            instance.get_func(&mut *store, index)
        });
        let function =
            function.ok_or_else(|| Stopped(format!("The plugin does not export `{wit_name}`.")))?;
        if is_dispatched {
            let signature = self.dispatched.get_or_init(|| JsonSignature::of(&self.function));
            return signature
                .dispatch(store, function, &self.function, arguments.into_owned())
                .await;
        }
        let mut results = Vec::from_iter(result.as_ref().map(|_| Val::Bool(false)));
        function.call_async(store, &arguments, &mut results).await?;
        Ok(results.pop())
    }

    fn each_path(&self, arguments: &mut [Val], mut visit: impl FnMut(&mut Val, PathKind, Access)) {
        for (parameter, value) in self.function.parameters.iter().zip(arguments) {
            decode::each_path(&parameter.shape, value, &mut visit);
        }
    }
}

impl Runner for WasmTool {
    fn reach(&self) -> Reach<'_> {
        Reach::Plugin(&self.entitlement)
    }

    fn limits(&self) -> Option<&Limits> {
        self.limits.as_ref()
    }

    /// The wait for the compiler and for a slot does not count, so `run` keeps the time.
    fn deadline(&self, _: &Limits) -> Option<Duration> {
        None
    }

    fn digest(&self) -> Option<&str> {
        Some(&self.code.digest)
    }

    fn decode(&self, tool: &Tool, json: JsonObject) -> Result<Arguments, String> {
        let mut values = decode::arguments(&self.function.parameters, &json)?;
        if cfg!(windows) && matches!(tool.origin, Origin::Bundled(_)) {
            decode::with_forward_slashes(&self.function.parameters, &mut values);
        }
        let mut paths = Vec::new();
        self.each_path(&mut values, |value, kind, access| {
            if let Val::String(path) = value {
                let (is_file, permission) = (kind == PathKind::File, permission(access));
                paths.push(PathArgument { typed: path.clone(), is_file, permission });
            }
        });
        Ok(Arguments { json, paths, decoded: Some(Box::new(values)) })
    }

    fn run(self: Arc<Self>, run: Run, files: Transaction) -> BoxFuture<'static, RunOutput> {
        let running = WasmTool::run(self, run, files);
        running.map(|outcome| outcome.unwrap_or_else(RunOutput::failure)).boxed()
    }
}

fn decoded(run: &Run) -> &[Val] {
    let decoded = run.arguments.decoded.as_ref().and_then(|any| any.downcast_ref::<Vec<Val>>());
    decoded.expect("`decode` made them")
}

/// Applies the limits that wasmtime enforces.
fn bound(
    store: &mut Store<CallState>,
    limits: &Limits,
    stop: CancellationToken,
    mut pace: GuestPace,
) {
    let (started, timeout) = (Instant::now(), limits.timeout);
    store.set_hostcall_fuel(limits.memory.try_into().unwrap_or(usize::MAX));
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        if stop.is_cancelled() || started.elapsed() >= timeout {
            return Err(PastLimit(Outcome::TimedOut, timed_out(timeout)).into());
        }
        Ok(pace.tick())
    });
}

fn limit_behind(error: &wasmtime::Error) -> Option<Outcome> {
    let is_full = matches!(error.downcast_ref(), Some(Trap::StackOverflow))
        || matches!(error.downcast_ref(), Some(ResourceTableError::Full));
    let named = error.downcast_ref().map(|PastLimit(cause, _)| *cause);
    named.or(is_full.then_some(Outcome::LimitExceeded))
}

/// Why a guest did not return.
fn explain(error: &wasmtime::Error, stderr: &str, stack: u64, handles: usize) -> String {
    if let Some(PastLimit(_, reason)) = error.downcast_ref() {
        return reason.clone();
    }
    if let Some(Stopped(reason)) = error.downcast_ref() {
        return reason.clone();
    }
    if let Some(Trap::StackOverflow) = error.downcast_ref() {
        let stack = readable_size(stack);
        return exceeded("The call overflowed its stack: it needed more than", stack, "stack");
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return exceeded("The call holds too many handles for", handles, "handles");
    }
    let cause = match error.downcast_ref() {
        Some(wasmtime_wasi::I32Exit(status)) => format!("it exited with status {status}"),
        None => error.root_cause().to_string(),
    };
    // A guest has no environment in which that advice could be followed.
    let printed = stderr.lines().filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
    let advice = stderr.contains(NO_TEMP_DIR).then_some(TEMP_DIR_ADVICE);
    let lines = printed.chain(advice);
    lines.fold(format!("The tool crashed: {cause}"), |text, line| format!("{text}\n{line}"))
}
