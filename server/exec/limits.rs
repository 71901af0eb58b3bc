//! How much of the machine a draft may use. An ordinary user has no control group to enforce that.

use serde::{Deserialize, Serialize};

#[cfg(unix)]
pub use self::watchdog::*;
use crate::config::Config;

const MIB: u64 = 1 << 20;
/// What a draft leaves free in any case: this much of the disk, or a fiftieth of a small one.
const DISK_RESERVE: u64 = 1024 * MIB;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub processes: u64,
    memory_bytes: Option<u64>,
    disk_bytes: Option<u64>,
}

impl Limits {
    pub fn of(config: &Config) -> Self {
        let bytes = |mb: Option<usize>| mb.map(|mb| (mb as u64).saturating_mul(MIB));
        Self {
            processes: config.sandbox.max_processes as u64,
            memory_bytes: bytes(config.sandbox.max_memory_mb),
            disk_bytes: bytes(config.sandbox.max_disk_mb),
        }
    }
}

/// What a draft was stopped for using too much of. Its holder exits with this code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Resource {
    Processes = 10,
    Memory = 11,
    Disk = 12,
}

/// How many bytes a draft may still take on the disk that holds this folder.
pub fn spare_disk_bytes(folder: &std::path::Path) -> std::io::Result<u64> {
    let disk = fs4::statvfs(folder)?;
    Ok(disk.available_space().saturating_sub(DISK_RESERVE.min(disk.total_space() / 50)))
}

#[cfg(unix)]
mod watchdog {
    use std::path::{Path, PathBuf};

    use anyhow::Result;

    #[cfg(target_os = "linux")]
    pub use super::proc::{process_ids, process_of};
    use super::{Limits, MIB, Resource, proc, spare_disk_bytes};

    /// What a command may write on a disk that is full but for its reserve.
    const LEAST_DISK: u64 = 16 * MIB;
    /// When the machine has less memory left than this, a draft that has more is stopped.
    const MEMORY_RESERVE: u64 = 256 * MIB;

    pub struct Usage {
        pub threads: u64,
        pub memory_bytes: u64,
    }

    pub struct Watchdog {
        processes: u64,
        memory_bytes: u64,
        /// On the disk that takes the draft's writes.
        folder: PathBuf,
        /// The free bytes and the free inodes below which the draft is stopped.
        disk_floor: u64,
        inode_floor: u64,
    }

    impl Watchdog {
        pub fn new(limits: Limits, folder: &Path) -> Result<Self> {
            let disk = rustix::fs::statvfs(folder)?;
            let free = disk.f_bavail * disk.f_frsize;
            let spare = spare_disk_bytes(folder)?.max(LEAST_DISK);
            Ok(Self {
                processes: limits.processes,
                memory_bytes: limits.memory_bytes.unwrap_or_else(|| proc::total_memory() / 2),
                folder: folder.to_owned(),
                disk_floor: free.saturating_sub(limits.disk_bytes.unwrap_or(free / 2).min(spare)),
                inode_floor: disk.f_favail / 2,
            })
        }

        pub fn exceeded(&self, usage: &Usage) -> Option<Resource> {
            if usage.threads > self.processes {
                return Some(Resource::Processes);
            }
            let is_machine_short = || proc::available_memory().is_some_and(|bytes| bytes < MEMORY_RESERVE);
            if usage.memory_bytes > self.memory_bytes
                || (usage.memory_bytes > MEMORY_RESERVE && is_machine_short())
            {
                return Some(Resource::Memory);
            }
            let disk = rustix::fs::statvfs(&self.folder).ok()?;
            let is_full = disk.f_bavail * disk.f_frsize < self.disk_floor || disk.f_favail < self.inode_floor;
            is_full.then_some(Resource::Disk)
        }
    }
}

#[cfg(target_os = "linux")]
mod proc {
    use std::fs;

    use super::Usage;

    pub fn process_ids() -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    pub fn process_of(thread: u32) -> Option<u32> {
        number_in(&status(thread), "Tgid")?.try_into().ok()
    }

    impl Usage {
        pub fn of_processes(ids: &[u32]) -> Self {
            let mut usage = Self { threads: 0, memory_bytes: 0 };
            for status in ids.iter().map(|id| status(*id)) {
                usage.threads += number_in(&status, "Threads").unwrap_or(0);
                for name in ["RssAnon", "RssShmem", "VmSwap"] {
                    usage.memory_bytes += number_in(&status, name).unwrap_or(0) << 10;
                }
            }
            usage
        }
    }

    pub fn total_memory() -> u64 {
        memory("MemTotal").unwrap_or(u64::MAX)
    }

    pub fn available_memory() -> Option<u64> {
        memory("MemAvailable")
    }

    fn memory(name: &str) -> Option<u64> {
        Some(number_in(&fs::read_to_string("/proc/meminfo").ok()?, name)? << 10)
    }

    fn status(id: u32) -> String {
        String::from_utf8_lossy(&fs::read(format!("/proc/{id}/status")).unwrap_or_default()).into_owned()
    }

    /// From a line such as `VmSwap:  12 kB`.
    fn number_in(table: &str, name: &str) -> Option<u64> {
        let value = table.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        value.split_whitespace().next()?.parse().ok()
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
mod proc {
    pub fn total_memory() -> u64 {
        let output = std::process::Command::new("/usr/sbin/sysctl").args(["-n", "hw.memsize"]).output();
        output
            .ok()
            .and_then(|output| String::from_utf8(output.stdout).ok()?.trim().parse().ok())
            .unwrap_or(u64::MAX)
    }

    pub fn available_memory() -> Option<u64> {
        None
    }
}
