//! A file in which a supervisor notes when its command ended, in case og is no longer there to see it.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// A supervisor whose og was killed needs a moment to end the command.
const SUPERVISOR_LIMIT: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(5);

/// The file is empty until the command has ended. Its supervisor keeps it locked until then.
#[derive(Clone, Debug)]
pub struct EndMarker(PathBuf);

impl EndMarker {
    /// Gives the supervisor the path.
    pub(super) const VARIABLE: &str = "OG_INTERNAL_END_MARKER";

    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    /// Has the supervisor that `command` starts note its end here.
    pub fn attach(&self, command: &mut tokio::process::Command) {
        if cfg!(unix) {
            command.env(Self::VARIABLE, &self.0);
        }
    }

    pub fn reset(&self) -> io::Result<()> {
        fs::write(&self.0, "")
    }

    /// For the supervisor. The end is noted when the result is dropped.
    #[cfg(unix)]
    pub(super) fn hold(&self) -> io::Result<impl Drop + use<>> {
        struct Held(File);

        impl Drop for Held {
            fn drop(&mut self) {
                // Without the note, the end counts as unknown, which is safe.
                io::Write::write_all(&mut self.0, b"ended\n").ok();
            }
        }

        let file = File::options().append(true).open(&self.0)?;
        file.lock()?;
        Ok(Held(file))
    }

    /// When the command ended, by the file system's clock. `None` if no supervisor lived to say.
    pub fn wait(&self) -> Option<SystemTime> {
        let file = File::open(&self.0).ok()?;
        let started = Instant::now();
        while file.try_lock().is_err() && started.elapsed() < SUPERVISOR_LIMIT {
            std::thread::sleep(POLL);
        }
        let metadata = file.metadata().ok()?;
        if metadata.len() == 0 { None } else { metadata.modified().ok() }
    }
}
