//! Everything that one instance can reach, and what it has used of its memory.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use toolyard_files::{Transaction, guest_path, readable_size};
use wasmtime::ResourceLimiter;
use wasmtime::component::{ResourceTable, Val};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::answer::Reports;
use super::command::CommandOutput;
use super::filesystem::scratch::temporary_folder;
use super::http::Http;
use super::output::Captured;
use crate::policy::Permit;
use crate::policy::limits::exceeded;
use crate::support::real_folder;
use crate::tool::{Outcome, Run, RunObserver};

/// Streams and pollables have entries too, so this is a backstop above the limit on open files.
const ENTRIES_PER_HANDLE: usize = 16;
const SMALL_MEMORY: u64 = 64 << 20;
const MOST_RANDOM_BYTES: u64 = 1 << 20;

pub(super) struct CallState {
    pub table: ResourceTable,
    pub wasi: WasiCtx,
    pub files: LentFiles,
    pub http: Http,
    pub permit: Permit,
    pub observer: RunObserver,
    pub reports: Reports,
    pub stdout: Captured,
    pub stderr: Captured,
    /// Where a WASI command prints, in place of those two.
    pub command: Option<CommandOutput>,
    pub memory: MemoryBudget,
    /// An interpreted plugin's source.
    pub source: Arc<[u8]>,
}

/// The user's home folder, if the call reaches some of it and so knows its path anyway.
fn home_in_reach(files: &Transaction) -> Option<&'static Path> {
    static HOME: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| real_folder(&std::env::home_dir()?).ok());
    let overlaps = |home: &&Path| {
        files.roots().iter().any(|root| root.starts_with(home) || home.starts_with(root))
    };
    HOME.as_deref().filter(overlaps)
}

impl CallState {
    /// `command` holds the arguments of a WASI command.
    pub fn new(run: &Run, files: Transaction, command: Option<&[Val]>, source: Arc<[u8]>) -> Self {
        let (stdout, stderr) = (Captured::default(), Captured::default());
        let mut wasi = WasiCtx::builder();
        wasi.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MOST_RANDOM_BYTES);
        if !run.input.is_empty() {
            wasi.stdin(MemoryInputPipe::new(run.input.clone()));
        }
        let command = command.map(|arguments| CommandOutput::connect(&mut wasi, run, arguments));
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let permit = run.permit.clone();
        for (key, value) in &permit.entitlement.grants.env {
            wasi.env(key, value);
        }
        if let Some(folder) = files.cwd() {
            wasi.env("PWD", guest_path(folder));
        }
        if let Some(home) = home_in_reach(&files) {
            wasi.env(toolyard_text::paths::HOME_VARIABLE, guest_path(home));
        }
        if let Some(folder) = &permit.state_folder {
            wasi.env("TOOLYARD_STATE", guest_path(folder));
        }
        if let Some(scratch) = &permit.scratch {
            wasi.env("TMPDIR", temporary_folder(&files, scratch));
            let folders = permit.entitlement.grants.python_path.iter();
            let folders = serde_json::Value::from_iter(folders.map(|folder| guest_path(folder)));
            wasi.env("TOOLYARD_PYTHON_PATH", folders.to_string());
        }
        if let Some(Ok(skills)) = permit.skills.as_ref().map(serde_json::to_string) {
            wasi.env("TOOLYARD_SKILLS", skills);
        }
        wasi.env("TOOLYARD_OUTPUT_LIMIT", run.limits.output.to_string());

        let mut table = ResourceTable::new();
        table.set_max_capacity(
            run.limits.handles.saturating_add(16).saturating_mul(ENTRIES_PER_HANDLE),
        );
        Self {
            table,
            wasi: wasi.build(),
            files: LentFiles(Some(files)),
            http: Http::new(&permit, run.limits.request, run.observer.clone()),
            reports: Reports::new(run),
            permit,
            observer: run.observer.clone(),
            stdout,
            stderr,
            command,
            memory: MemoryBudget { used: 0, limit: run.limits.memory },
            source,
        }
    }

    /// Reaches nothing. It holds the place of a call's state in an instance that is made ahead.
    pub fn without_a_call() -> Self {
        let (permit, observer) = (Permit::default(), RunObserver::default());
        Self {
            table: ResourceTable::new(),
            wasi: WasiCtx::default(),
            files: LentFiles(None),
            http: Http::new(&permit, 0, observer.clone()),
            permit,
            observer,
            reports: Reports::default(),
            stdout: Captured::default(),
            stderr: Captured::default(),
            command: None,
            memory: MemoryBudget { used: 0, limit: SMALL_MEMORY },
            source: Arc::default(),
        }
    }
}

/// The run's transaction, which goes back to the call path before the instance is cleared.
pub(super) struct LentFiles(Option<Transaction>);

impl LentFiles {
    pub fn give_back(&mut self) -> Option<Transaction> {
        self.0.take()
    }
}

impl Deref for LentFiles {
    type Target = Transaction;

    fn deref(&self) -> &Transaction {
        self.0.as_ref().expect("no guest runs after its files are given back")
    }
}

impl DerefMut for LentFiles {
    fn deref_mut(&mut self) -> &mut Transaction {
        self.0.as_mut().expect("no guest runs after its files are given back")
    }
}

impl WasiView for CallState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// One budget for all memories and tables, where wasmtime's own limit is for each.
pub(super) struct MemoryBudget {
    used: u64,
    limit: u64,
}

/// Ends a call that has gone past a limit.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub(super) struct PastLimit(pub Outcome, pub String);

/// Ends a call for a reason that needs no further explanation.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Stopped(pub String);

impl MemoryBudget {
    pub fn is_small(&self) -> bool {
        self.used <= SMALL_MEMORY
    }

    /// Counts what an instance has used so far, unless that is past the limit.
    pub fn take_over(&mut self, earlier: &Self) -> bool {
        let fits = earlier.used <= self.limit;
        self.used = if fits { earlier.used } else { 0 };
        fits
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            let what = "The call ran out of memory: it needed more than";
            let message = exceeded(what, readable_size(self.limit), "memory");
            return Err(PastLimit(Outcome::LimitExceeded, message).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(to - from)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((to - from).saturating_mul(size_of::<usize>()))
    }
}
