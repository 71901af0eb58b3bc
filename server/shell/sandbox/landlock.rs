//! Puts this process under a policy with Landlock and seccomp, then becomes the command.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::net::{AddressFamily, SendFlags, SocketType};
use rustix::thread::{CapabilitySet, UnshareFlags};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::MOUNT_FAILURE;
use super::policy::{Access, Policy};

/// An older kernel enforces as much of this as it knows.
const NEWEST: ABI = ABI::V9;
/// Before this, no file could move between folders, which every build does.
const OLDEST: ABI = ABI::V2;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
const SHARED_MEMORY: &str = "/dev/shm";

/// The process must have one thread.
pub fn confine(terms: &str, program: &[OsString]) -> Result<Infallible> {
    let (mut policy, namespaces): (Policy, bool) = serde_json::from_str(terms)?;
    if namespaces {
        enter_namespaces(policy.network).context("cannot make the sandbox's namespaces")?;
        mount_guards(&mut policy).context(MOUNT_FAILURE)?;
    }
    // In a container, root often works on another user's files, so it keeps that much.
    let mut held = rustix::thread::capabilities(None)?;
    held.permitted &= CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    (held.effective, held.inheritable) = (held.permitted, CapabilitySet::empty());
    rustix::thread::set_capabilities(None, held)?;
    restrict_files(&policy)?;
    restrict_sockets(policy.network, namespaces)?;
    let (name, arguments) = program.split_first().context("there is no program to run")?;
    Err(std::process::Command::new(name).args(arguments).exec().into())
}

fn enter_namespaces(network: bool) -> Result<()> {
    let mut wanted = UnshareFlags::NEWNS | UnshareFlags::NEWIPC;
    wanted.set(UnshareFlags::NEWNET, !network);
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
    if network { Ok(()) } else { raise_loopback() }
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

fn mount_guards(policy: &mut Policy) -> Result<()> {
    let working = std::env::current_dir()?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    // The deepest go first, so that each is carried along as it is by the mount above it.
    for (path, access) in policy.paths.iter().rev() {
        mount_guard(path, *access).with_context(|| path.display().to_string())?;
    }
    let is_unused = policy.paths.keys().all(|path| !path.starts_with(SHARED_MEMORY));
    if is_unused && mount::mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::NODEV, None).is_ok() {
        policy.paths.insert(SHARED_MEMORY.into(), Access::Write);
    }
    // The old working directory lies under the new mounts.
    Ok(std::env::set_current_dir(working)?)
}

fn mount_guard(path: &Path, access: Access) -> rustix::io::Result<()> {
    match access {
        // A mount point cannot be renamed, which would part it from its guards.
        Access::Write => mount::mount_bind_recursive(path, path),
        Access::None if !path.is_dir() && !path.is_file() => mount::mount_bind("/dev/null", path),
        Access::Read | Access::None => {
            mount::mount_bind_recursive(path, path)?;
            let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            let kept = MountFlags::from_bits_retain(rustix::fs::statvfs(path)?.f_flag.bits() as u32) & locked;
            mount::mount_remount(path, MountFlags::BIND | MountFlags::RDONLY | kept, "")
        }
    }
}

fn restrict_files(policy: &Policy) -> Result<()> {
    let secret: Vec<_> = policy.hidden().filter(|path| path.is_dir() || path.is_file()).collect();
    let writable = policy.with(Access::Write).chain(DEVICES.iter().map(Path::new));
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(all_but(Path::new("/"), &secret), AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_write(NEWEST)))?
        .restrict_self()?;
    Ok(())
}

/// Landlock can only allow, so a secret is left out by naming everything beside it.
fn all_but(path: &Path, secret: &[&Path]) -> Vec<PathBuf> {
    if secret.contains(&path) || path.is_symlink() {
        Vec::new()
    } else if secret.iter().any(|secret| secret.starts_with(path)) {
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| all_but(&entry.path(), secret))
            .collect()
    } else {
        vec![path.to_owned()]
    }
}

fn restrict_sockets(network: bool, namespaces: bool) -> Result<()> {
    let internet =
        [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter().filter(|_| network || namespaces);
    let families = internet.chain(namespaces.then_some(libc::AF_UNIX));
    let is_other = families
        .map(|family| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64));
    // A call with no rule always matches.
    let sockets = Vec::from_iter(SeccompRule::new(is_other.collect::<Result<_, _>>()?).ok());
    // io_uring makes sockets unseen, and x86-64 has a second number for each call.
    const X32: i64 = 0x4000_0000;
    let calls = [(libc::SYS_socket, sockets), (libc::SYS_io_uring_setup, Vec::new())];
    let calls: BTreeMap<_, _> =
        calls.into_iter().flat_map(|(call, rules)| [(call, rules.clone()), (call | X32, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
