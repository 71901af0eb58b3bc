//! Markdown that extends og: instructions, skills and commands.

pub mod agents;
pub mod front_matter;
pub mod instructions;
pub mod skills;
pub mod slash_commands;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::Config;
use crate::protocol::{SlashCommand, SlashCommandKind};
use crate::text::{self, endings, keys};
use crate::workspace::{Disk, MAX_FILE_BYTES, RelPath, has_secret_name, real_path, repository_of};

/// Built-in slash commands that give way to a user's own of the same name.
pub const YIELDING_COMMANDS: [(&str, &str); 19] = [
    ("save", "Have the editor save the files that hold accepted edits"),
    ("send", "Send the reasons that you have held back"),
    ("try", "Make up to N attempts at TEXT, and offer the best by the checks"),
    ("attempt", "List the attempts, or make attempt N the proposal"),
    ("restore", "Offer the last rejected hunks again"),
    ("plan", "Switch plan mode, in which the model changes nothing, on or off"),
    ("go", "Leave plan mode, and go ahead with the plan"),
    ("quick", "Rewrite a selection or a definition with one request"),
    ("turns", "List the turns that a rewind or a fork can go back to"),
    ("rewind", "Go back to before turn N, or the last. With `keep`, the files stay"),
    ("fork", "Go on in a copy of this conversation, from before turn N or from here"),
    ("cost", "Show the tokens and dollars that this conversation has used"),
    ("redo", "Bring back what was last undone, reverted or rewound"),
    ("check", "Run the checks again, or add COMMAND to them"),
    ("uncheck", "Take the check NAME off the list"),
    ("output", "Show all that the check NAME printed, or else the first that failed"),
    ("jobs", "List the background jobs, or `open N` or `stop N`"),
    ("changes", "Show the hunks that were last applied"),
    ("revert", "Take back the applied hunks with these ids"),
];

/// How deep skills and commands may be grouped in folders.
const MAX_GROUP_DEPTH: usize = 3;

/// Where skills and commands are looked for: from the project up to the top of its repository, and then at home.
/// Each comes with the folder that its links must stay in.
fn bases(config: &Config) -> Vec<(&Path, Option<&Path>)> {
    let top = repository(&config.root);
    let in_project = config
        .root
        .ancestors()
        .take_while(|folder| folder.starts_with(top))
        .filter(|folder| *folder != config.dirs.home);
    in_project.map(|folder| (folder, Some(top))).chain([(config.dirs.home.as_path(), None)]).collect()
}

/// A folder's entries in order. A missing folder has none.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Those in a folder and in the groups below it, in order.
fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .follow_links(true)
        .max_depth(Some(MAX_GROUP_DEPTH + 1))
        .sort_by_file_name(Ord::cmp);
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")))
        .collect()
}

/// What og has found of other agents' set-ups, and does not use.
pub fn unused(config: &Config) -> Vec<String> {
    let agents = agents::Agents::find(config);
    let mut notes = [
        config.unused.clone(),
        agents.unused,
        agents.warnings,
        slash_commands::SlashCommands::find(config).unused,
    ]
    .concat();
    let user = &config.hooks.of_user;
    if !user.is_empty() && !user.is_trusted() {
        notes.push("the hooks in ~/.claude wait for your yes. og asks before your next prompt, or you can run `og trust` in your home folder".into());
    }
    notes
}

/// The entry of `folder` with this name, in any letter case.
fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let is_it = |path: &PathBuf| path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name));
    Some(folder.join(name))
        .filter(|exact| exact.symlink_metadata().is_ok())
        .or_else(|| entries(folder).into_iter().find(is_it))
}

/// A file that the user or the project has written for og.
struct Markdown {
    /// With LF endings.
    text: String,
    /// For the user, each with the file and the line.
    warnings: Vec<String>,
}

/// With a `fence`, a link may not lead out of that folder: a project could otherwise have any file
/// of the user's sent to the model. The error is for the user.
fn read(path: &Path, fence: Option<&Path>, config: &Config) -> Result<Markdown> {
    let real = real_path(path);
    ensure!(fence.is_none_or(|fence| real.starts_with(fence)), "it is a link that leaves the project");
    ensure!(!has_secret_name(&real, config), "it is one of the secret files");
    let folder = fence.or(real.parent()).unwrap_or(&real);
    let name = RelPath::within(folder, &real).context("its name is not Unicode")?;
    let disk = Disk::open(folder)?;
    let metadata = disk.metadata(&name).context(if path.is_symlink() {
        "it is a link to nothing"
    } else {
        "it does not exist"
    })?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(metadata.len() <= MAX_FILE_BYTES, "it is over the {} MiB limit", MAX_FILE_BYTES >> 20);
    let bytes = disk.bytes(&name, metadata.len())?;
    let content = endings::to_lf(&text::decode(&bytes)).replace('\r', "\n");
    ensure!(!content.contains('\0'), "it is not UTF-8 text. Save it as UTF-8");
    let mut warnings = Vec::new();
    if let Some(index) = content.lines().position(|line| line.contains(text::UNDECODABLE)) {
        let why = "a character is not UTF-8, so the model cannot read it. Save the file as UTF-8.";
        warnings.push(warning(path, index + 1, why));
    }
    Ok(Markdown { text: keys::withhold(&content).into_owned(), warnings })
}

fn warning(path: &Path, line: usize, why: &str) -> String {
    format!("{}:{line}: {why}", path.display())
}

/// The root of the repository that holds `root`, or else `root`.
fn repository(root: &Path) -> &Path {
    repository_of(root).unwrap_or(root)
}

/// The slash commands that work as a prompt, in any front end.
pub fn list_slash_commands(config: &Config) -> Vec<SlashCommand> {
    let built_in = [
        ("undo", "Take back the last turn's changes, or batch N"),
        ("compact", "Shorten the conversation"),
        ("skills", "List the skills"),
    ];
    let mut commands = Vec::new();
    for (name, description) in built_in {
        commands.push(SlashCommand {
            name: name.into(),
            description: description.into(),
            kind: SlashCommandKind::BuiltIn,
        });
    }
    for (name, template) in slash_commands::SlashCommands::find(config).templates {
        let kind = SlashCommandKind::Template { gives_findings: template.gives_findings };
        commands.push(SlashCommand { name, description: template.description, kind });
    }
    for (name, description) in skills::Skills::find(config).menu() {
        commands.push(SlashCommand { name, description, kind: SlashCommandKind::Skill });
    }
    for (name, description) in YIELDING_COMMANDS {
        if !commands.iter().any(|own| own.name.eq_ignore_ascii_case(name)) {
            commands.push(SlashCommand {
                name: name.into(),
                description: description.into(),
                kind: SlashCommandKind::BuiltIn,
            });
        }
    }
    commands
}
