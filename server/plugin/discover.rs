//! The executables in the plugin folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::Config;

const MAX_PLUGINS: usize = 16;
/// The Go og had these as plugins. They are built in, and only their settings are read.
const BUILT_IN: [&str; 2] = ["bedrock", "copilot"];

#[derive(Default)]
pub struct Found {
    /// Each with its name.
    pub programs: Vec<(String, PathBuf)>,
    pub disabled: Vec<String>,
    pub warnings: Vec<String>,
}

pub fn discover(config: &Config) -> Found {
    let (mut found, folder) = (Found::default(), config.root.join(&config.plugin_dir));
    let mut names: Vec<_> = match fs::read_dir(&folder) {
        Ok(entries) => entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect(),
        Err(error) => {
            found.warnings.extend(
                (error.kind() != io::ErrorKind::NotFound)
                    .then(|| format!("cannot read the plugins in {}: {error}", folder.display())),
            );
            return found;
        }
    };
    names.sort();
    for name in names
        .into_iter()
        .filter(|name| !name.starts_with('.') && !name.ends_with(".go") && !BUILT_IN.contains(&name.as_str()))
    {
        let entry = folder.join(&name);
        let Some(program) = [entry.join(&name), entry.clone()].into_iter().find(|path| is_executable(path))
        else {
            let is_meant = entry.join(&name).is_file()
                || (entry.is_file() && entry.extension().is_none() && name.chars().any(char::is_lowercase));
            found
                .warnings
                .extend(is_meant.then(|| format!("plugin {name} is not executable. Run chmod +x on it.")));
            continue;
        };
        if config.disabled_plugins.contains(&name)
            || !(config.enabled_plugins.is_empty() || config.enabled_plugins.contains(&name))
        {
            found.disabled.push(name);
        } else if found.programs.len() == MAX_PLUGINS {
            found.warnings.push(format!("plugin {name} is not loaded: the limit is {MAX_PLUGINS}. Leave one out with `plugins.disable`."));
        } else {
            found.programs.push((name, program));
        }
    }
    found
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let has_bit = |metadata: &fs::Metadata| std::os::unix::fs::MetadataExt::mode(metadata) & 0o111 != 0;
    #[cfg(not(unix))]
    let has_bit = |_: &fs::Metadata| path.extension().is_some_and(|extension| extension == "exe");
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && has_bit(&metadata))
}
