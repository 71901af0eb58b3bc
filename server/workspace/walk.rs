//! The one walk from which every list of the project's files is made. It agrees with git.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry, FileType, Metadata};
use std::rc::Rc;

use super::ignore_rules::FolderRules;
use super::{FileStamp, IgnoreRules, RelPath, Workspace};

/// A walk stops here, so that a start in the wrong folder stays cheap.
pub(super) const MAX_FILES: usize = 200_000;

/// The files and links at or below a folder that git would not ignore.
#[derive(Default)]
pub struct Listing {
    /// In order.
    pub files: Vec<RelPath>,
    /// Those of `files` that are links.
    pub links: BTreeSet<RelPath>,
    pub gaps: Vec<Gap>,
}

/// What a walk could not list.
pub enum Gap {
    /// A name that is not Unicode, as near as it can be written.
    Name(RelPath, Option<FileStamp>),
    UnreadableFolder(RelPath),
    TooManyFiles,
}

pub(super) struct Found<'a> {
    pub path: RelPath,
    pub kind: FileType,
    pub is_ignored: bool,
    entry: &'a DirEntry,
}

impl Found<'_> {
    pub fn metadata(&self) -> Option<Metadata> {
        self.entry.metadata().ok()
    }
}

impl Gap {
    pub fn describe(&self) -> String {
        match self {
            Self::Name(path, _) => format!("{path} (its name is not Unicode)"),
            Self::UnreadableFolder(path) => format!("{path}/ (it cannot be read)"),
            Self::TooManyFiles => format!("all after the first {MAX_FILES} files"),
        }
    }
}

impl Workspace {
    /// A file or a folder that is asked for by name is listed whole, even if it is ignored.
    pub(super) fn list_disk(&self, start: &RelPath) -> Listing {
        let mut listing = Listing::default();
        if self.is_hidden(start) {
            return listing;
        }
        if self.disk.metadata(start).is_some_and(|metadata| metadata.is_file()) {
            listing.files.push(start.clone());
            return listing;
        }
        let wants_ignored = self.is_ignored(start, true);
        listing.gaps = self.walk(start, |found| {
            if found.is_ignored && !wants_ignored {
                return false;
            }
            if found.kind.is_symlink() {
                listing.links.insert(found.path.clone());
            }
            if found.kind.is_file() || found.kind.is_symlink() {
                listing.files.push(found.path);
            }
            true
        });
        listing
    }

    /// All the regular files in the project, in order, with their stamps.
    pub fn stamped_files(&self) -> Vec<(RelPath, FileStamp)> {
        let mut files = Vec::new();
        self.walk(&RelPath::default(), |found| {
            let is_source = !found.is_ignored;
            if is_source
                && found.kind.is_file()
                && let Some(stamp) = found.metadata().as_ref().and_then(FileStamp::of)
            {
                files.push((found.path, stamp));
            }
            is_source
        });
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        files
    }

    pub fn is_ignored(&self, path: &RelPath, is_folder: bool) -> bool {
        let in_tree = self.rules.project.join(path.as_str());
        let mut rules = IgnoreRules::new(&self.rules, &self.tree_disk);
        !path.is_root() && rules.of_folder(&in_tree.parent()).ignores(&in_tree, is_folder)
    }

    /// Shows `visit` each entry below `start`. For a folder, it says whether to go in.
    pub(super) fn walk(&self, start: &RelPath, mut visit: impl FnMut(Found) -> bool) -> Vec<Gap> {
        let mut rules = IgnoreRules::new(&self.rules, &self.tree_disk);
        let in_tree = |path: &RelPath| self.rules.project.join(path.as_str());
        let above =
            if in_tree(start).is_root() { Rc::default() } else { rules.of_folder(&in_tree(start).parent()) };
        let secrets = self.secrets.names();
        let mut gaps = Vec::new();
        let mut sources = 0;
        let mut folders: Vec<(RelPath, Rc<FolderRules>)> = vec![(start.clone(), above)];
        // Ignored folders wait, so that they cannot use up the limit.
        let mut ignored_folders = Vec::new();
        let mut seen = 0;
        while let Some((folder, above)) =
            folders.pop().or_else(|| ignored_folders.pop().filter(|_| seen < 2 * MAX_FILES))
        {
            if sources > MAX_FILES {
                break;
            }
            let entries: Vec<_> = match fs::read_dir(self.absolute(&folder)) {
                Ok(entries) => entries.flatten().map(|entry| (entry.file_name(), entry)).collect(),
                Err(_) if !self.disk.is_folder(&folder) => continue,
                Err(_) => {
                    gaps.push(Gap::UnreadableFolder(folder));
                    continue;
                }
            };
            let here = rules
                .enter(&above, &in_tree(&folder), |wanted| entries.iter().any(|(name, _)| name == wanted));
            for (name, entry) in entries.iter().filter(|(name, _)| name != ".git") {
                let Ok(kind) = entry.file_type() else { continue };
                let path = folder.join(&name.to_string_lossy());
                let is_ignored = here.ignores(&in_tree(&path), kind.is_dir());
                if name.to_str().is_none() {
                    if !is_ignored {
                        gaps.push(Gap::Name(path, FileStamp::of_entry(&entry.path())));
                    }
                    continue;
                }
                seen += 1;
                sources += usize::from(!is_ignored && !kind.is_dir());
                if (is_ignored || !kind.is_dir()) && secrets.may_cover(&path) {
                    self.secrets.note(&path, self);
                }
                let folder = if kind.is_dir() { Some(path.clone()) } else { None };
                if folder.as_ref().is_some_and(|folder| self.hidden.contains(folder)) {
                    continue;
                }
                if visit(Found { path, kind, is_ignored, entry })
                    && let Some(folder) = folder
                {
                    let waiting = if is_ignored { &mut ignored_folders } else { &mut folders };
                    waiting.push((folder, Rc::clone(&here)));
                }
            }
        }
        if sources > MAX_FILES || seen >= 2 * MAX_FILES {
            gaps.push(Gap::TooManyFiles);
        }
        gaps
    }
}
