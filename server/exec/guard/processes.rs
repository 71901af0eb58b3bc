//! Tells a draft's processes from the others: they descend from one of its guards.

use std::collections::HashMap;

pub use self::platform::WATCH_INTERVAL;
use super::GuardNotes;
use crate::exec::limits::Usage;

pub struct DraftProcesses {
    notes: GuardNotes,
    /// Whether each process that has been looked at is the draft's.
    known: HashMap<u32, bool>,
}

impl DraftProcesses {
    pub fn new(notes: GuardNotes) -> Self {
        Self { notes, known: HashMap::new() }
    }

    /// The guards themselves are not among them.
    fn descends(&mut self, id: u32, guards: &[u32], parent_of: &dyn Fn(u32) -> Option<u32>) -> bool {
        let mut line = Vec::new();
        let mut current = id;
        let descends = loop {
            if let Some(known) = self.known.get(&current) {
                break *known;
            }
            line.push(current);
            match parent_of(current).filter(|parent| *parent > 1 && !line.contains(parent)) {
                Some(parent) if guards.contains(&parent) => break true,
                Some(parent) => current = parent,
                None => break false,
            }
        };
        self.known.extend(line.into_iter().map(|id| (id, descends)));
        descends
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::HashSet;
    use std::time::Duration;

    use super::{DraftProcesses, Usage};
    use crate::exec::limits;

    pub const WATCH_INTERVAL: Duration = Duration::from_millis(40);

    impl DraftProcesses {
        pub fn usage(&mut self) -> Usage {
            let guards = self.notes.running_guards();
            let mut ids = limits::process_ids();
            let alive: HashSet<_> = ids.iter().copied().collect();
            self.known.retain(|id, _| alive.contains(id));
            ids.retain(|id| self.descends(*id, &guards, &parent_of));
            Usage::of_processes(&ids)
        }

        /// `id` may be that of a thread.
        pub fn contains(mut self, id: u32) -> bool {
            let guards = self.notes.running_guards();
            self.descends(id, &guards, &parent_of)
        }

        /// Whether there is such a process group, and all of it is the draft's.
        pub fn contains_group(mut self, group: u32) -> bool {
            let guards = self.notes.running_guards();
            let mut members = limits::process_ids();
            members.retain(|id| field(*id, 2) == Some(group));
            !members.is_empty() && members.into_iter().all(|id| self.descends(id, &guards, &parent_of))
        }
    }

    fn parent_of(id: u32) -> Option<u32> {
        field(id, 1)
    }

    /// Of those in `/proc/ID/stat` that follow the name.
    fn field(id: u32, index: usize) -> Option<u32> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let fields = stat.rsplit(|&byte| byte == b')').next()?;
        str::from_utf8(fields).ok()?.split_whitespace().nth(index)?.parse().ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::process::Command;
    use std::time::Duration;

    use super::{DraftProcesses, Usage};

    pub const WATCH_INTERVAL: Duration = Duration::from_millis(250);

    impl DraftProcesses {
        /// Each of the draft's, with its memory in KiB.
        fn list(&mut self) -> Vec<(u32, u64)> {
            let output = Command::new("/bin/ps").args(["-axo", "pid=,ppid=,rss="]).output();
            let table = output.map(|output| output.stdout).unwrap_or_default();
            let mut rows = std::collections::HashMap::new();
            for row in String::from_utf8_lossy(&table).lines() {
                let numbers: Vec<u32> = row.split_whitespace().filter_map(|word| word.parse().ok()).collect();
                if let [id, parent, memory] = numbers[..] {
                    rows.insert(id, (parent, memory));
                }
            }
            let guards = self.notes.running_guards();
            self.known.retain(|id, _| rows.contains_key(id));
            let parent_of = |id| Some(rows.get(&id)?.0);
            let own = rows.iter().filter(|(id, _)| self.descends(**id, &guards, &parent_of));
            own.map(|(id, (_, memory))| (*id, u64::from(*memory))).collect()
        }

        pub fn usage(&mut self) -> Usage {
            let own = self.list();
            Usage {
                threads: own.len() as u64,
                memory_bytes: own.iter().map(|(_, memory)| memory << 10).sum(),
            }
        }

        /// The TCP ports on which a process listens that is not the draft's.
        pub fn ports_of_others(mut self) -> std::io::Result<Vec<u16>> {
            let own = self.list();
            // lsof knows the owners, but only of this user's servers. netstat knows every server.
            let owners =
                Command::new("/usr/sbin/lsof").args(["-nP", "-iTCP", "-sTCP:LISTEN", "-Fpn"]).output()?;
            let (mut own_ports, mut is_own) = (Vec::new(), false);
            for line in String::from_utf8_lossy(&owners.stdout).lines() {
                if let Some(id) = line.strip_prefix('p') {
                    is_own = own.iter().any(|(own, _)| own.to_string() == id);
                } else if is_own {
                    own_ports.extend(port_in(line));
                }
            }
            let sockets = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output()?;
            let sockets = String::from_utf8_lossy(&sockets.stdout);
            let listening = sockets.lines().filter(|row| row.contains("LISTEN"));
            let ports = listening.filter_map(|row| port_in(row.split_whitespace().nth(3)?));
            Ok(ports.filter(|port| !own_ports.contains(port)).collect())
        }
    }

    fn port_in(address: &str) -> Option<u16> {
        address.rsplit_once(['.', ':'])?.1.parse().ok()
    }
}
