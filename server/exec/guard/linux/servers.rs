//! Tells a draft's own servers from the user's, with which they share the machine's ports.
//!
//! If a port is taken by someone else, the draft's server gets a free one, and the draft's clients are led there.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net;

use super::call::errno;
use crate::exec::guard::GuardNotes;
use crate::sync::Lock;
use crate::text;

const LISTENING: &str = "0A";
/// The kernel's table is slow to read, so a server that was the draft's counts as that for this long.
const MEMORY: Duration = Duration::from_millis(50);

pub struct Servers {
    /// It has a file for each listening socket, abstract name and moved port.
    folder: PathBuf,
    recent: Lock<HashMap<u16, (u16, Instant)>>,
}

impl Servers {
    pub fn new(notes: &GuardNotes) -> io::Result<Self> {
        let folder = notes.servers();
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, recent: Lock::default() })
    }

    pub fn add(&self, inode: u64, abstract_name: Option<&[u8]>) -> io::Result<()> {
        let name = abstract_name.map_or(inode.to_string(), text::sha256_hex);
        fs::write(self.folder.join(name), "")
    }

    pub fn has_name(&self, abstract_name: &[u8]) -> bool {
        self.folder.join(text::sha256_hex(abstract_name)).exists()
    }

    pub fn bind(&self, socket: &OwnedFd, address: SocketAddr) -> Result<(), Errno> {
        let wanted = address.port();
        self.recent.lock().clear();
        if let Some(moved) = self.moved(wanted).filter(|moved| self.is_own(*moved)) {
            return net::bind(socket, &SocketAddr::new(address.ip(), moved));
        }
        let has_other = listeners(wanted).iter().any(|inode| !self.folder.join(inode).exists());
        let bound = if has_other { Err(Errno::ADDRINUSE) } else { net::bind(socket, &address) };
        if bound != Err(Errno::ADDRINUSE) || self.is_own(wanted) {
            return bound;
        }
        net::bind(socket, &SocketAddr::new(address.ip(), 0))?;
        let moved = SocketAddr::try_from(net::getsockname(socket)?)?.port();
        fs::write(self.folder.join(format!("port-{wanted}")), moved.to_string()).map_err(errno)
    }

    /// Where the draft's own server for this port listens, if one does.
    pub fn own_port(&self, wanted: u16) -> Option<u16> {
        if let Some((port, seen)) = self.recent.lock().get(&wanted)
            && seen.elapsed() < MEMORY
        {
            return Some(*port);
        }
        let port = self.moved(wanted).into_iter().chain([wanted]).find(|port| self.is_own(*port))?;
        self.recent.lock().insert(wanted, (port, Instant::now()));
        Some(port)
    }

    fn moved(&self, wanted: u16) -> Option<u16> {
        fs::read_to_string(self.folder.join(format!("port-{wanted}"))).ok()?.parse().ok()
    }

    fn is_own(&self, port: u16) -> bool {
        let listeners = listeners(port);
        !listeners.is_empty() && listeners.iter().all(|inode| self.folder.join(inode).exists())
    }
}

/// The inodes of the sockets that listen on a port, at any address.
fn listeners(port: u16) -> Vec<String> {
    let ending = format!(":{port:04X}");
    let mut inodes = Vec::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(File::open) {
        for row in BufReader::new(table).lines().skip(1).map_while(Result::ok) {
            let fields: Vec<_> = row.split_whitespace().collect();
            // The kernel lists those that listen first.
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if local.ends_with(&ending) {
                inodes.push(inode.to_owned());
            }
        }
    }
    inodes
}
