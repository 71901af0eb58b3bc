//! Helix. It has no wildcard for languages, and a list of servers replaces the default list, so
//! Helix itself is asked for each language's servers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};
use regex::Regex;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value, value};

use super::{Plan, og_command, read_if_present};
use crate::config::Dirs;
use crate::config::dirs::on_path;
use crate::text::{self, endings};

const SERVERS: &str = "language-servers";
const ADVICE: &str = "Restart Helix. Space a gives og's actions.";
/// Helix has no language for these, and so would start no server.
const PLAIN_TEXT: &str = "plain-text";

pub fn path(dirs: &Dirs) -> PathBuf {
    dirs.config_home.join("helix/languages.toml")
}

pub fn program() -> Option<PathBuf> {
    on_path("hx").or_else(|| on_path("helix"))
}

pub fn plan(dirs: &Dirs) -> Result<Plan> {
    let (path, helix) =
        (path(dirs), program().context("neither hx nor helix is on PATH. Install Helix first.")?);
    let old = read_if_present(&path)?;
    let source = endings::to_lf(text::without_bom(&old));
    let mut document: DocumentMut = source
        .parse()
        .map_err(|error| anyhow!("{} is not valid TOML. Mend it first.\n{error}", path.display()))?;
    let odd = |key| format!("`{key}` in {} has a form that Helix does not take", path.display());

    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document
        .entry("language-server")
        .or_insert(implicit.into())
        .as_table_like_mut()
        .with_context(|| odd("language-server"))?;
    if !servers.contains_key("og") {
        servers.insert(
            "og",
            Table::from_iter([
                ("command", Value::from(og_command())),
                ("args", Array::from_iter(["lsp"]).into()),
            ])
            .into(),
        );
    }

    let languages = document.entry("language").or_insert(ArrayOfTables::new().into());
    let mut unlisted = known_languages(&helix);
    let own: Vec<&mut dyn TableLike> = match &mut *languages {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        other => other
            .as_array_mut()
            .with_context(|| odd("language"))?
            .iter_mut()
            .filter_map(|item| Some(item.as_inline_table_mut()? as _))
            .collect(),
    };
    let mut covers_plain_text = false;
    for language in own {
        let name = language.get("name").and_then(Item::as_str).unwrap_or_default().to_owned();
        let file_types = language.get("file-types").and_then(Item::as_array);
        covers_plain_text |= name == PLAIN_TEXT
            || file_types.is_some_and(|types| types.iter().any(|kind| kind.as_str() == Some("txt")));
        unlisted.remove(&name);
        let list = language
            .entry(SERVERS)
            .or_insert_with(|| value(Array::from_iter(servers_of(&helix, &name).unwrap_or_default())));
        add_og(list.as_array_mut().with_context(|| odd(SERVERS))?);
    }
    let mut tables = Vec::new();
    for (name, servers) in ask_about(&helix, &Vec::from_iter(unlisted)) {
        let mut servers = Array::from_iter(servers);
        add_og(&mut servers);
        tables.push(Table::from_iter([("name", Value::from(name)), (SERVERS, servers.into())]));
    }
    if !covers_plain_text {
        tables.push(Table::from_iter([
            ("name", Value::from(PLAIN_TEXT)),
            ("scope", "text.plain".into()),
            ("file-types", Array::from_iter(["txt"]).into()),
            (SERVERS, Array::from_iter(["og"]).into()),
        ]));
    }
    for table in tables {
        match &mut *languages {
            Item::ArrayOfTables(tables) => tables.push(table),
            other => {
                other.as_array_mut().into_iter().for_each(|list| list.push(table.clone().into_inline_table()))
            }
        }
    }
    // Comments after the last key would otherwise end up below all that was added.
    let closing = document.trailing().as_str().unwrap_or_default().to_owned();
    let mut text = document.to_string();
    if let Some(added) =
        source.strip_suffix(&closing).and_then(|body| text.strip_prefix(body)?.strip_suffix(&closing))
    {
        text = format!("{source}{added}");
    }
    let bom = if old.starts_with(text::BOM) { text::BOM } else { "" };
    Ok(Plan {
        path,
        text: format!("{bom}{}", endings::restore(text::without_bom(&old), &text)),
        advice: ADVICE,
    })
}

fn add_og(servers: &mut Array) {
    let is_og = |server: &Value| {
        server.as_str().or_else(|| server.as_inline_table()?.get("name")?.as_str()) == Some("og")
    };
    if !servers.iter().any(is_og) {
        servers.push("og");
    }
}

/// Run outside any project, whose own `.helix` folder must not leak into the user's config.
fn health(helix: &Path, topic: Option<&str>) -> Option<String> {
    let output = Command::new(helix)
        .arg("--health")
        .args(topic)
        .current_dir(std::env::temp_dir())
        .stdin(Stdio::null())
        .output()
        .ok()?;
    Some(
        Regex::new("\x1b\\[[0-9;]*m")
            .ok()?
            .replace_all(&String::from_utf8_lossy(&output.stdout), "")
            .into_owned(),
    )
}

/// Candidates. The report's table cuts long names short, so the query folders are read too.
fn known_languages(helix: &Path) -> BTreeSet<String> {
    let report = health(helix, None).unwrap_or_default();
    let runtimes = report
        .lines()
        .filter_map(|line| line.strip_prefix("Runtime directories: "))
        .flat_map(|list| list.split(';'));
    let folders = runtimes.flat_map(|runtime| {
        std::fs::read_dir(Path::new(runtime).join("queries")).into_iter().flatten().flatten()
    });
    let rows = report
        .lines()
        .skip_while(|line| !line.starts_with("Language  "))
        .filter_map(|row| row.split(' ').next());
    let names =
        folders.filter_map(|folder| folder.file_name().into_string().ok()).chain(rows.map(String::from));
    names.filter(|name| name.starts_with(char::is_lowercase) && !name.ends_with('…')).collect()
}

/// `None` if Helix has no such language.
fn servers_of(helix: &Path, language: &str) -> Option<Vec<String>> {
    let report = health(helix, Some(language))?;
    let rows = report
        .split_once("Configured language servers:")?
        .1
        .lines()
        .skip(1)
        .take_while(|line| line.starts_with(' '));
    Some(
        rows.filter_map(|row| Some(row.split_whitespace().nth(1)?.trim_end_matches(':').to_owned()))
            .collect(),
    )
}

fn ask_about(helix: &Path, languages: &[String]) -> Vec<(String, Vec<String>)> {
    let ask = |names: &[String]| {
        names.iter().filter_map(|name| Some((name.clone(), servers_of(helix, name)?))).collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = languages.chunks(40).map(|names| scope.spawn(move || ask(names))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_default()).collect()
    })
}
