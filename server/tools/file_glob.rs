//! The globs that models write for file names.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::text;

pub struct FileGlob {
    /// `None` stands for every file.
    wanted: Option<GlobSet>,
    unwanted: GlobSet,
}

impl FileGlob {
    /// Gives the folder that the pattern begins with, and the glob for the paths below it. The
    /// pattern may be a list with commas, in which `!` leaves files out.
    pub fn parse(pattern: &str) -> Result<(&str, Self)> {
        let patterns = split_list(pattern);
        let mut fixed = "";
        if patterns.len() == 1 && !pattern.starts_with('!') {
            let wildcard = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
            fixed = &pattern[..pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1)];
        }
        let mut wanted = GlobSetBuilder::new();
        let mut unwanted = GlobSetBuilder::new();
        let mut has_wanted = false;
        for pattern in patterns {
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            match pattern.strip_prefix('!') {
                Some(rest) => {
                    let rest = rest.trim_end_matches('/');
                    add(&mut unwanted, &format!("{anywhere}{rest}"))?;
                    add(&mut unwanted, &format!("**/{rest}/**"))?;
                }
                None => {
                    add(
                        &mut wanted,
                        &format!("{anywhere}{}", pattern[fixed.len()..].trim_start_matches("./")),
                    )?;
                    has_wanted = true;
                }
            }
        }
        let wanted = if has_wanted { Some(wanted.build()?) } else { None };
        Ok((fixed, Self { wanted, unwanted: unwanted.build()? }))
    }

    pub fn matches(&self, path: &str) -> bool {
        let path = &*text::composed(path);
        self.wanted.as_ref().is_none_or(|wanted| wanted.is_match(path)) && !self.unwanted.is_match(path)
    }
}

/// Web frameworks name folders `[slug]` or `{id}`, so brackets and braces also match themselves.
fn add(set: &mut GlobSetBuilder, pattern: &str) -> Result<()> {
    let pattern = text::composed(pattern);
    let escape = |pattern: &str, [open, close]: [char; 2]| {
        pattern.replace(open, &format!("\\{open}")).replace(close, &format!("\\{close}"))
    };
    let no_classes = escape(&pattern, ['[', ']']);
    let readings =
        [escape(&pattern, ['{', '}']), escape(&no_classes, ['{', '}']), no_classes, pattern.into_owned()];
    let mut globs = Vec::new();
    let mut last_error = None;
    for reading in readings {
        match GlobBuilder::new(&reading).literal_separator(true).backslash_escape(true).build() {
            Ok(glob) if !globs.contains(&glob) => globs.push(glob),
            Ok(_) => {}
            Err(error) => last_error = Some(error),
        }
    }
    if let Some(error) = last_error.filter(|_| globs.is_empty()) {
        return Err(error).context("The glob is not valid. Use a form such as src/**/*.rs");
    }
    for glob in globs {
        set.add(glob);
    }
    Ok(())
}

/// Splits at the commas outside braces, if every part has a wildcard. Otherwise they are in a name.
fn split_list(pattern: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let parts: Vec<_> = pattern.split(is_separator).map(str::trim).collect();
    if parts.len() > 1 && parts.iter().all(|part| part.contains(['*', '!'])) { parts } else { vec![pattern] }
}
