//! Watches a draft's processes from inside it. An ordinary user has no control group to do that.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Limits, MIB, Resource};
use crate::exec::sandbox::TMP;

/// A command has this long to appear after og has announced it.
const START_LIMIT: Duration = Duration::from_secs(5);
/// What a draft leaves free in any case: this much of the disk, or a fiftieth of a small one.
const DISK_RESERVE: u64 = 1024 * MIB;
/// What a command may write on a disk that is that full already.
const LEAST_DISK: u64 = 16 * MIB;
/// When the machine has less memory left than this, a draft that has more is stopped.
const MEMORY_RESERVE: u64 = 256 * MIB;

pub struct Watchdog {
    processes: u64,
    memory_bytes: u64,
    /// The free bytes and the free inodes below which the draft is stopped.
    disk_floor: u64,
    inode_floor: u64,
    started: Instant,
    is_empty: bool,
}

impl Watchdog {
    pub fn new(limits: Limits) -> Result<Self> {
        // The draft's `/tmp` is on the same disk as its layers.
        let disk = rustix::fs::statvfs(TMP)?;
        let free = disk.f_bavail * disk.f_frsize;
        let reserve = DISK_RESERVE.min(disk.f_blocks * disk.f_frsize / 50);
        let spare = free.saturating_sub(reserve).max(LEAST_DISK);
        let total_memory = bytes_in(&fs::read_to_string("/proc/meminfo")?, "MemTotal");
        Ok(Self {
            processes: limits.processes,
            memory_bytes: limits.memory_bytes.unwrap_or(total_memory / 2),
            disk_floor: free.saturating_sub(limits.disk_bytes.unwrap_or(free / 2).min(spare)),
            inode_floor: disk.f_favail / 2,
            started: Instant::now(),
            is_empty: true,
        })
    }

    /// Whether there is nothing left to watch.
    pub fn is_idle(&self) -> bool {
        self.is_empty && self.started.elapsed() > START_LIMIT
    }

    /// Gives what the draft uses too much of.
    pub fn look(&mut self) -> Option<Resource> {
        let names = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.file_name());
        let ids: Vec<u32> =
            names.filter_map(|name| name.to_str()?.parse().ok()).filter(|id| *id != 1).collect();
        let was_empty = std::mem::replace(&mut self.is_empty, ids.is_empty());
        if ids.len() as u64 > self.processes {
            return Some(Resource::Processes);
        }
        let mut threads = 0;
        let mut memory = 0;
        for id in ids {
            let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
            let status = String::from_utf8_lossy(&status);
            threads += number_in(&status, "Threads");
            memory +=
                ["RssAnon", "RssShmem", "VmSwap"].iter().map(|name| bytes_in(&status, name)).sum::<u64>();
        }
        if threads > self.processes {
            return Some(Resource::Processes);
        }
        if memory > self.memory_bytes || (memory > MEMORY_RESERVE && available_memory()? < MEMORY_RESERVE) {
            return Some(Resource::Memory);
        }
        // With no command running, the space was taken by someone else.
        if was_empty && self.is_empty && self.started.elapsed() > Duration::from_secs(1) {
            return None;
        }
        let disk = rustix::fs::statvfs(TMP).ok()?;
        if disk.f_bavail * disk.f_frsize < self.disk_floor || disk.f_favail < self.inode_floor {
            return Some(Resource::Disk);
        }
        None
    }
}

fn available_memory() -> Option<u64> {
    Some(bytes_in(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable"))
}

fn bytes_in(table: &str, name: &str) -> u64 {
    number_in(table, name) << 10
}

/// From a line such as `VmSwap:  12 kB`.
fn number_in(table: &str, name: &str) -> u64 {
    let value = table.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.and_then(|value| value.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}
