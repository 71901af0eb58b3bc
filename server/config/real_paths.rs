//! Where a path really leads, and which repository holds it.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Resolves links and `..` in an absolute path, whether or not its end exists yet.
pub fn real_path(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| {
        // Windows has several spellings of a folder, and only the system can tell the true one.
        if cfg!(windows)
            && let (Some(folder), Some(name)) = (path.parent(), path.file_name())
        {
            return real_path(folder).join(name);
        }
        let mut real = PathBuf::new();
        follow(&mut real, path, &mut { MAX_LINKS });
        real
    })
}

fn follow(real: &mut PathBuf, path: &Path, links_left: &mut usize) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => {
                real.push(component);
                if let (Ok(target), 1..) = (fs::read_link(&real), *links_left) {
                    *links_left -= 1;
                    real.pop();
                    follow(real, &target, links_left);
                }
            }
        }
    }
}

/// The top of the git repository that holds `folder`.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}
