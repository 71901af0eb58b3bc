//! Where og keeps its own files. None of them is inside a project.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dirs {
    pub home: PathBuf,
    /// Where editors keep their config and their plugins.
    pub config_home: PathBuf,
    pub data_home: PathBuf,
    pub config: PathBuf,
    pub cache: PathBuf,
    pub state: PathBuf,
}

impl Dirs {
    pub fn find() -> Result<Self> {
        let base = etcetera::choose_base_strategy().context("no home folder: set HOME")?;
        let home = base.home_dir().to_owned();
        let mut config = base.config_dir().join("og");
        let go_og_on_macos = home.join("Library/Application Support/og");
        if cfg!(target_os = "macos") && !config.exists() && go_og_on_macos.exists() {
            config = go_og_on_macos;
        }
        let state = base.state_dir().unwrap_or_else(|| base.data_dir()).join("og");
        Ok(Self {
            home,
            config_home: base.config_dir(),
            data_home: base.data_dir(),
            config,
            cache: base.cache_dir().join("og"),
            state,
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn project_state(&self, root: &Path) -> PathBuf {
        self.state.join("projects").join(project_key(root))
    }

    pub fn expand(&self, path: &str) -> PathBuf {
        Path::new(path).strip_prefix("~").map_or_else(|_| path.into(), |rest| self.home.join(rest))
    }
}

/// The folders on PATH that do not depend on the working directory.
pub fn program_folders() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| folder.is_absolute())
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    programs(program).next()
}

/// Not one in the project, where a sandboxed command could have put it for og to run.
pub fn trusted_program(program: &str, root: &Path) -> Option<PathBuf> {
    programs(program).find(|path| !path.starts_with(root))
}

/// Each executable of this name on PATH. `which` is given one folder at a time, since by itself it
/// would search the relative ones too.
fn programs(program: &str) -> impl Iterator<Item = PathBuf> {
    program_folders().filter_map(move |folder| which::which_global(folder.join(program)).ok())
}

/// A folder name that a person can recognise and that no other project shares.
pub fn project_key(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(|c| c.is_alphanumeric() || *c == '-').take(40).collect();
    format!("{name}-{}", &text::sha256_hex(root.as_os_str().as_encoded_bytes())[..8])
}

/// Makes a folder, and any above it, for its owner alone.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

/// Options that create `path` for its owner alone, once its folder has been made likewise.
pub fn private_file(path: &Path) -> io::Result<fs::OpenOptions> {
    make_private_folder(path.parent().unwrap_or(path))?;
    let mut file = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.create(true);
    Ok(file)
}

/// Replaces one of og's own files in a single step.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let mut file = private_file(&temporary)?.write(true).open(&temporary)?;
    let written = io::Write::write_all(&mut file, bytes).and_then(|()| fs::rename(&temporary, path));
    written.inspect_err(|_| drop(fs::remove_file(&temporary)))
}
