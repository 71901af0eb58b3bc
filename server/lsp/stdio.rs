//! The two streams to the editor. tokio's own pass each message through other threads, and on a
//! busy machine those wake-ups are most of what a keystroke costs.

#[cfg(unix)]
use std::os::fd::{AsFd, OwnedFd};

use tokio::io::{self, AsyncRead, AsyncWrite};
#[cfg(unix)]
use {rustix::fs::FileType, tokio::net::unix::pipe};

pub fn input() -> Box<dyn AsyncRead + Unpin> {
    #[cfg(unix)]
    if let Some(Ok(pipe)) = pollable(std::io::stdin()).map(pipe::Receiver::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(io::stdin())
}

pub fn output() -> Box<dyn AsyncWrite + Unpin + Send> {
    #[cfg(unix)]
    if let Some(Ok(pipe)) = pollable(std::io::stdout()).map(pipe::Sender::from_owned_fd_unchecked) {
        return Box::new(pipe);
    }
    Box::new(io::stdout())
}

/// Helix gives a server pipes; Neovim and VS Code give it sockets.
#[cfg(unix)]
fn pollable(stream: impl AsFd) -> Option<OwnedFd> {
    let kind = FileType::from_raw_mode(rustix::fs::fstat(&stream).ok()?.st_mode);
    let copy = matches!(kind, FileType::Fifo | FileType::Socket)
        .then(|| rustix::io::fcntl_dupfd_cloexec(stream, 0))?
        .ok()?;
    rustix::io::ioctl_fionbio(&copy, true).ok().map(|()| copy)
}
