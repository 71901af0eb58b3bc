//! A new text for a file that has no name in the project until it is whole. However og ends, no
//! temporary file is left there.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File};
use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::{FileAttributes, RelPath};

pub struct UnnamedFile {
    pub file: File,
    /// A link cannot replace a file, so it first gets this name, outside the project.
    staged: PathBuf,
}

impl UnnamedFile {
    /// Makes it in the folder of `path`, whose group and default rights it inherits. `None` if that
    /// file system has no unnamed files, or is not the one that holds `staging`.
    pub fn create(root: &Dir, path: &RelPath, attributes: FileAttributes, staging: &Path) -> Option<Self> {
        let folder = root.open_dir(Path::new(".").join(path.as_path().parent()?)).ok()?;
        fs::create_dir_all(staging).ok()?;
        if rustix::fs::fstat(&folder).ok()?.st_dev != rustix::fs::stat(staging).ok()?.st_dev {
            return None;
        }
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mode = Mode::from_raw_mode(attributes.mode.unwrap_or(0o666));
        let file = fs::File::from(rustix::fs::openat(&folder, ".", flags, mode).ok()?);
        Some(Self { file: File::from_std(file), staged: staging.join(format!("{:016x}", fastrand::u64(..))) })
    }

    pub fn replace(self, root: &Dir, path: &RelPath) -> io::Result<()> {
        let (Some(parent), Some(name)) = (path.as_path().parent(), path.as_path().file_name()) else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let folder = root.open_dir(Path::new(".").join(parent))?;
        let own_link = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        rustix::fs::linkat(CWD, own_link, CWD, &self.staged, AtFlags::SYMLINK_FOLLOW)?;
        if let Err(error) = rustix::fs::renameat(CWD, &self.staged, &folder, name) {
            fs::remove_file(&self.staged)?;
            return Err(error.into());
        }
        Ok(())
    }
}
