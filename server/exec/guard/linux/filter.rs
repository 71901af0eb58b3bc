//! The seccomp filter: which system calls go to the guard, and which fail at once.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{c_long, sock_filter};

use super::files::{LINKS, OPENS, RENAMES, UNLINKS};

/// x86-64 has a second number for each call, from here on.
const X32: u32 = 0x4000_0000;
/// `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`, on every architecture.
const NEW_CALLS: [c_long; 4] = [452, 463, 466, 469];
/// `FS_IOC_SETFLAGS`, `FS_IOC_FSSETXATTR` and `FS_IOC_SETVERSION`, which need no right to write.
const FILE_IOCTLS: [u32; 3] = [0x4008_6602, 0x401c_5820, 0x4008_7602];
/// `F_SETOWN` and `F_SETOWN_EX`, after which the kernel would signal any process.
const OWNER_FCNTLS: [u32; 2] = [8, 15];
/// `FIOSETOWN` and `SIOCSPGRP` do the same.
const OWNER_IOCTLS: [u32; 2] = [0x8901, 0x8902];

#[cfg(target_arch = "x86_64")]
const OLD_CHANGES: &[c_long] = &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown];
#[cfg(not(target_arch = "x86_64"))]
const OLD_CHANGES: &[c_long] = &[];
#[cfg(target_arch = "x86_64")]
const OLD_TIMES: &[c_long] = &[libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLD_TIMES: &[c_long] = &[];

/// The first rule that matches counts. A call with none is allowed.
#[derive(Default)]
struct Filter(Vec<sock_filter>);

impl Filter {
    fn push(&mut self, code: u32, value: u32, skipped_if_false: u8) {
        self.0.push(sock_filter { code: code as u16, jt: 0, jf: skipped_if_false, k: value });
    }

    fn load(&mut self, offset: u32) {
        self.push(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0);
    }

    fn always(&mut self, calls: &[c_long], action: u32) {
        for call in calls {
            self.push(libc::BPF_JMP | libc::BPF_JEQ, *call as u32, 1);
            self.push(libc::BPF_RET, action, 0);
        }
    }

    /// For when the lower half of an argument, under `mask`, has this value.
    fn when(&mut self, call: c_long, argument: u32, mask: i32, value: u32, action: u32) {
        self.push(libc::BPF_JMP | libc::BPF_JEQ, call as u32, 5);
        self.load(16 + 8 * argument);
        self.push(libc::BPF_ALU | libc::BPF_AND, mask as u32, 0);
        self.push(libc::BPF_JMP | libc::BPF_JEQ, value, 1);
        self.push(libc::BPF_RET, action, 0);
        self.load(0);
    }
}

fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// Another filter has refused the calls of other architectures.
fn rules(moves_files: bool) -> Filter {
    use libc::*;
    const ASK: u32 = SECCOMP_RET_USER_NOTIF;
    const ALLOW: u32 = SECCOMP_RET_ALLOW;
    let mut filter = Filter::default();
    filter.load(0);
    filter.push(BPF_JMP | BPF_JGE, X32, 1);
    filter.push(BPF_RET, fail(ENOSYS), 0);

    // Programs fall back on the calls that the guard knows.
    filter.always(&[&NEW_CALLS[..], OLD_TIMES, &[SYS_openat2, SYS_pidfd_send_signal]].concat(), fail(ENOSYS));
    // These reach what other programs of the user's share.
    filter.always(&[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop], fail(ENOSYS));
    filter.always(&[SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl], fail(ENOSYS));
    filter.always(&[SYS_mq_open, SYS_mq_unlink], fail(ENOSYS));
    filter.always(&[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr], fail(EOPNOTSUPP));
    filter.always(&[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr], fail(EOPNOTSUPP));
    for request in FILE_IOCTLS.into_iter().chain(OWNER_IOCTLS) {
        filter.when(SYS_ioctl, 1, !0, request, fail(EOPNOTSUPP));
    }
    for request in OWNER_FCNTLS {
        filter.when(SYS_fcntl, 1, !0, request, fail(EPERM));
    }
    filter.when(SYS_ioctl, 1, !0, TIOCGPTPEER as u32, ASK);

    filter.always(&[SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_truncate], ASK);
    filter.always(&[OLD_CHANGES, LINKS, UNLINKS].concat(), ASK);
    if moves_files {
        filter.always(RENAMES, ASK);
    }
    for &(call, flags) in OPENS {
        // Landlock takes this for a read.
        filter.when(call, flags, O_ACCMODE | O_TRUNC, O_TRUNC as u32, fail(EACCES));
        filter.when(call, flags, O_ACCMODE | O_TRUNC, (O_ACCMODE | O_TRUNC) as u32, fail(EACCES));
        // The C libraries open shared memory in these two ways.
        filter.when(call, flags, O_NOFOLLOW | O_DIRECTORY | O_PATH, O_NOFOLLOW as u32, ASK);
        filter.when(call, flags, O_ACCMODE | O_CREAT | O_EXCL, (O_RDWR | O_CREAT | O_EXCL) as u32, ASK);
    }

    filter.always(&[SYS_socket, SYS_bind, SYS_listen, SYS_connect], ASK);
    // Each of these sends to an address with no `connect`.
    for kind in [SOCK_DGRAM, SOCK_RAW] {
        filter.when(SYS_socketpair, 1, 0xf, kind as u32, fail(EPERM));
    }
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        filter.when(call, flags, MSG_FASTOPEN, MSG_FASTOPEN as u32, fail(EOPNOTSUPP));
    }

    // Go sends this harmless signal all the time.
    filter.when(SYS_tgkill, 2, !0, SIGURG as u32, ALLOW);
    filter.when(SYS_prlimit64, 0, !0, 0, ALLOW);
    filter.always(&[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo], ASK);
    filter.always(&[SYS_prlimit64], ASK);
    filter.push(BPF_RET, ALLOW, 0);
    filter
}

/// Puts this thread under the filter. Gives the descriptor on which its calls arrive.
#[expect(unsafe_code)]
pub fn install(moves_files: bool) -> io::Result<OwnedFd> {
    let Filter(mut instructions) = rules(moves_files);
    let program = libc::sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // With the first, a signal cannot make a program repeat a call that the guard has made. Linux 5.19 has it.
    for flag in [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0] {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flag;
        // SAFETY: the program is valid for the call, which only reads it.
        let listener = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
        };
        if listener >= 0 {
            // SAFETY: the descriptor is new, and nothing else owns it.
            return Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) });
        }
    }
    Err(io::Error::last_os_error())
}
