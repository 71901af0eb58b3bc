//! The local socket by which a terminal joins the project that an editor's og serves.
//!
//! Each message is one line of JSON. Both sides first send a greeting with their version. The socket is in
//! og's state folder, which only its owner can enter and which no sandboxed command can see.

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(not(unix))]
pub use self::unsupported::*;

/// Whose project listens. A terminal's listens only so that an editor can claim a conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Editor,
    Terminal,
}

#[cfg(not(unix))]
mod unsupported {
    use std::path::Path;

    use anyhow::Result;

    use crate::config::Dirs;
    use crate::project::link::Link;
    use crate::project::{ProjectHandle, Updates};
    use crate::protocol::ConversationId;

    pub struct Listener;

    pub(in crate::project) fn listen(_: Link, _: super::Owner) -> Result<Listener> {
        Ok(Listener)
    }

    pub async fn attach(_: &Dirs, _: &Path) -> Result<Option<(ProjectHandle, Updates)>> {
        Ok(None)
    }

    pub async fn claim(_: &Dirs, _: &Path, _: &ConversationId) {}
}
