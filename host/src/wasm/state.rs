//! Everything that one instance can reach, and what it has used of its memory.

use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::answer::Reports;
use super::http::Http;
use super::output::Captured;
use crate::declaration::Need;
use crate::limits::{exceeded, size};
use crate::permit::Permit;
use crate::tool::Run;
use crate::trail::Trail;
use crate::workspace::{Files, guest_path};

/// Streams and pollables have entries too, so this is a backstop above the limit on open files.
const ENTRIES_PER_HANDLE: usize = 16;
const MOST_RANDOM_BYTES: u64 = 1 << 20;

pub(super) struct CallState {
    pub table: ResourceTable,
    pub wasi: WasiCtx,
    pub files: Files,
    pub http: Http,
    pub permit: Permit,
    pub trail: Trail,
    pub reports: Reports,
    pub stdout: Captured,
    pub stderr: Captured,
    pub memory: Memory,
}

impl CallState {
    pub fn new(run: &Run, permit: Permit, files: Files) -> Self {
        let (stdout, stderr) = (Captured::default(), Captured::default());
        let mut wasi = WasiCtx::builder();
        wasi.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MOST_RANDOM_BYTES);
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        for (key, value) in &permit.grants.env {
            wasi.env(key, value);
        }
        if let Some(folder) = run.scope.workspace() {
            wasi.env("PWD", guest_path(folder));
        }
        if let Some(folder) = permit.state_folder(&run.scope) {
            wasi.env("TOOLYARD_STATE", guest_path(&folder));
        }
        if permit.has(&Need::Skills)
            && let Ok(skills) = serde_json::to_string(&run.scope.shared().skills)
        {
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
            files,
            http: Http::new(&permit, &run.limits, run.trail.clone()),
            reports: Reports::new(run, &permit),
            permit,
            trail: run.trail.clone(),
            stdout,
            stderr,
            memory: Memory { used: 0, limit: run.limits.memory },
        }
    }
}

impl WasiView for CallState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// One budget for all memories and tables, where wasmtime's own limit is for each.
pub(super) struct Memory {
    used: u64,
    limit: u64,
}

/// Ends a call for a reason that needs no further explanation.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Stopped(pub String);

impl Memory {
    pub fn is_small(&self) -> bool {
        self.used <= 64 << 20
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            let what = "The call ran out of memory: it needed more than";
            return Err(Stopped(exceeded(what, size(self.limit), "memory")).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Memory {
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
