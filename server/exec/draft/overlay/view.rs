//! The file system that a draft's commands see. It starts empty, and gets only what is listed here.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::exec::draft::DraftFolders;
use crate::exec::sandbox::{Repository, TMP};
use crate::exec::{credentials, system, toolchains};
use crate::prompts::skills::Skills;
use crate::workspace::{SourceTree, real_path};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Where a draft finds the files that og puts over others.
pub const COVERS: &str = "/run/og";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mount {
    /// The real folder or file, read-only.
    ReadOnly,
    /// The real folder, under a layer that takes all writes. No socket can be reached through it.
    Layered {
        layer: PathBuf,
    },
    /// A folder of the draft's own.
    Own {
        folder: PathBuf,
    },
    /// A file or folder of og's making, read-only.
    Replaced {
        source: PathBuf,
    },
    /// A folder in memory.
    Memory,
    Link {
        target: PathBuf,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Each path comes before those below it.
    pub mounts: BTreeMap<PathBuf, Mount>,
    /// The source tree. A draft can do without any other layer.
    pub tree: PathBuf,
    pub folders: DraftFolders,
}

impl View {
    /// Fails with the reason why this project can have no draft.
    pub fn new(config: &Config, folders: &DraftFolders) -> Result<Self> {
        let home = real_path(&config.dirs.home);
        let tree = SourceTree::top_of(&config.root, &home).to_owned();
        let view = Self { mounts: BTreeMap::new(), tree: tree.clone(), folders: folders.clone() };
        let mut builder = Builder { view, mount_points: mount_points() };
        if let Some(inner) = builder.mount_point_in(&tree) {
            bail!(
                "{} is mounted inside the project, and a draft could not show it. Unmount it.",
                inner.display()
            );
        }

        for path in system::FOLDERS {
            if let Some(real) = builder.follow_links(Path::new(path))
                && builder.view.mount_of(&real).is_none()
            {
                builder.put(real, Mount::ReadOnly);
            }
        }
        builder.put("/run".into(), Mount::Memory);
        builder.put(COVERS.into(), Mount::Replaced { source: folders.covers() });
        builder.put(TMP.into(), Mount::Own { folder: folders.tmp.clone() });
        builder.put("/var/tmp".into(), Mount::Own { folder: folders.var_tmp() });
        builder.follow_links(&config.dirs.home);
        builder.put(home.clone(), Mount::Own { folder: folders.home() });
        builder.put(tree.clone(), Mount::Layered { layer: folders.layer_of(&tree) });

        let mut readable = toolchains::programs(config);
        readable.extend(system::EXTRAS.map(PathBuf::from));
        readable.extend(config.sandbox.readable.clone());
        readable.extend(Skills::find(config).folders());
        // A worktree's repository is elsewhere. One above the tree would be that of the home folder.
        if tree.join(".git").exists() {
            readable.extend(Repository::around(&tree).map(|repository| repository.folder));
        }
        for path in readable {
            if let Some(real) = builder.follow_links(&path)
                && !builder.view.shows(&real)
            {
                builder.layer(&real);
            }
        }
        for path in toolchains::caches(config).iter().chain(&config.sandbox.writable) {
            builder.show_writable(path, &home);
        }
        builder.hide_credentials(config)?;
        builder.drop_needless();
        Ok(builder.view)
    }

    /// Whether a draft shows what is really at `path`, which has no link in it.
    pub fn shows(&self, path: &Path) -> bool {
        matches!(self.mount_of(path), Some(Mount::ReadOnly | Mount::Layered { .. }))
    }

    /// Each path that shows a folder of the draft's own, with that folder.
    pub fn own_folders(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.mounts.iter().filter_map(|(path, mount)| match mount {
            Mount::Own { folder } => Some((path.as_path(), folder.as_path())),
            _ => None,
        })
    }

    fn mount_of(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|folder| self.mounts.get(folder))
    }
}

struct Builder {
    view: View,
    mount_points: Vec<PathBuf>,
}

impl Builder {
    fn put(&mut self, path: PathBuf, mount: Mount) {
        self.view.mounts.insert(path, mount);
    }

    fn mount_point_in(&self, folder: &Path) -> Option<&PathBuf> {
        self.mount_points.iter().find(|point| point.starts_with(folder) && *point != folder)
    }

    /// Adds each link on the way to `path`. Gives where it leads, if anything is there.
    fn follow_links(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Some(link) = path.ancestors().filter(|part| part.is_symlink()).last() else { break };
            let target = fs::read_link(link).ok()?;
            let folder = real_path(link.parent()?);
            let next = folder.join(&target).join(path.strip_prefix(link).ok()?);
            self.view.mounts.entry(folder.join(link.file_name()?)).or_insert(Mount::Link { target });
            path = next.components().collect();
        }
        Some(real)
    }

    /// An overlay cannot be laid over another mount, or over its own layer. So a folder that holds
    /// either is shown one entry at a time.
    fn layer(&mut self, path: &Path) {
        let is_special = ["/proc", "/dev"].iter().any(|special| path.starts_with(special));
        let all_drafts = &self.view.folders.all;
        let Ok(metadata) = fs::symlink_metadata(path) else { return };
        if is_special || path.starts_with(all_drafts) || path.starts_with(&self.view.tree) {
            return;
        }
        if metadata.is_symlink() {
            if let Ok(target) = fs::read_link(path) {
                self.view.mounts.entry(path.to_owned()).or_insert(Mount::Link { target });
            }
        } else if metadata.is_file() {
            self.put(path.to_owned(), Mount::ReadOnly);
        } else if all_drafts.starts_with(path) || self.mount_point_in(path).is_some() {
            for entry in fs::read_dir(path).into_iter().flatten().flatten() {
                self.layer(&entry.path());
            }
        } else if metadata.is_dir() && !matches!(self.view.mounts.get(path), Some(Mount::Own { .. })) {
            self.put(path.to_owned(), Mount::Layered { layer: self.view.folders.layer_of(path) });
        }
    }

    fn show_writable(&mut self, path: &Path, home: &Path) {
        match self.follow_links(path) {
            // It is a lock, which the tool makes anew.
            Some(real) if real.is_file() && real.metadata().is_ok_and(|file| file.len() == 0) => {}
            Some(real) => self.layer(&real),
            None => {
                // The tool will want to make it.
                let real = real_path(path);
                let folder = self.view.folders.layer_of(&real).with_extension("own");
                if !real.starts_with(home)
                    && self.view.mount_of(&real).is_none()
                    && path.extension().is_none()
                {
                    self.put(real, Mount::Own { folder });
                }
            }
        }
    }

    fn hide_credentials(&mut self, config: &Config) -> Result<()> {
        let folders = self.view.folders.clone();
        for path in system::private_paths(config) {
            if self.view.shows(&path) && !self.view.tree.starts_with(&path) {
                self.view.mounts.retain(|other, _| !other.starts_with(&path));
                let source = if path.is_dir() {
                    folders.own.join("empty")
                } else {
                    folders.write_cover(&path, b"")?
                };
                self.put(path, Mount::Replaced { source });
            }
        }
        for file in toolchains::settings_files(config).into_iter().chain(["/etc/gitconfig".into()]) {
            if let Ok(settings) = fs::read_to_string(&file)
                && let Some(real) = self.follow_links(&file)
            {
                let source = folders.write_cover(&real, credentials::redact(&settings).as_bytes())?;
                self.put(real, Mount::Replaced { source });
            }
        }
        Ok(())
    }

    /// Drops what a mount further up shows already.
    fn drop_needless(&mut self) {
        for (path, mount) in std::mem::take(&mut self.view.mounts) {
            let is_needless = match (&mount, self.view.mount_of(&path)) {
                _ if path == self.view.tree => false,
                (
                    Mount::Layered { .. } | Mount::ReadOnly | Mount::Link { .. },
                    Some(Mount::Layered { .. }),
                ) => true,
                (Mount::ReadOnly | Mount::Link { .. }, Some(Mount::ReadOnly)) => true,
                _ => false,
            };
            if !is_needless {
                self.put(path, mount);
            }
        }
    }
}

/// Makes a folder or an empty file at `path` below `root`, unless one is there. A command may have
/// left links there, and none is followed.
pub fn make_mount_point(root: &Path, path: &Path, is_folder: bool) -> Result<PathBuf> {
    let mut point = root.to_owned();
    let mut names = path.iter().filter(|name| *name != "/").peekable();
    while let Some(name) = names.next() {
        point.push(name);
        let wants_folder = is_folder || names.peek().is_some();
        match fs::symlink_metadata(&point) {
            Ok(found) if found.is_dir() == wants_folder && !found.is_symlink() => continue,
            Ok(_) => fs::remove_file(&point)?,
            Err(_) => {}
        }
        let made = if wants_folder { fs::create_dir(&point) } else { fs::File::create_new(&point).map(drop) };
        made.with_context(|| format!("cannot make {}", point.display()))?;
    }
    Ok(point)
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let unescape = |field: &str| {
        field
            .replace(r"\040", " ")
            .replace(r"\011", "\t")
            .replace(r"\012", "\n")
            .replace(r"\134", "\\")
            .into()
    };
    String::from_utf8_lossy(&table).lines().filter_map(|row| row.split(' ').nth(4)).map(unescape).collect()
}
