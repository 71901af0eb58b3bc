//! og's keys and settings for Helix's `config.toml`. What the user has set already stays as it is.

use anyhow::{Result, anyhow};
use toml_edit::{DocumentMut, TableLike};

use super::{Plan, read_if_present};
use crate::config::Dirs;
use crate::text::{self, endings};

pub const SUGGESTED: &str = include_str!("../../editors/helix/config.toml");

/// Also gives the keys and settings that are the user's own.
pub fn plan(dirs: &Dirs) -> Result<(Plan, Vec<String>)> {
    let path = dirs.config_home.join("helix/config.toml");
    let old = read_if_present(&path)?;
    let mut document: DocumentMut = endings::to_lf(text::without_bom(&old))
        .parse()
        .map_err(|error| anyhow!("{} is not valid TOML. Mend it first.\n{error}", path.display()))?;
    let mut taken = Vec::new();
    add_missing(document.as_table_mut(), SUGGESTED.parse::<DocumentMut>()?.as_table(), "", &mut taken);
    let bom = if old.starts_with(text::BOM) { text::BOM } else { "" };
    let text = format!("{bom}{}", endings::restore(text::without_bom(&old), &document.to_string()));
    let advice = "Alt+g asks about the selection, and Alt+Enter sends. Alt+h goes to the next hunk, Alt+y accepts it, and Alt+r rejects it.";
    Ok((Plan { path, text, advice }, taken))
}

fn add_missing(own: &mut dyn TableLike, suggested: &dyn TableLike, prefix: &str, taken: &mut Vec<String>) {
    for (key, item) in suggested.iter() {
        let Some(existing) = own.get_mut(key) else {
            own.insert(key, item.clone());
            continue;
        };
        let is_same = existing.to_string().trim() == item.to_string().trim();
        match (existing.as_table_like_mut(), item.as_table_like()) {
            (Some(existing), Some(table)) => add_missing(existing, table, &format!("{prefix}{key}."), taken),
            _ if is_same => {}
            _ => taken.push(format!("{prefix}{key}")),
        }
    }
}
