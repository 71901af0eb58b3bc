//! Tells the ignored files that a command depends on from those that a build leaves.

use std::io::Read;

use super::{IgnoreRules, RelPath, SourceTree};

const PACKAGE_FOLDERS: [&str; 8] =
    ["node_modules", "site-packages", "vendor", "deps", ".bundle", ".yarn", "Pods", "__pypackages__"];
const OUTPUT_FOLDERS: [&str; 25] = [
    "target",
    "build",
    "_build",
    ".build",
    "builddir",
    "dist",
    "out",
    "output",
    "obj",
    "objs",
    "bin",
    "CMakeFiles",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".gradle",
    ".tox",
    ".nox",
    "zig-out",
    ".zig-cache",
    "DerivedData",
    ".cache",
    "cache",
    ".vite",
];
const OUTPUT_EXTENSIONS: [&str; 18] = [
    "o",
    "obj",
    "a",
    "lib",
    "so",
    "dylib",
    "dll",
    "exe",
    "out",
    "bin",
    "d",
    "gch",
    "pch",
    "class",
    "jar",
    "wasm",
    "tsbuildinfo",
    "test",
];
const TRACE_NAMES: [&str; 19] = [
    ".git",
    "__pycache__",
    ".pytest_cache",
    ".ruff_cache",
    ".hypothesis",
    ".eslintcache",
    ".nyc_output",
    "coverage",
    "htmlcov",
    ".coverage",
    "coverage.xml",
    "log",
    "logs",
    "tmp",
    ".tmp",
    ".idea",
    ".vscode",
    ".DS_Store",
    ".direnv",
];
const TRACE_EXTENSIONS: [&str; 8] = ["log", "pyc", "pid", "tmp", "gcda", "profraw", "prof", "orig"];
/// How programs begin on Linux and macOS.
const PROGRAM_MAGIC: [&[u8; 4]; 2] = [b"\x7fELF", b"\xcf\xfa\xed\xfe"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    /// A source, or an ignored file such as local settings.
    Input,
    /// Something that was installed.
    Package,
    /// What a build makes, and a later one trusts.
    Output,
    /// A log, or a cache that cannot be taken for another text's.
    Trace,
}

impl FileKind {
    pub fn is_input(self) -> bool {
        matches!(self, Self::Input | Self::Package)
    }
}

impl SourceTree {
    /// With the topmost path, at or above `path`, that has this kind.
    pub fn kind(&self, path: &RelPath, is_folder: bool, rules: &mut IgnoreRules) -> (FileKind, RelPath) {
        let mut found = (FileKind::Input, RelPath::default());
        for part in path.parents().chain([path.clone()]) {
            let kind = self.kind_within(found.0, &part, is_folder || part != *path, rules);
            if kind != found.0 {
                found = (kind, part);
            }
        }
        found
    }

    /// `above` is the kind of its folder. What og does not know counts as an input.
    pub(super) fn kind_within(
        &self,
        above: FileKind,
        path: &RelPath,
        is_folder: bool,
        rules: &mut IgnoreRules,
    ) -> FileKind {
        let name = path.name();
        let extension = name
            .rsplit_once('.')
            .filter(|(stem, _)| !stem.is_empty() && *stem != ".env")
            .map_or("", |(_, extension)| extension);
        let has = |marker: &str| is_folder && rules.has(&path.join(marker));
        match above {
            FileKind::Output | FileKind::Trace => return above,
            FileKind::Package if name == "__pycache__" || extension == "pyc" => return FileKind::Trace,
            FileKind::Package if name == ".cache" || name.starts_with(".vite") => return FileKind::Output,
            FileKind::Package => return above,
            FileKind::Input if name == ".git" || is_editors_file(name) => return FileKind::Trace,
            FileKind::Input => {}
        }
        let kind = if TRACE_NAMES.contains(&name) || (!is_folder && TRACE_EXTENSIONS.contains(&extension)) {
            FileKind::Trace
        } else if (is_folder && PACKAGE_FOLDERS.contains(&name))
            || name.starts_with(".pnp.")
            || has("pyvenv.cfg")
        {
            FileKind::Package
        } else if (is_folder && (OUTPUT_FOLDERS.contains(&name) || extension == "egg-info"))
            || (!is_folder && OUTPUT_EXTENSIONS.contains(&extension))
            || has("CACHEDIR.TAG")
            || has("CMakeCache.txt")
            || (!is_folder && extension.is_empty() && rules.is_output(path, false) && self.is_program(path))
        {
            FileKind::Output
        } else {
            return FileKind::Input;
        };
        if rules.is_output(path, is_folder) { kind } else { FileKind::Input }
    }

    fn is_program(&self, path: &RelPath) -> bool {
        let mut start = [0; 4];
        self.disk.open_file(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && PROGRAM_MAGIC.contains(&&start)
    }
}

/// The files that editors, and og, keep beside a source while it is open or being saved.
pub(super) fn is_editors_file(name: &str) -> bool {
    let ends = ["~", ".swp", ".swx", ".swo", ".bck", ".vsctmp"];
    name == "4913"
        || name.starts_with(".#")
        || name.starts_with(".og-")
        || ends.iter().any(|end| name.ends_with(end))
}
