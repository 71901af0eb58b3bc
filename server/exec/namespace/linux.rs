//! The system calls that holders, joiners and the Landlock sandbox share.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use anyhow::Result;
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::process::{Pid, Resource, Rlimit, WaitStatus};
use rustix::thread::{CapabilitySet, UnshareFlags};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// An ordinary user first needs a user namespace, in which they stay who they are.
pub fn enter_new(wanted: UnshareFlags) -> Result<()> {
    // SAFETY: only `UnshareFlags::FILES` can break an invariant of Rust's.
    #[expect(unsafe_code)]
    let unshare = |flags| unsafe { rustix::thread::unshare_unsafe(flags) };
    if unshare(wanted).is_err() {
        let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        unshare(wanted | UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    if wanted.contains(UnshareFlags::NEWNET) { raise_loopback() } else { Ok(()) }
}

/// Each of `kinds` is a name in `/proc/PID/ns`. All are opened first, since a join may change `/proc`.
pub fn enter_those_of(kinds: &[(u32, &str)]) -> Result<()> {
    let mut namespaces = Vec::new();
    for (holder, kind) in kinds {
        let path = format!("/proc/{holder}/ns/{kind}");
        // Root needs no user namespace, and cannot enter the one that it is in.
        if fs::read_link(&path)? != fs::read_link(format!("/proc/self/ns/{kind}"))? {
            namespaces.push(fs::File::open(path)?);
        }
    }
    for namespace in namespaces {
        rustix::thread::move_into_link_name_space(namespace.as_fd(), None)?;
    }
    Ok(())
}

/// The process may be in a user namespace below the one that owns its network, so that one is asked for.
pub fn enter_network_of(process: u32) -> Result<()> {
    /// `NS_GET_USERNS` of ioctl_nsfs(2).
    const GET_OWNER: libc::Ioctl = 0xb701;
    let network = fs::File::open(format!("/proc/{process}/ns/net"))?;
    // SAFETY: the request takes no argument, and gives a new descriptor that nothing else owns.
    #[expect(unsafe_code)]
    let owner = match unsafe { libc::ioctl(std::os::fd::AsRawFd::as_raw_fd(&network), GET_OWNER) } {
        ..0 => return Err(std::io::Error::last_os_error().into()),
        owner => unsafe { <std::os::fd::OwnedFd as std::os::fd::FromRawFd>::from_raw_fd(owner) },
    };
    // This fails for root, which is in that namespace already.
    rustix::thread::move_into_link_name_space(owner.as_fd(), None).ok();
    Ok(rustix::thread::move_into_link_name_space(network.as_fd(), None)?)
}

/// `ip link set lo up`, as rtnetlink(7) spells it.
fn raise_loopback() -> Result<()> {
    let (length, index, up) = (32_u32.to_ne_bytes(), 1_u32.to_ne_bytes(), libc::IFF_UP.to_ne_bytes());
    let (kind, flags) = (libc::RTM_NEWLINK.to_ne_bytes(), (libc::NLM_F_REQUEST as u16).to_ne_bytes());
    let message = [&length[..], &kind, &flags, &[0; 12], &index, &up, &up].concat();
    rustix::net::send(
        rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?,
        &message,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// Only a child enters a namespace of processes. Gives `None` in that child. The process must have one thread.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with one thread, the child can hold no lock of another.
    #[expect(unsafe_code)]
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok(Pid::from_raw(child)),
    }
}

/// As a shell would give it.
pub fn exit_code(status: WaitStatus) -> u8 {
    status.terminating_signal().map(|signal| 128 + signal).or(status.exit_status()).unwrap_or(1) as u8
}

/// Keeps from a program any descriptor that og inherited.
pub fn close_inherited_files_on_exec() -> io::Result<()> {
    // SAFETY: it only sets a flag on descriptors.
    #[expect(unsafe_code)]
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
}

/// The mount at `path`, and with `is_recursive` every mount below it.
pub fn make_read_only(path: &Path, is_recursive: bool) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = if is_recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: both pointers are valid for the call, and the size is that of the struct.
    #[expect(unsafe_code)]
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    })
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// In a container, root often works on another user's files, so it keeps that much.
pub fn drop_capabilities() -> io::Result<()> {
    let mut held = rustix::thread::capabilities(None)?;
    held.permitted &= CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    held.effective = held.permitted;
    held.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, held)?)
}

/// Refuses every other kind of socket, and the kernel's keyrings. No program can gain rights after this.
pub fn restrict_calls(allows_internet: bool, allows_unix: bool) -> Result<()> {
    let mut families = Vec::new();
    if allows_internet {
        families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    if allows_unix {
        families.push(libc::AF_UNIX);
    }
    let is_other = families
        .into_iter()
        .map(|family| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64));
    // A call with no rule always matches.
    let sockets = Vec::from_iter(SeccompRule::new(is_other.collect::<Result<_, _>>()?).ok());
    // io_uring makes sockets unseen, and x86-64 has a second number for each call.
    const X32: i64 = 0x4000_0000;
    let refused = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let calls = refused.map(|call| (call, Vec::new())).into_iter().chain([(libc::SYS_socket, sockets)]);
    let calls: BTreeMap<_, _> =
        calls.flat_map(|(call, rules)| [(call, rules.clone()), (call | X32, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

pub fn lower_limit(resource: Resource, most: u64) -> Result<()> {
    let most = Some(rustix::process::getrlimit(resource).current.map_or(most, |current| current.min(most)));
    Ok(rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?)
}
