//! The `system` tools: the machine's load, and pictures.

mod picture;

use std::fs;

use exports::toolyard::system::system::{Disk, Guest, Measure, Process, Ranking, Space, Stats};
use toolyard_sdk::{camera, system};
use toolyard_text::paths;

toolyard_sdk::plugin!("system.wit", System);

const DEFAULT_COUNT: u32 = 10;
const LARGEST_COUNT: u32 = 200;
const LARGEST_FILE: u64 = 64 << 20;

struct System;

impl Guest for System {
    fn get_system_stats() -> Result<Stats, String> {
        let stats = system::get_stats()?;
        let disks = stats.disks.into_iter().map(|disk| Disk {
            mount_point: disk.mount_point,
            total_bytes: disk.total,
            available_bytes: disk.available,
        });
        Ok(Stats {
            os: stats.os,
            uptime_seconds: stats.uptime_seconds,
            cpu_count: stats.cpu_count,
            cpu_percent: rounded(stats.cpu_percent.into()),
            load_average: stats
                .load_average
                .map(|loads| <[f64; 3]>::from(loads).map(rounded).into()),
            memory_bytes: Space { total: stats.memory_total, used: stats.memory_used },
            swap_bytes: Space { total: stats.swap_total, used: stats.swap_used },
            disks: disks.collect(),
        })
    }

    fn top_processes(count: Option<u32>, sort_by: Option<Measure>) -> Result<Ranking, String> {
        let mut all = system::list_processes()?;
        all.sort_by(|a, b| {
            let (by_cpu, by_memory) =
                (b.cpu_percent.total_cmp(&a.cpu_percent), b.memory.cmp(&a.memory));
            match sort_by {
                Some(Measure::Cpu) | None => by_cpu.then(by_memory),
                Some(Measure::Memory) => by_memory.then(by_cpu),
            }
        });
        let total = all.len() as u32;
        let count = count.filter(|it| *it > 0).unwrap_or(DEFAULT_COUNT).min(LARGEST_COUNT) as usize;
        let top = all.into_iter().take(count).map(|process| Process {
            pid: process.pid,
            name: process.name,
            cpu_percent: rounded(process.cpu_percent.into()),
            memory_bytes: process.memory,
        });
        Ok(Ranking { processes: top.collect(), total })
    }

    fn view_image(path: String) -> Result<String, String> {
        let cannot = |problem: &dyn std::fmt::Display| format!("Cannot show {path}: {problem}.");
        let found = paths::attempt(path.as_ref(), |path| fs::metadata(path));
        let (found, metadata) = found.map_err(|error| cannot(&error))?;
        if metadata.len() > LARGEST_FILE {
            return Err(cannot(&format_args!("it is larger than {} MiB", LARGEST_FILE >> 20)));
        }
        let file = fs::read(&found).map_err(|error| cannot(&error))?;
        let caption = picture::show(&file).map_err(|problem| cannot(&problem))?;
        Ok(format!("{}: {caption}.", found.display()))
    }

    fn capture_image() -> Result<String, String> {
        match picture::show(&camera::capture()?) {
            Ok(caption) => Ok(format!("The camera's picture: {caption}.")),
            Err(problem) => Err(format!("Cannot show what the capture command wrote: {problem}.")),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
