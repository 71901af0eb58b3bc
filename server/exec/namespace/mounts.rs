//! Builds a [`View`] out of mounts, and keeps it in step with the real folders.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::mount::{self, FsPickFlags, MountFlags, MountPropagationFlags, UnmountFlags};

use super::{Covers, Failure, linux};
use crate::exec::draft::overlay::view::{COVERS, Mount, View, make_mount_point};

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
/// Root could steer the whole machine through these.
const KERNEL_CONTROLS: [&str; 5] = ["sys", "sysrq-trigger", "irq", "bus", "fs"];
const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

pub struct Mounts {
    /// The top of each overlay. A command could rename the path that leads to one.
    overlays: Vec<File>,
    covers: Covers,
}

impl Mounts {
    /// Makes `view` the root of this process's mount namespace.
    pub fn make(view: &View) -> Result<Self> {
        mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
            .context(Failure::Forbidden("make mounts".into()))?;
        let root = view.folders.own.join("root");
        fs::create_dir_all(&root)?;
        mount::mount("tmpfs", &root, "tmpfs", PLAIN, c"mode=755")?;
        mount_devices(&root).context("cannot make the draft's /dev")?;
        mount_processes(&root).context(Failure::Forbidden("mount a /proc of its own".into()))?;
        let mut mounts = Self { overlays: Vec::new(), covers: Covers::new() };
        for (path, mount) in &view.mounts {
            let mounted = mounts.add(&root, path, mount, view);
            // A toolchain that cannot be shown fails only the commands that need it.
            if *path == view.tree {
                mounted.context(
                    "the kernel cannot lay a draft over the project. That needs Linux 5.12, and og's cache \
                    (XDG_CACHE_HOME) on a local disk that is not an overlay itself",
                )?;
            } else if matches!(mount, Mount::Replaced { .. }) {
                mounted.with_context(|| format!("cannot hide {}", path.display()))?;
            }
        }
        std::env::set_current_dir(&root)?;
        rustix::process::pivot_root(".", ".")?;
        mount::unmount(".", UnmountFlags::DETACH)?;
        std::env::set_current_dir("/")?;
        linux::make_read_only(Path::new("/"), false)?;
        Ok(mounts)
    }

    fn add(&mut self, root: &Path, path: &Path, mount: &Mount, view: &View) -> Result<()> {
        let point = |is_folder| make_mount_point(root, path, is_folder);
        match mount {
            Mount::ReadOnly => bind_read_only(path, &point(path.is_dir())?)?,
            Mount::Replaced { source } => {
                if !source.exists() {
                    fs::create_dir_all(source)?;
                }
                bind_read_only(source, &point(source.is_dir())?)?;
            }
            Mount::Own { folder } => {
                fs::create_dir_all(folder)?;
                mount::mount_bind(folder, point(true)?)?;
            }
            Mount::Memory => mount::mount("tmpfs", point(true)?, "tmpfs", PLAIN, c"mode=755,size=16m")?,
            Mount::Link { target } => {
                let point = point(false)?;
                fs::remove_file(&point)?;
                symlink(target, point)?;
            }
            Mount::Layered { layer } => {
                let point = point(true)?;
                mount_overlay(path, view.folders.installs_in(path).as_deref(), layer, &point)?;
                self.overlays.push(File::open(point)?);
            }
        }
        Ok(())
    }

    pub fn refresh(&mut self, covers: Covers) -> Result<()> {
        let is_new = covers != self.covers;
        if is_new {
            let old = std::mem::take(&mut self.covers);
            for (path, _) in old.iter().rev().filter(|(path, cover)| covers.get(*path) != Some(cover)) {
                // Its folder may have been deleted, and the mount with it.
                mount::unmount(path, UnmountFlags::DETACH).ok();
            }
        }
        for overlay in &self.overlays {
            // Any change of options, even none, makes a file system forget the names that it has looked up.
            let options =
                mount::fspick(overlay, "", FsPickFlags::FSPICK_EMPTY_PATH | FsPickFlags::FSPICK_CLOEXEC)?;
            mount::fsconfig_reconfigure(options)?;
        }
        for (path, replacement) in covers {
            let source =
                replacement.as_ref().map_or_else(|| path.clone(), |name| Path::new(COVERS).join(name));
            if !is_mount_point(&path) {
                match bind_read_only(&source, &path) {
                    // The draft has no such file, so there is nothing to hide.
                    Err(_) if !path.exists() || path.is_dir() != source.is_dir() => {}
                    bound => bound.with_context(|| format!("cannot hide {}", path.display()))?,
                }
            } else if replacement.is_none() {
                // A worktree's repository is a mount of its own already.
                linux::make_read_only(&path, true)?;
            }
            self.covers.insert(path, replacement);
        }
        Ok(())
    }
}

fn is_mount_point(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
    statx(CWD, path, AtFlags::empty(), StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

fn bind_read_only(source: &Path, point: &Path) -> Result<()> {
    mount::mount_bind_recursive(source, point)?;
    Ok(linux::make_read_only(point, true)?)
}

/// `installs` lies between the real folder and the layer.
fn mount_overlay(lower: &Path, installs: Option<&Path>, layer: &Path, point: &Path) -> Result<()> {
    if !layer.exists() {
        fs::create_dir_all(layer)?;
        fs::set_permissions(layer, fs::metadata(lower)?.permissions())?;
    }
    // A work folder that has been `volatile` cannot be used again.
    let work = layer.with_extension(format!("work-{:08x}", fastrand::u32(..)));
    fs::create_dir(&work)?;
    // By descriptor, since `,` and `:` in a path would be read as separators.
    let folders = [File::open(lower)?, File::open(layer)?, File::open(work)?];
    let installs = installs.map(File::open).transpose()?;
    let name = |folder: &File| format!("/proc/self/fd/{}", folder.as_raw_fd());
    let [mut lower, upper, work] = folders.each_ref().map(name);
    if let Some(installs) = &installs {
        lower = format!("{}:{lower}", name(installs));
    }
    let options =
        format!("userxattr,volatile,index=off,xino=off,lowerdir={lower},upperdir={upper},workdir={work}");
    mount::mount("overlay", point, "overlay", PLAIN, CString::new(options)?.as_c_str())?;
    // Where it cannot use its layer, an overlay turns read-only without a word.
    if rustix::fs::statvfs(point)?.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) {
        return Err(Errno::ROFS.into());
    }
    Ok(())
}

fn mount_devices(root: &Path) -> Result<()> {
    let devices = Path::new("/dev");
    for name in DEVICES.iter().filter(|name| devices.join(name).exists()) {
        let device = devices.join(name);
        // A device on a read-only mount can still be written, but its mode cannot be changed.
        bind_read_only(&device, &make_mount_point(root, &device, false)?)?;
    }
    let terminals = make_mount_point(root, &devices.join("pts"), true)?;
    mount::mount("devpts", terminals, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666,mode=620")?;
    let shared_memory = make_mount_point(root, &devices.join("shm"), true)?;
    mount::mount("tmpfs", shared_memory, "tmpfs", PLAIN, c"size=5%")?;
    for (name, target) in DEVICE_LINKS {
        symlink(target, root.join("dev").join(name))?;
    }
    Ok(())
}

fn mount_processes(root: &Path) -> Result<()> {
    let processes = make_mount_point(root, Path::new("proc"), true)?;
    // That hides og's own processes, whose arguments would match a command's `pkill -f`.
    mount::mount("proc", &processes, "proc", PLAIN | MountFlags::NOEXEC, c"hidepid=ptraceable")?;
    // An ordinary user cannot write these, and a sandbox of their own needs `/proc` to be uncovered.
    if rustix::process::getuid().is_root() {
        for control in KERNEL_CONTROLS.map(|name| processes.join(name)).iter().filter(|path| path.exists()) {
            bind_read_only(control, control)?;
        }
    }
    Ok(())
}
