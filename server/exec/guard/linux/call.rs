//! One system call of a command, which waits for the guard's answer.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// `SECCOMP_IOCTL_NOTIF_RECV`, `_SEND`, `_ID_VALID` and `_ADDFD`.
const RECEIVE: u32 = 0xc050_2100;
const SEND: u32 = 0xc018_2101;
const IS_VALID: u32 = 0x4008_2102;
const ADD_DESCRIPTOR: u32 = 0x4018_2103;
const MAX_PATH_BYTES: usize = 4096;

pub struct Call {
    listener: Arc<OwnedFd>,
    id: u64,
    pub thread: u32,
    pub number: libc::c_long,
    pub arguments: [u64; 6],
}

pub enum Answer {
    /// The guard has made the call, and this is its result.
    Done(i64),
    /// The kernel makes the call, under Landlock's rules.
    Continue,
}

/// `T` must be what the request reads and writes.
fn ioctl<T>(listener: &OwnedFd, request: u32, argument: &mut T) -> Result<i32, Errno> {
    // SAFETY: each caller here passes the type that its request's number encodes.
    #[expect(unsafe_code)]
    match unsafe { libc::ioctl(listener.as_raw_fd(), request as _, std::ptr::from_mut(argument)) } {
        -1 => Err(errno(std::io::Error::last_os_error())),
        result => Ok(result),
    }
}

pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

impl Call {
    /// Waits for one. Gives `None` once no process is left under the filter.
    pub fn next(listener: &Arc<OwnedFd>) -> Option<Self> {
        loop {
            let mut ready = [PollFd::new(listener, PollFlags::IN)];
            if poll(&mut ready, None).is_ok() && !ready[0].revents().contains(PollFlags::IN) {
                return None;
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut notice = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            match ioctl(listener, RECEIVE, &mut notice) {
                Ok(_) => {
                    return Some(Self {
                        listener: Arc::clone(listener),
                        id: notice.id,
                        thread: notice.pid,
                        number: notice.data.nr.into(),
                        arguments: notice.data.args,
                    });
                }
                // Its process was interrupted or killed first.
                Err(Errno::NOENT | Errno::INTR) => {}
                Err(_) => return None,
            }
        }
    }

    /// The same call, spelled as another.
    pub fn as_other(&self, number: libc::c_long, arguments: [u64; 6]) -> Self {
        Self { listener: Arc::clone(&self.listener), number, arguments, ..*self }
    }

    pub fn reply(&self, answer: Result<Answer, Errno>) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Done(value)) => response.val = value,
            Ok(Answer::Continue) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // This fails only if the process has gone.
        ioctl(&self.listener, SEND, &mut response).ok();
    }

    /// Gives the process a copy of a descriptor. Gives its number there.
    pub fn give(&self, descriptor: &OwnedFd, closes_on_exec: bool) -> Result<i32, Errno> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: descriptor.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        ioctl(&self.listener, ADD_DESCRIPTOR, &mut request)
    }

    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// Up to `length` bytes of what an argument points to.
    pub fn bytes(&self, index: usize, length: usize) -> Result<Vec<u8>, Errno> {
        let memory = File::open(format!("/proc/{}/mem", self.thread)).map_err(errno)?;
        // Otherwise the id may be another process's by now.
        ioctl(&self.listener, IS_VALID, &mut { self.id })?;
        let mut bytes = vec![0; length];
        let read = memory.read_at(&mut bytes, self.arguments[index]).map_err(|_| Errno::FAULT)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    pub fn path(&self, index: usize) -> Result<PathBuf, Errno> {
        let mut bytes = self.bytes(index, MAX_PATH_BYTES)?;
        bytes.truncate(bytes.iter().position(|byte| *byte == 0).ok_or(Errno::NAMETOOLONG)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// How the guard reaches one of the process's descriptors, or its working folder.
    pub fn way_to_descriptor(&self, descriptor: i32) -> PathBuf {
        match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread).into(),
            _ => format!("/proc/{}/fd/{descriptor}", self.thread).into(),
        }
    }

    /// How the guard reaches what the process names by `path`, from the folder `at`.
    pub fn way_to(&self, at: i32, path: &Path) -> PathBuf {
        for own in ["/proc/self/fd", "/proc/thread-self/fd", "/dev/fd"] {
            if let Ok(rest) = path.strip_prefix(own) {
                return PathBuf::from(format!("/proc/{}/fd", self.thread)).join(rest);
            }
        }
        self.way_to_descriptor(at).join(path)
    }
}
