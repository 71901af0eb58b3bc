//! Writes into a copy. Commands may have left links there, so it all goes through the copy's own handle.

use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::{Dir, OpenOptions};

/// Makes a folder's entries removable again, whatever a command has done to its mode.
pub fn open_up(root: &Dir, folder: &Path) {
    #[cfg(unix)]
    root.set_permissions(
        Path::new(".").join(folder).components().as_path(),
        cap_std::fs::PermissionsExt::from_mode(0o755),
    )
    .ok();
    #[cfg(not(unix))]
    let _ = (root, folder);
}

/// Removes whatever is at `path`, with all that is in it.
pub fn remove(root: &Dir, path: &Path) -> io::Result<()> {
    let Ok(found) = root.symlink_metadata(path) else { return Ok(()) };
    let remove = || match found.is_dir() {
        true => root.remove_dir_all(path),
        // Windows takes a link to a folder for a folder.
        false => root.remove_file(path).or_else(|error| root.remove_dir(path).map_err(|_| error)),
    };
    if remove().is_ok() {
        return Ok(());
    }
    open_up(root, path.parent().unwrap_or(path));
    let mut folders = Vec::from_iter(found.is_dir().then(|| path.to_owned()));
    while let Some(folder) = folders.pop() {
        open_up(root, &folder);
        let entries = root.read_dir(&folder)?.flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| folder.join(entry.file_name())));
    }
    remove()
}

/// Makes this folder and those above it, in place of any file or link.
pub fn make_folders(root: &Dir, path: &Path) -> io::Result<()> {
    let folders: Vec<_> = path.ancestors().filter(|folder| !folder.as_os_str().is_empty()).collect();
    for folder in folders.into_iter().rev() {
        if !root.symlink_metadata(folder).is_ok_and(|found| found.is_dir()) {
            remove(root, folder)?;
            root.create_dir(folder).or_else(|error| if root.is_dir(folder) { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(())
}

/// Has `make` put a new entry at `path`. If the way there is broken, that is mended first.
pub fn replace(root: &Dir, path: &Path, make: impl Fn() -> io::Result<()>) -> io::Result<()> {
    remove(root, path)?;
    make().or_else(|_| {
        let folder = path.parent().unwrap_or(path);
        make_folders(root, folder)?;
        open_up(root, folder);
        remove(root, path)?;
        make()
    })
}

pub fn write_file(root: &Dir, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    replace(root, path, || {
        let mut file = root.open_with(path, OpenOptions::new().write(true).create_new(true))?;
        #[cfg(unix)]
        if let Some(mode) = mode {
            file.set_permissions(cap_std::fs::PermissionsExt::from_mode(mode))?;
        }
        #[cfg(not(unix))]
        let _ = mode;
        file.write_all(bytes)
    })
}

/// `real` is where the link leads, for a system that must know whether that is a folder.
pub fn write_link(root: &Dir, path: &Path, target: &Path, real: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let (link, _) = (|| root.symlink_contents(target, path), real);
    #[cfg(not(unix))]
    let link =
        || if real.is_dir() { root.symlink_dir(target, path) } else { root.symlink_file(target, path) };
    replace(root, path, link)
}

/// Gives the file as it then is.
pub fn set_time(root: &Dir, path: &Path, time: SystemTime) -> io::Result<std::fs::Metadata> {
    let mut options = OpenOptions::new();
    #[cfg(windows)]
    cap_std::fs::OpenOptionsExt::access_mode(&mut options, 0x180); // To read and write its attributes.
    let file = root.open_with(path, options.read(true))?.into_std();
    file.set_modified(time)?;
    file.metadata()
}

/// Clones the file where the file system can.
pub fn copy_file(from: &Path, root: &Dir, path: &Path) -> io::Result<()> {
    let (folder, name) = from.parent().zip(from.file_name()).ok_or(io::ErrorKind::NotFound)?;
    let folder = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    replace(root, path, || folder.copy(name, root, path).map(drop))
}
