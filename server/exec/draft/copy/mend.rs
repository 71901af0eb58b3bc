//! Points at the copy what would lead a build back to the real project.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::exec::draft::PathMap;

pub const MAX_BYTES: u64 = 16 << 20;
/// Those of the text files in which environments and builds keep absolute paths.
const EXTENSIONS: [&str; 20] = [
    "cfg", "cjs", "cmake", "conf", "d", "egg-link", "ini", "internal", "json", "la", "make", "marks", "mk",
    "ninja", "pc", "pth", "rsp", "toml", "txt", "yaml",
];
const NAMES: [&str; 5] = ["Makefile", "Makefile2", "config.status", "output", "root-output"];
const PROGRAM_FOLDERS: [&str; 3] = ["bin", ".bin", "Scripts"];

/// Whether an ignored file at this path is worth a look for the project's path.
pub fn may_hold_path(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let folder = path.parent().and_then(Path::file_name).and_then(OsStr::to_str).unwrap_or_default();
    if path.iter().any(|name| name == "node_modules") {
        // No package is changed as it is installed, so only the installer's own files count.
        return folder == ".bin" || (folder == "node_modules" && name.starts_with('.'));
    }
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    EXTENSIONS.contains(&extension)
        || NAMES.contains(&name)
        || PROGRAM_FOLDERS.contains(&folder)
        || name.starts_with("__editable__")
        || name.starts_with("_editable_impl")
}

/// The text for the copy, if it differs.
pub fn mended(bytes: &[u8], paths: &PathMap) -> Option<String> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
    Some(paths.to_draft(text).into_owned()).filter(|mended| mended != text)
}

/// Whether this is Cargo's record of a crate of the project's that has the real path compiled into it, as
/// by `env!("CARGO_MANIFEST_DIR")`. Cargo would not notice that the path has changed.
pub fn is_bound_to_path(record: &Path, tree: &Path) -> bool {
    let find = || {
        let target = record.file_name()?.to_str()?.strip_prefix("dep-")?;
        let (unit, all) = (record.parent()?, record.parent()?.parent()?);
        let (_, hash) =
            unit.file_name()?.to_str()?.rsplit_once('-').filter(|_| all.ends_with(".fingerprint"))?;
        // The crate's name follows its kind, and both may have hyphens.
        let mut names = target.match_indices('-').map(|(at, _)| target[at + 1..].replace('-', "_"));
        names.find_map(|name| {
            let folders = [all.with_file_name("deps"), all.with_file_name("build").join(unit.file_name()?)];
            folders.iter().find_map(|folder| fs::read_to_string(folder.join(format!("{name}-{hash}.d"))).ok())
        })
    };
    let Some(sources) = find() else { return false };
    let tree = tree.to_string_lossy();
    let is_member = sources.split_once(": ").is_some_and(|(_, first)| Path::new(first).is_relative());
    is_member && sources.lines().any(|line| line.starts_with("# env-dep:") && line.contains(&*tree))
}

/// The folders of the tree that are installed as editable in a folder of Python's packages.
pub fn editable_folders(packages: &Path, tree: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(packages).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_finder = name.starts_with("__editable__") && name.ends_with(".py");
        if !is_finder && !name.ends_with(".pth") {
            continue;
        }
        let text = fs::read_to_string(entry.path()).unwrap_or_default();
        for path in text.split(['\n', '\r', '\'']).map(Path::new).filter(|path| path.starts_with(tree)) {
            // A finder names each package's own folder.
            folders.extend(if is_finder { path.parent() } else { Some(path) }.map(Path::to_owned));
        }
    }
    folders
}
