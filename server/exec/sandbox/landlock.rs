//! Puts this process under a policy with Landlock and seccomp, then becomes the command.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::UnshareFlags;

use super::MOUNT_FAILURE;
use super::policy::{Access, Network, Policy, TMP, all_but};
use crate::exec::namespace::linux;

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
        let mut wanted = UnshareFlags::NEWNS | UnshareFlags::NEWIPC;
        wanted.set(UnshareFlags::NEWNET, policy.network == Network::Own);
        linux::enter_new(wanted).context("cannot make the sandbox's namespaces")?;
        mount_guards(&mut policy).context(MOUNT_FAILURE)?;
    }
    linux::drop_capabilities()?;
    restrict_files(&policy)?;
    linux::restrict_calls(policy.network == Network::Host || namespaces, namespaces)?;
    let (name, arguments) = program.split_first().context("there is no program to run")?;
    Err(std::process::Command::new(name).args(arguments).exec().into())
}

fn mount_guards(policy: &mut Policy) -> Result<()> {
    let working = std::env::current_dir()?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    // The deepest go first, so that each is carried along as it is by the mount above it.
    for (path, access) in policy.paths.iter().rev() {
        mount_guard(path, *access).with_context(|| path.display().to_string())?;
    }
    if let Some(tmp) = policy.tmp.clone() {
        replace_tmp(policy, &tmp)?;
        policy.paths.insert(TMP.into(), Access::Write);
    }
    let is_unused = policy.paths.keys().all(|path| !path.starts_with(SHARED_MEMORY));
    if is_unused && mount::mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::NODEV, None).is_ok() {
        policy.paths.insert(SHARED_MEMORY.into(), Access::Write);
    }
    // The old working directory lies under the new mounts.
    Ok(std::env::set_current_dir(working)?)
}

fn replace_tmp(policy: &Policy, tmp: &Path) -> Result<()> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let mut kept = Vec::new();
    for path in policy.mounts_in_tmp() {
        kept.push((path, mount::open_tree(CWD, path, flags)?));
    }
    mount::mount_bind(tmp, TMP)?;
    for (path, tree) in kept {
        mount::move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    Ok(())
}

fn mount_guard(path: &Path, access: Access) -> rustix::io::Result<()> {
    match access {
        // A mount point cannot be renamed, which would part it from its guards.
        Access::Write => mount::mount_bind_recursive(path, path),
        Access::None if path.is_dir() => mount::mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=0"),
        Access::None => {
            mount::mount_bind("/dev/null", path)?;
            remount_read_only(path, MountFlags::NODEV)
        }
        Access::Read => {
            mount::mount_bind_recursive(path, path)?;
            remount_read_only(path, MountFlags::empty())
        }
    }
}

fn remount_read_only(path: &Path, more: MountFlags) -> rustix::io::Result<()> {
    let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let kept = MountFlags::from_bits_retain(rustix::fs::statvfs(path)?.f_flag.bits() as u32) & locked;
    mount::mount_remount(path, MountFlags::BIND | MountFlags::RDONLY | kept | more, "")
}

fn restrict_files(policy: &Policy) -> Result<()> {
    let secret: Vec<_> = policy.hidden().collect();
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
        // The mounts guard what is below it, which these rules cannot once all of it is readable.
        .add_rules(path_beneath_rules(policy.tmp.iter().map(|_| TMP), AccessFs::from_read(NEWEST)))?
        .restrict_self()?;
    Ok(())
}
