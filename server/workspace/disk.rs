//! The project's files, behind a directory handle that the operating system keeps us inside.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use super::unnamed_file::UnnamedFile;
use super::{FileBytes, RelPath, Xattrs, xattrs};
use crate::text;

pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// What a file has beside its text, and must keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileAttributes {
    pub bom: bool,
    /// Unix permission bits. Absent, a new file gets the usual ones.
    pub mode: Option<u32>,
}

impl FileAttributes {
    pub fn is_writable(self) -> bool {
        self.mode.is_none_or(|mode| mode & 0o200 != 0)
    }

    pub fn is_executable(self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o100 != 0)
    }
}

pub struct Disk {
    root: Dir,
    /// A folder of og's own, where a new text can wait under a name until it replaces the old one.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has unnamed files"))]
    staging: Option<PathBuf>,
}

impl Disk {
    pub fn open(root: &Path) -> io::Result<Self> {
        Ok(Self { root: Dir::open_ambient_dir(root, cap_std::ambient_authority())?, staging: None })
    }

    pub fn with_staging_folder(self, folder: PathBuf) -> Self {
        Self { staging: Some(folder), ..self }
    }

    /// Whether this path still leads to the folder that was opened.
    pub fn is_at(&self, path: &Path) -> bool {
        let own = self.root.try_clone().and_then(|root| same_file::Handle::from_file(root.into_std_file()));
        match (own, same_file::Handle::from_path(path)) {
            (Ok(own), Ok(there)) => own == there,
            _ => path.exists(),
        }
    }

    pub fn metadata(&self, path: &RelPath) -> Option<Metadata> {
        self.root.metadata(path.as_path()).ok()
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        self.root.symlink_metadata(path.as_path()).is_ok()
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        self.root.is_dir(path.as_path())
    }

    /// Unlike [`Self::is_folder`], this does not count a link to one.
    pub fn is_plain_folder(&self, path: &RelPath) -> bool {
        self.root.symlink_metadata(path.as_path()).is_ok_and(|metadata| metadata.is_dir())
    }

    /// The file or link that stands where `path` needs a folder.
    pub fn blocking_parent(&self, path: &RelPath) -> Option<RelPath> {
        for parent in path.parents() {
            if !self.root.symlink_metadata(parent.as_path()).ok()?.is_dir() {
                return Some(parent);
            }
        }
        None
    }

    /// The file or the link at `path`. No link is followed, and a folder counts as nothing.
    pub fn content(&self, path: &RelPath) -> Result<Option<FileBytes>> {
        if self.blocking_parent(path).is_some() {
            return Ok(None);
        }
        let metadata = match self.root.symlink_metadata(path.as_path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| format!("cannot open {path}"))?,
        };
        if metadata.is_symlink() {
            let target = self.root.read_link_contents(path.as_path())?;
            let bytes = target.into_os_string().into_encoded_bytes();
            return Ok(Some(FileBytes { bytes, mode: None, is_link: true }));
        }
        if !metadata.is_file() {
            return Ok(None);
        }
        ensure!(metadata.len() <= MAX_FILE_BYTES, "{path} is over the {} MiB limit", MAX_FILE_BYTES >> 20);
        let bytes = self.bytes(path, metadata.len()).with_context(|| format!("cannot read {path}"))?;
        Ok(Some(FileBytes { bytes, mode: platform::mode(&metadata), is_link: false }))
    }

    pub fn mode(&self, path: &RelPath) -> Option<u32> {
        platform::mode(&self.metadata(path)?)
    }

    pub fn is_read_only(&self, path: &RelPath) -> bool {
        self.metadata(path).is_some_and(|metadata| metadata.permissions().readonly())
    }

    /// The file's text without its BOM, as editors show it. `None` if there is no such file.
    pub fn read(&self, path: &RelPath) -> Result<Option<(String, FileAttributes)>> {
        let metadata = match self.root.metadata(path.as_path()) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            other => other.with_context(|| format!("cannot open {path}"))?,
        };
        ensure!(!metadata.is_dir(), "{path} is a folder. Name a file in it.");
        ensure!(metadata.is_file(), "{path} is not a regular file, so it has no text.");
        ensure!(
            metadata.len() <= MAX_FILE_BYTES,
            "{path} is over the {} MiB limit for a file. Take a part of it with a command.",
            MAX_FILE_BYTES >> 20
        );
        let bytes = self.bytes(path, metadata.len()).with_context(|| format!("cannot read {path}"))?;
        ensure!(
            !bytes.contains(&0),
            "{path} is a binary file, or UTF-16. Only UTF-8 text can be read or edited."
        );
        let mut text = String::from_utf8(bytes).map_err(|_| {
            anyhow!("{path} is not valid UTF-8, so editing it as text would damage it. Change it with a command, or ask the user to convert it.")
        })?;
        let bom = text.starts_with(text::BOM);
        if bom {
            text.drain(..text::BOM.len());
        }
        Ok(Some((text, FileAttributes { bom, mode: platform::mode(&metadata) })))
    }

    /// `expected` is only a hint of the length.
    pub fn bytes(&self, path: &RelPath, expected: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(expected as usize + 1);
        self.root.open(path.as_path())?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// For reading. It never waits, as opening a FIFO would.
    pub fn open_file(&self, path: &RelPath) -> io::Result<std::fs::File> {
        let mut options = OpenOptions::new();
        platform::never_wait(options.read(true));
        Ok(self.root.open_with(path.as_path(), &options)?.into_std())
    }

    /// The names in a folder, with `/` after those of folders.
    pub fn list(&self, folder: &RelPath) -> Result<Vec<String>> {
        let entries =
            self.root.read_dir(folder.as_path()).with_context(|| format!("cannot list {folder}"))?;
        let names = entries.flatten().map(|entry| {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            format!("{}{slash}", entry.file_name().to_string_lossy())
        });
        Ok(names.collect())
    }

    /// Replaces or creates a file so that a crash leaves the old text or the new, never a part.
    pub fn write(&self, path: &RelPath, text: &str, attributes: FileAttributes) -> Result<()> {
        ensure!(!self.is_read_only(path), "{path} is read-only. Make it writable, then accept again.");
        let bytes = [if attributes.bom { text::BOM } else { "" }, text].concat().into_bytes();
        let old = self.metadata(path);
        let written = match &old {
            // A rename would split a hard link from its twins.
            Some(old) if platform::is_hard_linked(old) => self.overwrite(path, &bytes, old.len()),
            Some(_) => self.replace(path, &bytes, old.as_ref(), attributes, None),
            None => self.replace(path, &bytes, None, attributes, attributes.mode),
        };
        written.with_context(|| format!("cannot write {path}"))
    }

    /// Puts these very bytes and this mode at `path`, or this link, in one step.
    pub fn restore(&self, path: &RelPath, content: &FileBytes) -> Result<()> {
        let restored = if content.is_link {
            self.replace_with_link(path, &content.bytes)
        } else {
            let attributes = FileAttributes { bom: false, mode: content.mode };
            let old = self.root.symlink_metadata(path.as_path()).ok().filter(Metadata::is_file);
            self.replace(path, &content.bytes, old.as_ref(), attributes, content.mode)
        };
        restored.with_context(|| format!("cannot write {path}"))
    }

    /// Like [`Self::restore`], but in place where it can be, which every file watcher notices.
    pub fn rewrite(&self, path: &RelPath, content: &FileBytes) -> Result<()> {
        if let Ok(old) = self.root.symlink_metadata(path.as_path())
            && old.is_file()
            && !content.is_link
            && !platform::is_hard_linked(&old)
            && content.mode.is_none_or(|mode| platform::mode(&old) == Some(mode))
            && self.overwrite(path, &content.bytes, old.len()).is_ok()
        {
            return Ok(());
        }
        self.restore(path, content)
    }

    pub fn set_modified(&self, path: &RelPath, time: SystemTime) -> io::Result<()> {
        self.root.open(path.as_path())?.into_std().set_modified(time)
    }

    /// Removes whatever is at `path`, with all that is in it.
    pub fn remove_all(&self, path: &RelPath) -> io::Result<()> {
        match self.root.symlink_metadata(path.as_path()) {
            Ok(found) if found.is_dir() => self.root.remove_dir_all(path.as_path()),
            Ok(_) => self.root.remove_file(path.as_path()),
            Err(_) => Ok(()),
        }
    }

    /// Gives whether it was empty, and so is gone.
    pub fn remove_folder(&self, folder: &RelPath) -> bool {
        self.root.remove_dir(folder.as_path()).is_ok()
    }

    pub fn set_mode(&self, path: &RelPath, mode: u32) -> Result<()> {
        platform::set_mode_at(&self.root, path.as_path(), mode)
            .with_context(|| format!("cannot change the mode of {path}"))
    }

    /// Those that someone has set on the regular file at `path`.
    pub fn xattrs(&self, path: &RelPath) -> Xattrs {
        let is_file = self.root.symlink_metadata(path.as_path()).is_ok_and(|metadata| metadata.is_file());
        let file = if is_file { self.open_file(path).ok() } else { None };
        let mut found = file.map(|file| xattrs::read(&file)).unwrap_or_default();
        found.retain(|name, _| !xattrs::is_automatic(name));
        found
    }

    /// Goes from `before` to `after`, and leaves each attribute that has another value by now.
    pub fn change_xattrs(&self, path: &RelPath, before: &Xattrs, after: &Xattrs) -> Result<()> {
        let now = self.xattrs(path);
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            if now.get(name) == before.get(name) && now.get(name) != after.get(name) {
                let set = |file| xattrs::set(&file, name, after.get(name).map(Vec::as_slice));
                self.open_file(path).and_then(set).with_context(|| format!("cannot set {name} of {path}"))?;
            }
        }
        Ok(())
    }

    pub fn is_hard_linked(&self, path: &RelPath) -> bool {
        self.metadata(path).is_some_and(|metadata| platform::is_hard_linked(&metadata))
    }

    pub fn make_folder(&self, path: &RelPath, mode: u32) -> Result<()> {
        self.root.create_dir_all(path.as_path()).with_context(|| format!("cannot make the folder {path}"))?;
        self.set_mode(path, mode)
    }

    fn replace_with_link(&self, path: &RelPath, target: &[u8]) -> io::Result<()> {
        self.make_parent(path)?;
        let temporary = temporary_name(path);
        self.remove_leftover(path);
        platform::make_link(&self.root, target, &temporary)?;
        self.root.rename(&temporary, &self.root, path.as_path()).inspect_err(|_| self.remove_leftover(path))
    }

    /// The file grows first, so that a full disk is met while the old text is still whole.
    fn overwrite(&self, path: &RelPath, bytes: &[u8], old_length: u64) -> io::Result<()> {
        let mut file = self.root.open_with(path.as_path(), OpenOptions::new().write(true))?;
        let (over, beyond) = bytes.split_at(bytes.len().min(old_length as usize));
        file.seek(SeekFrom::End(0))?;
        file.write_all(beyond).inspect_err(|_| drop(file.set_len(old_length)))?;
        file.rewind()?;
        file.write_all(over)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    }

    fn replace(
        &self,
        path: &RelPath,
        bytes: &[u8],
        old: Option<&Metadata>,
        attributes: FileAttributes,
        exact_mode: Option<u32>,
    ) -> io::Result<()> {
        self.make_parent(path)?;
        let old_xattrs = old.and_then(|_| self.open_file(path).ok()).map(|old| xattrs::read(&old));
        let fill = |file: &mut File| {
            for (name, value) in old_xattrs.iter().flatten() {
                // Some are only for root to set.
                if let Err(error) = xattrs::set(&file.try_clone()?.into_std(), name, Some(value)) {
                    log::info!("cannot keep {name} of {path}: {error}");
                }
            }
            if let Some(old) = old {
                platform::copy_owner(file, old);
                file.set_permissions(old.permissions())?;
            }
            if let Some(mode) = exact_mode {
                platform::set_mode(file, mode)?;
            }
            file.write_all(bytes)?;
            file.sync_data()
        };
        #[cfg(target_os = "linux")]
        if let Some(staging) = &self.staging
            && let Some(mut file) = UnnamedFile::create(&self.root, path, attributes, staging)
        {
            fill(&mut file.file)?;
            if file.replace(&self.root, path).is_ok() {
                return Ok(());
            }
        }
        let temporary = temporary_name(path);
        self.remove_leftover(path);
        let mut options = OpenOptions::new();
        platform::set_new_mode(options.write(true).create_new(true), attributes);
        let mut file = self.root.open_with(&temporary, &options)?;
        let written = fill(&mut file).and_then(|()| self.root.rename(&temporary, &self.root, path.as_path()));
        written.inspect_err(|_| self.remove_leftover(path))
    }

    /// Removes the temporary file that a write to `path` leaves if it is cut short.
    pub fn remove_leftover(&self, path: &RelPath) {
        match self.root.remove_file(temporary_name(path)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                log::warn!("cannot remove the temporary file beside {path}: {error}");
            }
            _ => {}
        }
    }

    pub fn make_parent(&self, path: &RelPath) -> io::Result<()> {
        match path.as_path().parent() {
            Some(parent) if !parent.as_os_str().is_empty() => self.root.create_dir_all(parent),
            _ => Ok(()),
        }
    }

    pub fn rename(&self, from: &RelPath, to: &RelPath) -> Result<()> {
        ensure!(!self.exists(to), "{to} already exists");
        let renamed =
            self.make_parent(to).and_then(|()| self.root.rename(from.as_path(), &self.root, to.as_path()));
        renamed.with_context(|| format!("cannot move {from} to {to}"))
    }

    /// Removes empty folders, from the deepest up to `folder`. Gives whether that one went too.
    pub fn remove_empty_folders(&self, folder: &RelPath) -> bool {
        fn remove(root: &Dir, folder: &Path) -> io::Result<()> {
            for entry in root.read_dir(folder)?.flatten() {
                if entry.file_type()?.is_dir() {
                    remove(root, &folder.join(entry.file_name()))?;
                }
            }
            root.remove_dir(folder)
        }
        remove(&self.root, folder.as_path()).is_ok()
    }

    pub fn delete(&self, path: &RelPath) -> Result<()> {
        self.root.remove_file(path.as_path()).with_context(|| format!("cannot delete {path}"))
    }
}

/// It follows from the path, so that the next og can find it after a kill.
fn temporary_name(path: &RelPath) -> PathBuf {
    let hash = text::sha256_hex(path.as_str().as_bytes());
    path.as_path().with_file_name(format!(".og-{}.tmp", &hash[..8]))
}

#[cfg(unix)]
mod platform {
    use std::os::unix::ffi::OsStrExt;

    use cap_std::fs::{MetadataExt, OpenOptionsExt};

    use super::{Dir, File, FileAttributes, Metadata, OpenOptions, Path};

    pub fn make_link(root: &Dir, target: &[u8], path: &Path) -> std::io::Result<()> {
        root.symlink_contents(std::ffi::OsStr::from_bytes(target), path)
    }

    pub fn set_mode_at(root: &Dir, path: &Path, mode: u32) -> std::io::Result<()> {
        root.set_permissions(path, cap_std::fs::PermissionsExt::from_mode(mode))
    }

    pub fn mode(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o777)
    }

    pub fn is_hard_linked(metadata: &Metadata) -> bool {
        metadata.nlink() > 1
    }

    pub fn set_new_mode(options: &mut OpenOptions, attributes: FileAttributes) {
        options.mode(attributes.mode.unwrap_or(0o666));
    }

    pub fn never_wait(options: &mut OpenOptions) {
        options.custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32);
    }

    pub fn set_mode(file: &File, mode: u32) -> std::io::Result<()> {
        file.set_permissions(cap_std::fs::PermissionsExt::from_mode(mode))
    }

    /// Only root may give a file away, and only root needs to.
    pub fn copy_owner(file: &File, old: &Metadata) {
        let _ = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Dir, File, FileAttributes, Metadata, OpenOptions, Path};

    pub fn make_link(_: &Dir, _: &[u8], _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn set_mode_at(_: &Dir, _: &Path, _: u32) -> std::io::Result<()> {
        Ok(())
    }

    pub fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub fn is_hard_linked(_: &Metadata) -> bool {
        false
    }

    pub fn set_new_mode(_: &mut OpenOptions, _: FileAttributes) {}

    pub fn never_wait(_: &mut OpenOptions) {}

    pub fn set_mode(_: &File, _: u32) -> std::io::Result<()> {
        Ok(())
    }

    pub fn copy_owner(_: &File, _: &Metadata) {}
}
