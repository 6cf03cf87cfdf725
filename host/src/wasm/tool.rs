//! One run of an exported function, in an instance that no other call sees.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use wasmtime::component::{ComponentExportIndex, InstancePre, ResourceTableError, Val};
use wasmtime::{Store, Trap, UpdateDeadline};

use super::state::Stopped;
use super::{CallState, Code, decode, encode, filesystem};
use crate::declaration::{Function, Need};
use crate::limits::{exceeded, size, timed_out};
use crate::permit::Permit;
use crate::tool::{Containment, Object, Outcome, Run, Runner};
use crate::workspace::Files;
use crate::{Access, Answer, Approval, Effect, Limits, Tool};

pub(crate) struct WasmTool {
    code: Arc<Code>,
    function: Arc<Function>,
    permit: Permit,
    limits: Option<Limits>,
    export: OnceLock<Option<ComponentExportIndex>>,
}

impl WasmTool {
    pub fn new(
        code: Arc<Code>,
        function: Arc<Function>,
        permit: Permit,
        limits: Option<Limits>,
    ) -> Self {
        Self { code, function, permit, limits, export: OnceLock::new() }
    }

    async fn run(self: Arc<Self>, run: Run) -> Result<Outcome, String> {
        if run.dry_run && self.permit.has(&Need::Camera) {
            return Err(format!("`{}` uses the camera, so it has no dry run.", run.tool.name));
        }
        let runtime = self.code.runtime.clone();
        let linked = self.code.linked(run.progress.as_ref()).await;
        let linked =
            linked.map_err(|why| format!("The plugin `{}` cannot run: {why}", self.code.plugin))?;
        let slot = runtime.slot().await?;

        let timeout = run.limits.timeout;
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let reactor = Handle::current();
        let running = runtime.workers.run_leaving(move |leftover| {
            let (mut store, folders) = self.prepare(&run, &stop)?;
            let outcome = self.run_in(&mut store, &run, &linked, folders, &stop, &reactor);
            // Clearing an instance is a fifth of a small call, and the answer need not wait for it.
            // The thread's next job does, so a large one is cleared at once.
            *leftover = store.data().memory.is_small().then_some((store, slot));
            outcome
        });
        // A guest that is stuck in a file call notices nothing, so the time is kept here as well.
        match tokio::time::timeout(timeout, running).await {
            Ok(outcome) => outcome.map_err(|failure| failure.to_string())?,
            Err(_) => Err(timed_out(timeout)),
        }
    }

    /// A store that holds what the run may reach, and the paths of its directory arguments.
    fn prepare(
        &self,
        run: &Run,
        stop: &CancellationToken,
    ) -> Result<(Store<CallState>, Vec<PathBuf>), String> {
        // A `read` label spares a call the approval of writes, so it must hold on the network too.
        let was_spared =
            run.tool.effect == Effect::Read && run.scope.approval() == Approval::Writes;
        let read_only = run.dry_run || run.scope.is_read_only() || was_spared;
        let permit = Permit { read_only, ..self.permit.clone() };
        let (files, folders) = self.open_folders(run, &permit)?;
        let engine = &self.code.runtime.machine()?.engine;
        let mut store = Store::new(engine, CallState::new(run, permit, files));
        bound(&mut store, &run.limits, stop.clone());
        Ok((store, folders))
    }

    /// Blocks a worker thread until the guest has returned or been stopped.
    fn run_in(
        &self,
        store: &mut Store<CallState>,
        run: &Run,
        linked: &InstancePre<CallState>,
        folders: Vec<PathBuf>,
        stop: &CancellationToken,
        reactor: &Handle,
    ) -> Result<Outcome, String> {
        let _ticking = self.code.runtime.machine()?.ticker.enter();
        let called = self.call(store, linked, &run.arguments, folders);
        let result = reactor.block_on(stop.run_until_cancelled(called));
        let CallState { table, files, reports, stdout, stderr, .. } = store.data_mut();
        // This closes the guest's files.
        drop(std::mem::take(table));
        let stderr = stderr.take();
        reports.printed(&stdout.take());
        reports.printed(&stderr);

        let answer = match result.ok_or("The call was stopped.")? {
            Ok(returned) => encode::answer(self.function.result.as_ref(), returned),
            Err(error) => Some(Answer::failure(explain(&error, &stderr, run))),
        };
        let mut answer = match answer {
            None if reports.attachments.is_empty() => Answer::done(),
            other => other.unwrap_or_default(),
        };
        answer.content.append(&mut reports.attachments);
        let staged = files.finish().map_err(|error| format!("Nothing was changed: {error}"))?;
        Ok(Outcome { answer, staged })
    }

    /// The call's view of the disk, and the real paths of its directory arguments, in their order.
    fn open_folders(&self, run: &Run, permit: &Permit) -> Result<(Files, Vec<PathBuf>), String> {
        let mut named = Vec::new();
        if self.function.parameters.iter().any(|field| field.shape.directory_access().is_some()) {
            decode::arguments(&self.function.parameters, &run.arguments, &mut |path, access| {
                named.push((path.to_owned(), access));
                Val::Bool(false)
            })?;
        }
        let typed = named.iter().filter(|_| run.typed_by_person).map(|(typed, access)| {
            let path = run.scope.workspace().map_or_else(|| typed.into(), |root| root.join(typed));
            let folder = crate::paths::real_folder(&path);
            Ok((
                folder.map_err(|error| format!("Cannot open the folder `{typed}`: {error}."))?,
                *access,
            ))
        });
        let view = permit.view(run, typed.collect::<Result<_, String>>()?);
        let mut files = run.scope.shared().workspace.begin(view, &run.limits, run.trail.clone());
        let folders = if named.is_empty() { Vec::new() } else { files.narrow(&named)? };
        Ok((files, folders))
    }

    async fn call(
        &self,
        store: &mut Store<CallState>,
        linked: &InstancePre<CallState>,
        arguments: &Object,
        folders: Vec<PathBuf>,
    ) -> wasmtime::Result<Option<Val>> {
        let Function { parameters, result, interface, wit_name, .. } = &*self.function;
        let mut folders = folders.into_iter();
        let mut failure = None;
        let mut open = |_: &str, access: Access| {
            let handle =
                filesystem::directory_handle(store, folders.next().unwrap_or_default(), access);
            handle.unwrap_or_else(|error| {
                failure = Some(error);
                Val::Bool(false)
            })
        };
        let arguments = decode::arguments(parameters, arguments, &mut open).map_err(Stopped)?;
        failure.map_or(Ok(()), Err)?;

        let export = self.export.get_or_init(|| {
            let component = linked.component();
            let parent = match interface {
                Some(name) => Some(component.get_export_index(None, name.as_str())?),
                None => None,
            };
            component.get_export_index(parent.as_ref(), wit_name.as_str())
        });
        let instance = linked.instantiate_async(&mut *store).await?;
        let function = export.as_ref().and_then(|export| instance.get_func(&mut *store, export));
        let function =
            function.ok_or_else(|| Stopped(format!("The plugin does not export `{wit_name}`.")))?;
        let mut results = Vec::from_iter(result.as_ref().map(|_| Val::Bool(false)));
        function.call_async(store, &arguments, &mut results).await?;
        Ok(results.pop())
    }
}

impl Runner for WasmTool {
    fn containment(&self) -> Containment {
        let Permit { needs, grants, .. } = &self.permit;
        let wants_net =
            needs.as_ref().is_none_or(|all| all.iter().any(|n| matches!(n, Need::Net(_))));
        if (wants_net && !grants.net.is_empty()) || self.permit.has(&Need::Camera) {
            return Containment::Connected;
        }
        Containment::Staged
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

    fn check(&self, _: &Tool, arguments: Object) -> Result<Object, String> {
        decode::arguments(&self.function.parameters, &arguments, &mut |_, _| Val::Bool(false))?;
        Ok(arguments)
    }

    fn run(self: Arc<Self>, run: Run) -> BoxFuture<'static, Outcome> {
        WasmTool::run(self, run).map(|outcome| outcome.unwrap_or_else(Outcome::failure)).boxed()
    }
}

/// Applies the limits that wasmtime enforces.
fn bound(store: &mut Store<CallState>, limits: &Limits, stop: CancellationToken) {
    let (started, timeout) = (Instant::now(), limits.timeout);
    store.limiter(|state| &mut state.memory);
    store.set_hostcall_fuel(limits.memory.try_into().unwrap_or(usize::MAX));
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        if stop.is_cancelled() || started.elapsed() >= timeout {
            return Err(Stopped(timed_out(timeout)).into());
        }
        Ok(UpdateDeadline::Continue(1))
    });
}

/// Why a guest did not return.
fn explain(error: &wasmtime::Error, stderr: &str, run: &Run) -> String {
    if let Some(Stopped(reason)) = error.downcast_ref() {
        return reason.clone();
    }
    if let Some(Trap::StackOverflow) = error.downcast_ref() {
        let stack = size(run.scope.shared().settings.limits.stack);
        return exceeded("The call overflowed its stack: it needed more than", stack, "stack");
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return exceeded("The call holds too many handles for", run.limits.handles, "handles");
    }
    let cause = match error.downcast_ref() {
        Some(wasmtime_wasi::I32Exit(status)) => format!("it exited with status {status}"),
        None => error.root_cause().to_string(),
    };
    // A guest has no environment in which that advice could be followed.
    let printed = stderr.lines().filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
    printed.fold(format!("The tool crashed: {cause}"), |text, line| format!("{text}\n{line}"))
}
