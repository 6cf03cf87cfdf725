//! Samples the machine's load. CPU use is a rate, so each function blocks for a moment.

use std::collections::HashSet;
use std::thread;

use sysinfo::{
    Disk, DiskRefreshKind, Disks, MINIMUM_CPU_UPDATE_INTERVAL, ProcessRefreshKind,
    ProcessesToUpdate, System,
};

/// The machine's CPUs and memory.
pub(crate) fn machine() -> Result<System, sysinfo::Error> {
    let mut system = sampled(System::refresh_cpu_usage)?;
    system.refresh_memory();
    Ok(system)
}

/// The processes' names, CPU and memory. Their command lines and environments are never read.
pub(crate) fn processes() -> Result<System, sysinfo::Error> {
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
    sampled(|system| {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    })
}

/// Each disk once, however often it is mounted.
pub(crate) fn disks() -> Vec<Disk> {
    let found = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage());
    let mut disks: Vec<Disk> = found.map(Vec::from).unwrap_or_default();
    disks.sort_by_key(|disk| disk.mount_point().as_os_str().len());
    let mut seen = HashSet::new();
    disks.retain(|disk| {
        disk.total_space() > 0 && seen.insert((disk.name().to_owned(), disk.total_space()))
    });
    disks
}

fn sampled(refresh: impl Fn(&mut System)) -> Result<System, sysinfo::Error> {
    let mut system = System::new()?;
    refresh(&mut system);
    thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
    refresh(&mut system);
    Ok(system)
}
