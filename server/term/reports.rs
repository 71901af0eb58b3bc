//! Subcommands that only print.

use anyhow::{Context, Result, anyhow};
use clap::CommandFactory;
use clap_mangen::Man;

use super::{Exit, TermProject, out, style};
use crate::cli::{Cli, EXIT_CODES};
use crate::config::{Config, Dirs, Overrides, ProjectSettings};
use crate::protocol::{ConversationId, FileDiff};
use crate::setup::{doctor, doctor::Health};
use crate::text;
use crate::workspace::real_path;

pub async fn map(project: &TermProject, query: Option<&str>, tokens: usize, json: bool) -> Result<Exit> {
    let map = project.handle.map(query, tokens, u64::MAX, &project.overrides).await?;
    if json {
        out::json(&serde_json::json!({"tokens": map.tokens, "files": map.files}))?;
    } else {
        out::print(&map.text)?;
    }
    Ok(Exit::Done)
}

pub async fn sessions(project: &TermProject, most: usize) -> Result<Exit> {
    // A script that reads the list expects only the id and the title.
    let with_details = std::io::IsTerminal::is_terminal(&std::io::stdout());
    let sessions = project.handle.conversations(most, with_details, &project.overrides).await?;
    if sessions.is_empty()
        && let Err(hint) = project.handle.last_conversation(&project.overrides).await
    {
        out::status(&format!("Note: {hint:#}"));
    }
    for session in sessions {
        let origin = if session.is_from_go_og() { "  (from the Go og, of any project)" } else { "" };
        let details = Some(session.details()).filter(|details| with_details && !details.is_empty());
        let details = details.map(|details| format!("  ({details})")).unwrap_or_default();
        out::print(&format!("{}  {}{origin}{details}\n", session.id, session.title))?;
    }
    Ok(Exit::Done)
}

pub async fn check_model(project: &TermProject) -> Result<Exit> {
    let probe = project.handle.probe_model(&project.overrides).await?;
    let tools = probe.tools.map_err(|why| anyhow!("no verdict on {}: {why}", probe.model))?;
    out::print(&format!("{}: tools {}\n", probe.model, tools.label()))?;
    Ok(Exit::Done)
}

pub async fn models(project: &TermProject) -> Result<Exit> {
    let list = project.handle.models(&project.overrides).await?;
    for failure in &list.failures {
        out::status(&format!("Warning: {failure}"));
    }
    out::print(&list.models.iter().map(|model| model.line() + "\n").collect::<String>())?;
    Ok(Exit::Done)
}

pub async fn doctor(overrides: &Overrides) -> Result<Exit> {
    let findings = doctor::examine(&std::env::current_dir()?, overrides).await;
    for finding in &findings {
        let health = match finding.health {
            Health::Good => "ok",
            Health::Warning => "warn",
            Health::Broken => "FAIL",
        };
        out::print(&format!(
            "{health:5} {:9} {}\n",
            finding.topic,
            finding.text.replace('\n', &format!("\n{:16}", ""))
        ))?;
    }
    Ok(if findings.iter().any(|finding| finding.health == Health::Broken) {
        Exit::Failed
    } else {
        Exit::Done
    })
}

pub async fn changes(project: &TermProject, id: &ConversationId, number: Option<usize>) -> Result<Exit> {
    let batches = project.handle.changes(id, &project.overrides).await?;
    if let Some(number) = number {
        let batch = batches
            .get(number)
            .with_context(|| format!("there is no batch {number}. Leave the number out to list them."))?;
        let patch: String = batch.files.iter().map(|file| file.diff.as_str()).collect();
        out::data(&if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            style::diff(&patch, "")
        } else {
            patch
        })?;
        return Ok(Exit::Done);
    }
    let name = |file: &FileDiff| match &file.to {
        Some(to) => format!("{} → {to}", file.path),
        None => file.path.clone(),
    };
    for batch in batches.iter().rev() {
        let (added, removed) = batch.files.iter().fold((0_usize, 0_usize), |(added, removed), file| {
            (added.saturating_add(file.added), removed.saturating_add(file.removed))
        });
        let paths: Vec<_> = batch.files.iter().map(name).collect();
        let undone = if batch.undone { "  (undone)" } else { "" };
        out::print(&format!(
            "{:03}  {}  +{added} -{removed}  {}{undone}\n",
            batch.seq,
            batch.time,
            paths.join(", ")
        ))?;
    }
    if batches.is_empty() {
        out::status("This conversation has changed no file.");
    }
    Ok(Exit::Done)
}

pub async fn plugins(project: &TermProject) -> Result<Exit> {
    let lines = project.handle.plugins(&project.overrides).await?;
    if lines.is_empty() {
        let config = Config::load(project.handle.root(), &project.overrides)?;
        out::status(&format!("There are no plugins in {}.", config.plugin_dir.display()));
    }
    out::print(&lines.iter().map(|line| format!("{line}\n")).collect::<String>())?;
    Ok(Exit::Done)
}

pub fn trust() -> Result<Exit> {
    let (root, dirs) = (dunce::canonicalize(".")?, Dirs::find()?);
    let settings = ProjectSettings::load(&root, &dirs)?;
    settings.warnings.iter().for_each(|warning| out::status(&format!("Warning: {warning}")));
    let hooks = Config::load(&root, &Overrides::default())?.hooks;
    let is_home = root == real_path(&dirs.home);
    let offer = if is_home && hooks.of_project.is_empty() { &hooks.of_user } else { &hooks.of_project };
    let mut lines = settings.describe();
    lines.retain(|line| !line.to_lowercase().starts_with("hooks."));
    lines.extend(offer.lines.iter().map(|line| text::one_line(line, 2000)));
    lines.extend(offer.scripts.iter().map(|script| format!("script {}", script.display())));
    if !settings.dangerous.is_empty() {
        settings.trust()?;
    }
    if !offer.is_empty() {
        offer.trust()?;
    }
    if lines.is_empty() {
        out::print("This project has no settings that need trust.\n")?;
    } else {
        out::print(&format!("Trusted until they change:\n  {}\n", lines.join("\n  ")))?;
    }
    Ok(Exit::Done)
}

pub fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "og", &mut script);
    out::data(&String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

/// One page for all, since the subcommands have few flags.
pub fn man() -> Result<Exit> {
    let (og, mut page) = (Man::new(Cli::command()), Vec::new());
    og.render_title(&mut page)?;
    og.render_name_section(&mut page)?;
    og.render_synopsis_section(&mut page)?;
    og.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + ".SH COMMANDS\n";
    for command in Cli::command().get_subcommands() {
        let mut flags = Vec::new();
        Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut flags)?;
        let flags = String::from_utf8(flags)?;
        let flags = flags.split_once(".SH OPTIONS\n").map_or("", |(_, flags)| flags);
        page +=
            &format!(".SS og {}\n{}.\n{flags}", command.get_name(), command.get_about().unwrap_or_default());
    }
    out::data(&format!("{page}.SH EXIT STATUS\n{EXIT_CODES}\n"))?;
    Ok(Exit::Done)
}
