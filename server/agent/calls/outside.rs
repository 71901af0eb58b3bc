//! Gets leave for `read`, `glob` and `grep` to look outside the project.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::agent::gate::Permission;
use crate::agent::{Turn, TurnError};
use crate::config::{Config, dirs};
use crate::exec::sandbox::TMP;
use crate::exec::toolchains;
use crate::policy::Actor;
use crate::policy::{Action, ReadLeave};
use crate::tools::ToolContext;
use crate::workspace::real_path;

const PACKAGE_FOLDERS: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];
const SYSTEM_SOURCES: [&str; 6] = [
    "/usr/include",
    "/usr/lib",
    "/usr/local/include",
    "/usr/local/lib",
    "/usr/local/go",
    "/opt/homebrew/Cellar",
];
const SENTENCE_ENDS: [char; 6] = ['.', ',', ';', ':', '?', '!'];
static ESCAPED_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\\.|[^ \t\n\\])+").expect("the pattern is valid"));

impl Turn<'_> {
    /// Once it is granted, `memory.readable` covers this real path.
    pub async fn authorize_look(&mut self, real: &Path) -> Result<Permission, TurnError> {
        // Another call of the same reply may have asked already.
        if self.memory.readable.iter().any(|allowed| real.starts_with(allowed)) {
            return Ok(Permission::Granted);
        }
        // A subagent's prompt is the model's, and so gives no leave.
        let prompts = if self.profile.terms.actor != Actor::Main {
            self.memory.prompts_of_parent.clone()
        } else {
            self.context.recap().await?.prompts
        };
        let context = self.tool_context().await?;
        let path = real.to_owned();
        let is_expected = tokio::task::spawn_blocking(move || {
            is_dependency(&path, &context.config)
                || prompts
                    .iter()
                    .any(|prompt| named_paths(prompt, &context).any(|named| path.starts_with(named)))
        });
        let leave = if is_expected.await? {
            ReadLeave::Unneeded
        } else if self.command_could_read(real) {
            ReadLeave::AsForCommands
        } else {
            ReadLeave::Own
        };
        // One question covers a file's folder, unless that is as wide as the home folder.
        let folder =
            real.parent().filter(|folder| !real.is_dir() && !holds_home(folder, &self.profile.config));
        let place = folder.filter(|_| leave != ReadLeave::Unneeded).unwrap_or(real);
        let permission = self.gate.authorize(&Action::Read { place, leave }).await?;
        if matches!(permission, Permission::Granted) {
            self.memory.readable.push(place.to_owned());
        }
        Ok(permission)
    }

    fn command_could_read(&self, real: &Path) -> bool {
        self.profile.config.offers("bash") && !(real.starts_with(TMP) && self.profile.terms.has_own_tmp())
    }
}

/// The real paths that a prompt names from the root, the home folder or above the project.
fn named_paths(prompt: &str, context: &ToolContext) -> impl Iterator<Item = PathBuf> {
    let words = prompt.split(|c: char| c.is_whitespace() || "`\"'()[]<>“”‘’@=".contains(c));
    let quoted = ['"', '`', '\''].into_iter().flat_map(|quote| prompt.split(quote).skip(1).step_by(2));
    // A terminal writes a dragged file with a backslash before each special character.
    let escaped = ESCAPED_WORD.find_iter(prompt).map(|word| word.as_str().replace('\\', ""));
    let names = words.chain(quoted).map(String::from).chain(escaped);
    let names = names.filter(|word| ["/", "~/", "../", "$HOME/"].iter().any(|start| word.starts_with(start)));
    // As in `/a/b.py:12`.
    let paths = names.map(|name| {
        context.real_path(name.split(':').next().unwrap_or(&name).trim_end_matches(SENTENCE_ENDS))
    });
    paths.filter(|path| !holds_home(path, &context.config))
}

fn holds_home(folder: &Path, config: &Config) -> bool {
    real_path(&config.dirs.home).starts_with(folder)
}

fn is_dependency(real: &Path, config: &Config) -> bool {
    if real.iter().any(|name| PACKAGE_FOLDERS.iter().any(|known| name == *known)) {
        return true;
    }
    let mut toolchains = toolchains::programs(config);
    // These hold the user's own scripts and settings.
    for folder in dirs::program_folders() {
        toolchains.remove(&real_path(&folder));
        toolchains.remove(&folder);
    }
    toolchains.retain(|path| !path.starts_with(config.dirs.home.join(".config")));
    let mut places = toolchains::caches(config);
    places.extend(toolchains);
    places.extend(SYSTEM_SOURCES.map(PathBuf::from));
    places.extend(config.sandbox.readable.iter().map(|path| config.root.join(path)));
    places.iter().any(|place| real.starts_with(real_path(place)))
}
