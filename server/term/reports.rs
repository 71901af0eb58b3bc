//! Subcommands that only print.

use std::time::Duration;

use anyhow::{Context, Result};

use clap::CommandFactory;
use clap_mangen::Man;

use super::{Exit, Project, out, style};
use crate::cli::{Cli, EXIT_CODES};
use crate::config::{Config, Dirs, Overrides, ProjectSettings};
use crate::map;
use crate::plugin;
use crate::provider::{self, Model};
use crate::session::{BatchView, FileDiff, store};
use crate::setup::{self, doctor, doctor::Health};

pub fn map(project: &Project, query: Option<&str>, tokens: usize, json: bool) -> Result<Exit> {
    let index = map::Index::new(project.workspace.clone(), &project.config.dirs);
    index.refresh().wait(Duration::MAX);
    let map = index.map(query, &Vec::new(), tokens);
    if json {
        out::data(&format!("{}\n", serde_json::to_string(&map)?))?;
    } else {
        out::print(&map.text)?;
    }
    Ok(Exit::Done)
}

pub fn sessions(project: &Project, most: usize) -> Result<Exit> {
    for session in store::list(&project.config.session_dir, project.workspace.root()).take(most) {
        let origin = if session.is_from_go_og { "  (from the Go og, of any project)" } else { "" };
        out::print(&format!("{}  {}{origin}\n", session.id, session.title))?;
    }
    Ok(Exit::Done)
}

pub async fn models(config: &Config, check: bool) -> Result<Exit> {
    if check {
        let model = Model::connect(config, &store::new_id()).await?;
        let verdict = model.probe().await.with_context(|| format!("no verdict on {}", model.id))?;
        out::print(&format!("{}: tools {}\n", model.id, verdict.label()))?;
        return Ok(Exit::Done);
    }
    let (models, failures) = provider::list(config).await?;
    failures.iter().for_each(|failure| out::status(&format!("Warning: {failure}")));
    out::print(&models.iter().map(|model| model.line() + "\n").collect::<String>())?;
    Ok(Exit::Done)
}

pub fn setup(editor: setup::Editor, print_only: bool) -> Result<Exit> {
    let plan = setup::plan(editor, &Dirs::find()?)?;
    if print_only {
        out::status(&format!("This is for {}:", plan.path.display()));
        out::data(&plan.text)?;
    } else {
        let outcome = if plan.write()? { "Added og to" } else { "og is already in" };
        out::print(&format!("{outcome} {}.\n{}\n", plan.path.display(), plan.advice.trim_end()))?;
    }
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

pub fn changes(batches: &[BatchView], number: Option<usize>) -> Result<Exit> {
    if let Some(number) = number {
        let batch = batches
            .get(number)
            .with_context(|| format!("there is no batch {number}. Leave the number out to list them."))?;
        let patch: String = batch.files.iter().map(|file| file.diff.as_str()).collect();
        out::data(&if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            style::diff(&patch)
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

pub async fn plugins(config: &Config) -> Result<Exit> {
    let plugins = plugin::of(config).await;
    let lines = [plugins.describe(), plugins.problems()].concat();
    if lines.is_empty() {
        out::status(&format!("There are no plugins in {}.", config.plugin_dir.display()));
    }
    out::print(&lines.iter().map(|line| format!("{line}\n")).collect::<String>())?;
    Ok(Exit::Done)
}

pub fn trust() -> Result<Exit> {
    let settings = ProjectSettings::load(&std::env::current_dir()?.canonicalize()?, &Dirs::find()?)?;
    settings.warnings.iter().for_each(|warning| out::status(&format!("Warning: {warning}")));
    if settings.dangerous.is_empty() {
        out::print("This project has no settings that need trust.\n")?;
    } else {
        settings.trust()?;
        out::print(&format!("Trusted until they change:\n  {}\n", settings.describe().join("\n  ")))?;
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
