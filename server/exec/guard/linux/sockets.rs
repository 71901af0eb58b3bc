//! A command's sockets. The guard makes each one and keeps a copy, with which it later binds and connects.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType};

use super::call::{Answer, Call, errno};
use super::files::OwnFile;
use super::servers::Servers;
use crate::exec::guard::GuardTerms;
use crate::sync::Lock;

/// The size of `sockaddr_storage`.
const MAX_ADDRESS_BYTES: usize = 128;
/// With more than this many, the guard looks for those that the command has closed.
const MANY_SOCKETS: usize = 64;

pub struct Sockets {
    terms: GuardTerms,
    servers: Servers,
    /// By inode. A copy would keep a connection open, so it goes once its socket listens or is connected.
    unconnected: Lock<HashMap<u64, Arc<Socket>>>,
}

struct Socket {
    own: OwnedFd,
    inode: u64,
    is_unix: bool,
    is_udp: bool,
    /// Where the command had it at first.
    way: PathBuf,
}

enum Address {
    Internet(SocketAddr),
    File(PathBuf),
    Abstract(Vec<u8>),
    Other,
}

impl Address {
    fn of(call: &Call) -> Result<Self, Errno> {
        let bytes = call.bytes(1, (call.int(2).max(0) as usize).min(MAX_ADDRESS_BYTES))?;
        Self::parse(&bytes).ok_or(Errno::INVAL)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet =
            |ip: IpAddr| Some(Self::Internet((ip, u16::from_be_bytes(*rest.first_chunk()?)).into()));
        match u16::from_ne_bytes(*family).into() {
            libc::AF_INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
            libc::AF_INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
            libc::AF_UNIX if let Some((0, name)) = rest.split_first() => Some(Self::Abstract(name.to_vec())),
            libc::AF_UNIX => {
                Some(Self::File(OsStr::from_bytes(rest.split(|byte| *byte == 0).next()?).into()))
            }
            _ => Some(Self::Other),
        }
    }
}

impl Sockets {
    pub fn new(terms: &GuardTerms) -> std::io::Result<Self> {
        Ok(Self { servers: Servers::new(&terms.notes)?, terms: terms.clone(), unconnected: Lock::default() })
    }

    pub fn make(&self, call: &Call) -> Result<Answer, Errno> {
        let (family, kind, protocol) = (call.int(0), call.int(1) & 0xf, call.int(2));
        let is_internet = [libc::AF_INET, libc::AF_INET6].contains(&family);
        let is_udp = match (family, kind, protocol) {
            // It only lists the machine's addresses, since the command has no right to change them.
            (libc::AF_NETLINK, _, libc::NETLINK_ROUTE) => return Ok(Answer::Continue),
            (libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_SEQPACKET, _) => false,
            (_, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) if is_internet => false,
            (_, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) if is_internet => true,
            _ => return Err(Errno::PROTONOSUPPORT),
        };
        let flags = SocketFlags::from_bits_truncate(call.int(1) as u32 & libc::SOCK_NONBLOCK as u32);
        let (family, kind) = (AddressFamily::from_raw(family as u16), SocketType::from_raw(kind as u32));
        let own = net::socket_with(family, kind, flags | SocketFlags::CLOEXEC, None)?;
        if is_internet && !self.terms.has_network {
            keep_to_loopback(&own)?;
            if is_udp {
                // Each datagram could name another device. This fails, but the socket can then send nothing.
                net::shutdown(&own, Shutdown::Write).ok();
            }
        }
        if self.unconnected.lock().len() > MANY_SOCKETS {
            self.drop_closed();
        }
        let number = call.give(&own, call.int(1) & libc::SOCK_CLOEXEC != 0)?;
        let inode = rustix::fs::fstat(&own)?.st_ino;
        // The thread may end before the socket does.
        let process = crate::exec::limits::process_of(call.thread).unwrap_or(call.thread);
        let way = format!("/proc/{process}/fd/{number}").into();
        let socket = Socket { own, inode, is_unix: !is_internet, is_udp, way };
        self.unconnected.lock().insert(inode, Arc::new(socket));
        Ok(Answer::Done(number.into()))
    }

    fn drop_closed(&self) {
        self.unconnected.lock().retain(|inode, socket| inode_at(&socket.way) == Ok(*inode));
    }

    fn find(&self, call: &Call) -> Result<Option<Arc<Socket>>, Errno> {
        let inode = inode_at(&call.way_to_descriptor(call.int(0))).map_err(|_| Errno::BADF)?;
        Ok(self.unconnected.lock().get(&inode).cloned())
    }

    /// Landlock judges a socket's file, and any other address is harmless, so this is only to share ports.
    pub fn bind(&self, call: &Call) -> Result<Answer, Errno> {
        let (socket, address) = (self.find(call)?, Address::of(call)?);
        // A socket that only looked for a free port must not keep it.
        self.drop_closed();
        match (socket, address) {
            (Some(socket), Address::Internet(address))
                if !socket.is_udp && !self.terms.has_network && address.port() != 0 =>
            {
                self.servers.bind(&socket.own, address).map(|()| Answer::Done(0))
            }
            _ => Ok(Answer::Continue),
        }
    }

    pub fn listen(&self, call: &Call) -> Result<Answer, Errno> {
        let Some(socket) = self.find(call)? else { return Ok(Answer::Continue) };
        let name = SocketAddrUnix::try_from(net::getsockname(&socket.own)?).ok();
        self.servers
            .add(socket.inode, name.as_ref().and_then(SocketAddrUnix::abstract_name))
            .map_err(errno)?;
        net::listen(&socket.own, call.int(1))?;
        self.unconnected.lock().remove(&socket.inode);
        Ok(Answer::Done(0))
    }

    pub fn connect(&self, call: &Call) -> Result<Answer, Errno> {
        let socket = self.find(call)?.ok_or(Errno::ISCONN)?;
        let connected = match Address::of(call)? {
            Address::Internet(address) if self.terms.has_network => net::connect(&socket.own, &address),
            Address::Internet(mut address) => {
                let ip = address.ip().to_canonical();
                if socket.is_udp || !(ip.is_loopback() || ip.is_unspecified()) {
                    return Err(Errno::NETUNREACH);
                }
                address.set_port(self.servers.own_port(address.port()).ok_or(Errno::CONNREFUSED)?);
                net::connect(&socket.own, &address)
            }
            Address::File(path) if socket.is_unix => {
                let file = OwnFile::open(&call.way_to(libc::AT_FDCWD, &path), true, &self.terms)?;
                net::connect(&socket.own, &SocketAddrUnix::new(file.way())?)
            }
            Address::Abstract(name) if self.servers.has_name(&name) => {
                net::connect(&socket.own, &SocketAddrUnix::new_abstract_name(&name)?)
            }
            Address::Other if socket.is_udp => net::connect_unspec(&socket.own),
            _ => Err(Errno::CONNREFUSED),
        };
        if !socket.is_udp && matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            self.unconnected.lock().remove(&socket.inode);
        }
        connected.map(|()| Answer::Done(0))
    }
}

fn inode_at(way: &Path) -> Result<u64, Errno> {
    Ok(std::os::unix::fs::MetadataExt::ino(&fs::metadata(way).map_err(errno)?))
}

/// No process without special rights can undo this.
fn keep_to_loopback(socket: &OwnedFd) -> Result<(), Errno> {
    let (level, option, device) = (libc::SOL_SOCKET, libc::SO_BINDTODEVICE, b"lo");
    // SAFETY: the pointer is valid for the length that goes with it.
    #[expect(unsafe_code)]
    match unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, device.as_ptr().cast(), 2) } {
        0 => Ok(()),
        _ => Err(errno(std::io::Error::last_os_error())),
    }
}
