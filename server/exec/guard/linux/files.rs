//! The calls on files that Landlock does not judge, or would judge too strictly.

use std::ffi::OsString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use libc::AT_FDCWD;
use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, RenameFlags, Timespec, Timestamps, Uid};
use rustix::io::Errno;

use super::Guard;
use super::call::{Answer, Call, errno};
use crate::exec::guard::GuardTerms;

const SHARED_MEMORY: &str = "/dev/shm";

pub use self::numbers::*;

#[cfg(target_arch = "x86_64")]
mod numbers {
    use libc::*;

    pub const LINKS: &[c_long] = &[SYS_linkat, SYS_link];
    pub const UNLINKS: &[c_long] = &[SYS_unlinkat, SYS_unlink];
    pub const RENAMES: &[c_long] = &[SYS_renameat2, SYS_renameat, SYS_rename];
    /// Each with the argument that has its flags.
    pub const OPENS: &[(c_long, u32)] = &[(SYS_openat, 2), (SYS_open, 1)];

    /// An old call as the newer one that does the same.
    pub fn modernise(number: c_long, [a, b, c, d, ..]: [u64; 6]) -> Option<(c_long, [u64; 6])> {
        let here = AT_FDCWD as u64;
        Some(match number {
            libc::SYS_chmod => (SYS_fchmodat, [here, a, b, 0, 0, 0]),
            libc::SYS_chown => (SYS_fchownat, [here, a, b, c, 0, 0]),
            libc::SYS_lchown => (SYS_fchownat, [here, a, b, c, AT_SYMLINK_NOFOLLOW as u64, 0]),
            libc::SYS_link => (SYS_linkat, [here, a, here, b, 0, 0]),
            libc::SYS_unlink => (SYS_unlinkat, [here, a, 0, 0, 0, 0]),
            libc::SYS_rename => (SYS_renameat2, [here, a, here, b, 0, 0]),
            libc::SYS_renameat => (SYS_renameat2, [a, b, c, d, 0, 0]),
            libc::SYS_open => (SYS_openat, [here, a, b, c, 0, 0]),
            _ => return None,
        })
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod numbers {
    use libc::*;

    /// Where an architecture has this call, it has this number.
    const RENAMEAT: c_long = 38;
    pub const LINKS: &[c_long] = &[SYS_linkat];
    pub const UNLINKS: &[c_long] = &[SYS_unlinkat];
    pub const RENAMES: &[c_long] = &[SYS_renameat2, RENAMEAT];
    pub const OPENS: &[(c_long, u32)] = &[(SYS_openat, 2)];

    pub fn modernise(number: c_long, [a, b, c, d, ..]: [u64; 6]) -> Option<(c_long, [u64; 6])> {
        (number == RENAMEAT).then_some((SYS_renameat2, [a, b, c, d, 0, 0]))
    }
}

/// What stands in for `/dev/shm`, where the user's own programs keep their shared memory.
pub fn shared_memory(terms: &GuardTerms) -> PathBuf {
    terms.notes.shared.join("shm")
}

/// A file that the guard holds, and has found to be the draft's. No link can change what it is.
pub struct OwnFile {
    held: OwnedFd,
    is_download: bool,
}

impl OwnFile {
    pub fn open(way: &Path, follows_link: bool, terms: &GuardTerms) -> Result<Self, Errno> {
        let no_follow = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
        let held = rustix::fs::open(way, OFlags::PATH | OFlags::CLOEXEC | no_follow, Mode::empty())?;
        let mut file = Self { held, is_download: false };
        let real = fs::read_link(file.way()).map_err(errno)?;
        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        file.is_download = is_in(&terms.downloads);
        // A pipe, a socket or a file in memory is in no folder.
        let has_no_name = real.is_relative() || rustix::fs::fstat(&file.held)?.st_nlink == 0;
        if has_no_name || file.is_download || is_in(&terms.writable) { Ok(file) } else { Err(Errno::ACCESS) }
    }

    pub fn way(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.held.as_raw_fd()).into()
    }
}

impl Guard {
    pub(super) fn answer_on_files(&self, call: &Call) -> Result<Answer, Errno> {
        let modern = modernise(call.number, call.arguments)
            .map(|(number, arguments)| call.as_other(number, arguments));
        let call = modern.as_ref().unwrap_or(call);
        let mode = |index| Mode::from_raw_mode(call.int(index) as u32);
        match call.number {
            libc::SYS_fchmod => rustix::fs::chmod(self.open_file(call)?.way(), mode(1))?,
            libc::SYS_fchmodat => rustix::fs::chmod(self.named_file(call, 0)?.way(), mode(2))?,
            libc::SYS_fchown => change_owner(&self.open_file(call)?, call.int(1), call.int(2))?,
            libc::SYS_fchownat => {
                change_owner(&self.named_file(call, call.int(4))?, call.int(2), call.int(3))?
            }
            libc::SYS_utimensat => self.set_times(call)?,
            libc::SYS_truncate => {
                let file = OwnFile::open(&call.way_to(AT_FDCWD, &call.path(0)?), true, &self.terms)?;
                let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                rustix::fs::ftruncate(
                    rustix::fs::open(file.way(), flags, Mode::empty())?,
                    call.arguments[1],
                )?;
            }
            libc::SYS_renameat2 => {
                let ((from, old), (to, new)) = (self.entry(call, 0)?, self.entry(call, 2)?);
                let flags = RenameFlags::from_bits_retain(call.int(4) as u32);
                rustix::fs::renameat_with(&from.held, old, &to.held, new, flags)?;
            }
            libc::SYS_linkat => {
                let flags = call.int(4);
                let no_follow =
                    if flags & libc::AT_SYMLINK_FOLLOW == 0 { libc::AT_SYMLINK_NOFOLLOW } else { 0 };
                let (to, new) = self.entry(call, 2)?;
                // A later command could write to the user's file through the link. Tools then copy it.
                let file = match self.named_file(call, flags | no_follow) {
                    Ok(file) if file.is_download == to.is_download => file,
                    Ok(_) | Err(Errno::ACCESS) => return Err(Errno::XDEV),
                    Err(error) => return Err(error),
                };
                rustix::fs::linkat(CWD, file.way(), &to.held, new, AtFlags::SYMLINK_FOLLOW)?;
            }
            libc::SYS_unlinkat if let Some(file) = self.in_shared_memory(call, 1) => {
                rustix::fs::unlink(file)?
            }
            libc::SYS_openat if let Some(file) = self.in_shared_memory(call, 1) => {
                let flags = OFlags::from_bits_retain(call.int(2) as u32);
                let file = rustix::fs::open(file, flags | OFlags::NOFOLLOW | OFlags::NONBLOCK, mode(3))?;
                return Ok(Answer::Done(call.give(&file, flags.contains(OFlags::CLOEXEC))?.into()));
            }
            libc::SYS_ioctl => return open_terminal(call),
            libc::SYS_unlinkat | libc::SYS_openat => return Ok(Answer::Continue),
            _ => return Err(Errno::NOSYS),
        }
        Ok(Answer::Done(0))
    }

    /// The file that the first argument is a descriptor of.
    fn open_file(&self, call: &Call) -> Result<OwnFile, Errno> {
        let file = OwnFile::open(&call.way_to_descriptor(call.int(0)), true, &self.terms);
        file.map_err(|error| if error == Errno::NOENT { Errno::BADF } else { error })
    }

    /// The file that the first two arguments name, under these `AT_` flags.
    fn named_file(&self, call: &Call, flags: i32) -> Result<OwnFile, Errno> {
        let path = call.path(1)?;
        if path.as_os_str().is_empty() {
            return if flags & libc::AT_EMPTY_PATH == 0 { Err(Errno::NOENT) } else { self.open_file(call) };
        }
        OwnFile::open(&self.way_to(call, 0, &path), flags & libc::AT_SYMLINK_NOFOLLOW == 0, &self.terms)
    }

    /// The folder and the name that an argument and the next one name.
    fn entry(&self, call: &Call, index: usize) -> Result<(OwnFile, OsString), Errno> {
        let path = call.path(index + 1)?;
        if path.file_name().is_none() {
            return Err(if path.as_os_str().is_empty() { Errno::NOENT } else { Errno::BUSY });
        }
        let way = self.way_to(call, index, &path);
        let (folder, name) = way.parent().zip(way.file_name()).ok_or(Errno::BUSY)?;
        Ok((OwnFile::open(folder, true, &self.terms)?, name.to_owned()))
    }

    fn way_to(&self, call: &Call, folder: usize, path: &Path) -> PathBuf {
        self.stand_in(path).unwrap_or_else(|| call.way_to(call.int(folder), path))
    }

    fn in_shared_memory(&self, call: &Call, index: usize) -> Option<PathBuf> {
        self.stand_in(&call.path(index).ok()?)
    }

    fn stand_in(&self, path: &Path) -> Option<PathBuf> {
        let name = path.file_name().filter(|_| path.parent() == Some(Path::new(SHARED_MEMORY)))?;
        Some(shared_memory(&self.terms).join(name))
    }

    fn set_times(&self, call: &Call) -> Result<(), Errno> {
        let file =
            if call.arguments[1] == 0 { self.open_file(call)? } else { self.named_file(call, call.int(3))? };
        let mut times = [Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW }; 2];
        if call.arguments[2] != 0 {
            let bytes = call.bytes(2, 32)?;
            let ([a, b, c, d], _) = bytes.as_chunks() else { return Err(Errno::FAULT) };
            let time = |seconds: &[u8; 8], nanoseconds: &[u8; 8]| Timespec {
                tv_sec: i64::from_ne_bytes(*seconds),
                tv_nsec: i64::from_ne_bytes(*nanoseconds),
            };
            times = [time(a, b), time(c, d)];
        }
        let times = Timestamps { last_access: times[0], last_modification: times[1] };
        rustix::fs::utimensat(&file.held, "", &times, AtFlags::EMPTY_PATH)
    }
}

fn change_owner(file: &OwnFile, user: i32, group: i32) -> Result<(), Errno> {
    let user = (user != -1).then(|| Uid::from_raw(user as u32));
    let group = (group != -1).then(|| Gid::from_raw(group as u32));
    rustix::fs::chownat(&file.held, "", user, group, AtFlags::EMPTY_PATH)
}

/// Opens the other end of a terminal that the command has made. The user's terminals are beside it, so
/// Landlock opens none.
fn open_terminal(call: &Call) -> Result<Answer, Errno> {
    let about = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.thread, call.int(0))).map_err(errno)?;
    let number = about.lines().find_map(|line| line.strip_prefix("tty-index:")).ok_or(Errno::NOTTY)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(Path::new("/dev/pts").join(number.trim()), flags, Mode::empty())?;
    Ok(Answer::Done(call.give(&terminal, call.int(2) & libc::O_CLOEXEC != 0)?.into()))
}
