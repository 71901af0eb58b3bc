//! The system's events for watched folders. Elsewhere than on Linux there are none, and og scans instead.

pub use self::platform::{Events, is_remote};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux raises events"))]
pub enum Event {
    Changed {
        folder: WatchId,
        name: String,
        is_folder: bool,
        /// It was made, or moved here.
        is_new: bool,
    },
    Unwatched(WatchId),
    /// Some events were lost.
    Overflow,
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::event::{PollFd, PollFlags, poll};
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    use super::{Event, WatchId};

    /// A steady writer must not keep a reader busy for ever. The kernel queues no more than this.
    const MAX_EVENTS: usize = 1 << 15;

    /// By their magic numbers: 9p, NFS, three kinds of SMB, FUSE, Ceph and VirtualBox's shared folders.
    const REMOTE: [u32; 8] =
        [0x0102_1997, 0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42, 0x6573_5546, 0x00c3_6400, 0x786f_4256];

    /// Whether files there can change with no event.
    pub fn is_remote(folder: &Path) -> bool {
        rustix::fs::statfs(folder).is_ok_and(|system| REMOTE.contains(&(system.f_type as u32)))
    }

    pub struct Events(OwnedFd);

    impl Events {
        pub fn new() -> io::Result<Self> {
            Ok(Self(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?))
        }

        pub fn watch(&self, folder: &Path) -> io::Result<WatchId> {
            let changes = WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE;
            let flags = changes | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW | WatchFlags::EXCL_UNLINK;
            Ok(WatchId(inotify::add_watch(&self.0, folder, flags)?))
        }

        pub fn unwatch(&self, id: WatchId) {
            // The folder may have gone, and its watch with it.
            inotify::remove_watch(&self.0, id.0).ok();
        }

        /// Blocks until there may be an event.
        pub fn wait(&self) {
            poll(&mut [PollFd::new(&self.0, PollFlags::IN)], None).ok();
        }

        pub fn take(&self) -> Vec<Event> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = inotify::Reader::new(&self.0, &mut buffer);
            let mut events = Vec::new();
            while (events.len() < MAX_EVENTS || !reader.is_buffer_empty())
                && let Ok(event) = reader.next()
            {
                let flags = event.events();
                let folder = WatchId(event.wd());
                let is_folder = flags.contains(ReadFlags::ISDIR);
                if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                    events.push(Event::Overflow);
                } else if flags.contains(ReadFlags::IGNORED) {
                    events.push(Event::Unwatched(folder));
                } else if let Some(Ok(name)) = event.file_name().map(|name| name.to_str())
                    && !(is_folder && flags.contains(ReadFlags::ATTRIB))
                {
                    let is_new = flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO);
                    events.push(Event::Changed { folder, name: name.to_owned(), is_folder, is_new });
                }
            }
            events
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::path::Path;

    use super::{Event, WatchId};

    pub fn is_remote(_: &Path) -> bool {
        true
    }

    pub struct Events;

    impl Events {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn watch(&self, _: &Path) -> io::Result<WatchId> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn unwatch(&self, _: WatchId) {}

        pub fn wait(&self) {}

        pub fn take(&self) -> Vec<Event> {
            Vec::new()
        }
    }
}
