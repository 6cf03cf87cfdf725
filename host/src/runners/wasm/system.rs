//! The `system` and `camera` imports, as an adapter over [`super::machine`].

use sysinfo::System;
use toolyard_wit::Need;
use wasmtime::component::{HasSelf, Linker};

use super::CallState;
use crate::runners::wasm::machine::{self, load};
use bindings::toolyard::plugin::camera;
use bindings::toolyard::plugin::system::{self, Disk, Process, Stats};

mod bindings {
    wasmtime::component::bindgen!({
        interfaces: "import toolyard:plugin/system@0.1.1; import toolyard:plugin/camera@0.1.1;",
        path: "wit",
        imports: { default: async },
    });
}

pub(super) fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    system::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    camera::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl system::Host for CallState {
    async fn get_stats(&mut self) -> Result<Stats, String> {
        require(self, &Need::System, "measure")?;
        measure(stats).await
    }

    async fn list_processes(&mut self) -> Result<Vec<Process>, String> {
        require(self, &Need::System, "list the processes of")?;
        measure(processes).await
    }
}

impl camera::Host for CallState {
    async fn capture(&mut self) -> Result<Vec<u8>, String> {
        require(self, &Need::Camera, "use")?;
        self.observer.irreversible();
        let command = self.permit.entitlement.grants.camera_command.as_deref();
        machine::camera::capture(command).await.map_err(|error| error.to_string())
    }
}

fn require(state: &CallState, need: &Need, operation: &str) -> Result<(), String> {
    state.permit.entitlement.allows(need, operation).map_err(|refusal| {
        state.observer.refuse(refusal);
        format!("The sandbox refused access to the {need}.")
    })
}

/// On a thread of its own, so that the call ends on time even if a network disk hangs.
async fn measure<T: Send + 'static>(work: fn() -> Result<T, sysinfo::Error>) -> Result<T, String> {
    let measured = tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?;
    measured.map_err(|error| format!("Cannot measure this machine: {error}"))
}

fn stats() -> Result<Stats, sysinfo::Error> {
    let system = load::machine()?;
    let load = System::load_average().ok().filter(|_| !cfg!(windows));
    let disks = load::disks().into_iter().map(|disk| Disk {
        mount_point: disk.mount_point().to_string_lossy().into_owned(),
        total: disk.total_space(),
        available: disk.available_space(),
    });
    Ok(Stats {
        os: System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.to_owned()),
        cpu_count: system.cpus().len() as u32,
        cpu_percent: system.global_cpu_usage(),
        load_average: load.map(|load| (load.one, load.five, load.fifteen)),
        memory_total: system.total_memory(),
        memory_used: system.used_memory(),
        swap_total: system.total_swap(),
        swap_used: system.used_swap(),
        uptime_seconds: System::uptime()?,
        disks: disks.collect(),
    })
}

fn processes() -> Result<Vec<Process>, sysinfo::Error> {
    let system = load::processes()?;
    let all = system.processes().values().map(|process| Process {
        pid: process.pid().as_u32(),
        name: process.name().to_string_lossy().into_owned(),
        cpu_percent: process.cpu_usage(),
        memory: process.memory(),
    });
    Ok(all.collect())
}
