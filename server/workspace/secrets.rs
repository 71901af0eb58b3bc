//! The files whose text must never reach a model, and that text where it turns up elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{RelPath, Workspace, real_path};
use crate::config::Config;
use crate::sync::Lock;
use crate::text::{self, keys};

const USUAL_NAMES: [&str; 10] = [
    ".env",
    ".envrc",
    ".netrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const USUAL_EXTENSIONS: [&str; 5] = ["env", "key", "p12", "pfx", "ppk"];
const NPM_SETTINGS: &str = ".npmrc";
const SAMPLES: [&str; 4] = ["example", "sample", "template", "dist"];
/// `.env.d.ts` and `.env.go` are code about the variables.
const CODE_EXTENSIONS: [&str; 9] = ["ts", "js", "mjs", "cjs", "go", "rs", "py", "md", "schema"];

/// How many secret files, and of what size, are looked for in a command's output.
const MAX_KNOWN_FILES: usize = 200;
const MAX_KNOWN_BYTES: u64 = 64 << 10;
/// Shorter texts turn up by chance.
const MIN_SETTING_BYTES: usize = 6;
const MIN_VALUE_BYTES: usize = 8;
const MIN_LINE_BYTES: usize = 16;
const WITHHELD: &str = "[secret withheld]";

#[derive(Default)]
pub(super) struct Secrets {
    names: Lock<SecretNames>,
    /// Each path with a secret's name that og has come across, and the file that it leads to.
    known: Lock<BTreeMap<RelPath, RelPath>>,
}

/// The usual names, and the user's own globs.
#[derive(Clone, Default)]
pub(super) struct SecretNames(Arc<GlobSet>);

impl Secrets {
    pub fn set_globs(&self, globs: &[String]) -> Result<()> {
        *self.names.lock() = SecretNames(Arc::new(compile(globs)?));
        Ok(())
    }

    pub fn names(&self) -> SecretNames {
        self.names.lock().clone()
    }

    /// Remembers a path that has a secret's name. If it is a link, its target is a secret too.
    pub fn note(&self, path: &RelPath, workspace: &Workspace) {
        let Some(target) = workspace.relative(&real_path(&workspace.absolute(path))) else { return };
        let mut known = self.known.lock();
        if known.len() < MAX_KNOWN_FILES || target != *path {
            known.insert(path.clone(), target);
        }
    }
}

impl SecretNames {
    /// Whether it is a secret, or may be one by what is in it.
    pub fn may_cover(&self, path: &RelPath) -> bool {
        self.cover(path) || path.name() == NPM_SETTINGS
    }

    pub fn cover(&self, path: &RelPath) -> bool {
        is_usual(path.name())
            || (!self.0.is_empty() && path.as_path().ancestors().any(|part| self.0.is_match(part)))
    }
}

impl Workspace {
    /// Whether all of a file is secret. Any other file may still hold a private key, which
    /// [`keys::withhold`] takes out.
    pub fn is_secret(&self, path: &RelPath, text: &str) -> bool {
        self.secrets.names().cover(path)
            || self.is_linked_secret(path)
            || keys::is_key_file(text)
            || has_registry_token(path, text)
    }

    fn is_linked_secret(&self, path: &RelPath) -> bool {
        let known = self.secrets.known.lock();
        known.iter().any(|(link, target)| {
            target != link
                && link.name() != NPM_SETTINGS
                && !target.is_root()
                && path.below(target).is_some()
                && real_path(&self.absolute(link)) == self.absolute(target)
        })
    }

    /// Looks at the top folder, where most secrets are. Each walk finds the others.
    pub(super) fn note_top_secrets(&self) {
        let names = self.secrets.names();
        for name in self.disk.list(&RelPath::default()).unwrap_or_default() {
            let path = RelPath::default().join(name.trim_end_matches('/'));
            if names.may_cover(&path) {
                self.secrets.note(&path, self);
            }
        }
    }

    /// Another program's output, without the lines and values of the project's secret files.
    pub fn withhold_secrets(&self, output: &str) -> String {
        let mut replacements = Vec::new();
        for file in self.known_secret_files() {
            let is_small =
                self.disk.metadata(&file).is_some_and(|file| file.is_file() && file.len() <= MAX_KNOWN_BYTES);
            let bytes = if is_small { self.disk.bytes(&file, 0).unwrap_or_default() } else { continue };
            let content = text::decode(&bytes);
            if self.is_secret(&file, &content) {
                replacements.extend(content.lines().flat_map(|line| replacements_for(line.trim())));
            }
        }
        replacements.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        let mut output = keys::withhold(output).into_owned();
        for (secret, replacement) in replacements {
            if output.contains(&secret) {
                output = output.replace(&secret, &replacement);
            }
        }
        output
    }

    fn known_secret_files(&self) -> BTreeSet<RelPath> {
        self.note_top_secrets();
        let names = self.secrets.names();
        let mut files = BTreeSet::new();
        // A walk takes the lock too.
        let known = self.secrets.known.lock().clone();
        for (path, target) in known {
            if !self.disk.is_folder(&target) {
                files.insert(target);
            } else if names.cover(&path) && !is_usual(path.name()) {
                files.extend(self.list_disk(&target).files.into_iter().take(MAX_KNOWN_FILES));
            }
        }
        files
    }
}

/// For a real path that may lie outside the project, where only its last name counts.
pub fn has_secret_name(real: &Path, config: &Config) -> bool {
    let path = RelPath::within(&config.root, real).or_else(|| RelPath::within(real.parent()?, real));
    let names = SecretNames(Arc::new(compile(&config.secrets).unwrap_or_default()));
    path.is_some_and(|path| names.cover(&path))
}

/// What to look for of one line of a secret file, each with what takes its place.
fn replacements_for(line: &str) -> Vec<(String, String)> {
    let mut replacements = Vec::new();
    match line.split_once(['=', ':']) {
        _ if line.starts_with("-----") => {}
        Some((name, value)) if !value.trim().is_empty() && line.len() >= MIN_SETTING_BYTES => {
            replacements.push((line.to_owned(), format!("{name}={WITHHELD}")));
            // A plain word or a number, such as `localhost` or a port, is too likely to mean something else.
            let value = value.trim().trim_end_matches(',').trim_matches(['"', '\'']);
            let is_mixed =
                value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
            if value.len() >= MIN_LINE_BYTES || (value.len() >= MIN_VALUE_BYTES && is_mixed) {
                replacements.push((value.to_owned(), WITHHELD.to_owned()));
            }
        }
        _ if line.len() >= MIN_LINE_BYTES => replacements.push((line.to_owned(), WITHHELD.to_owned())),
        _ => {}
    }
    replacements
}

fn is_usual(name: &str) -> bool {
    let is_one_of = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_variant = name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(".env."));
    let is_usual = is_one_of(&USUAL_NAMES, name)
        || is_one_of(&USUAL_EXTENSIONS, extension)
        || (is_variant && !is_one_of(&CODE_EXTENSIONS, extension));
    is_usual && !name.split('.').any(|part| is_one_of(&SAMPLES, part))
}

/// Most `.npmrc` files are plain settings, or take their token from a variable.
fn has_registry_token(path: &RelPath, text: &str) -> bool {
    let is_token =
        |line: &str| (line.contains("_auth") || line.contains("_password")) && !line.contains("${");
    path.name() == NPM_SETTINGS && text.lines().any(is_token)
}

/// As in `.gitignore`, a glob with no `/` matches at any depth, and a folder covers its files.
fn compile(globs: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for glob in globs.iter().map(|glob| glob.trim_end_matches('/')) {
        let anchored = if glob.contains('/') {
            glob.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{glob}")
        };
        let built = GlobBuilder::new(&anchored).case_insensitive(true).literal_separator(true).build();
        set.add(built.with_context(|| format!("`secrets` has a glob that is not valid: {glob}"))?);
    }
    Ok(set.build()?)
}
