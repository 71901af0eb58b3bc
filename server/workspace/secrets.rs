//! The files whose text must never reach a model, and that text where it turns up elsewhere.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::Regex;

use super::{RelPath, Workspace, real_path};
use crate::config::Config;
use crate::sync::Lock;
use crate::text::{self, credentials, keys};

const USUAL_NAMES: [&str; 12] = [
    ".env",
    ".flaskenv",
    ".dev.vars",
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
/// What an editor or a user adds to the name of a copy.
const BACKUP_ENDINGS: [&str; 4] = ["~", ".bak", ".old", ".orig"];
/// A setting with one of these in its name is a credential.
const SECRET_WORDS: [&str; 9] = ["key", "token", "secret", "pass", "pwd", "auth", "cred", "salt", "webhook"];
const TEST_SETTINGS: [&str; 5] = [".env.test", ".env.testing", ".env.ci", "test.env", "ci.env"];
/// A file in this folder is what a draft shows in place of the secret file with the same path.
pub const STAND_INS: &str = ".og/draft/";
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
const PIECE_BYTES: usize = 10;
const WITHHELD: &str = "[secret withheld]";

#[derive(Default)]
pub(super) struct Secrets {
    names: Lock<SecretNames>,
    /// The config's own globs, as it spells them.
    pub rules: Lock<Vec<String>>,
    /// Each path with a secret's name that og has come across, and the file that it leads to.
    known: Lock<BTreeMap<RelPath, RelPath>>,
    /// The user's keys to models.
    keys: Lock<BTreeSet<String>>,
    /// The user's variables, each as `NAME=VALUE`.
    variables: Lock<BTreeSet<String>>,
}

/// The usual names, and the user's own globs.
#[derive(Clone, Default)]
pub(super) struct SecretNames(Arc<GlobSet>);

impl Secrets {
    pub fn configure(&self, config: &Config, root: &Path) -> Result<()> {
        self.keys.lock().extend(config.keys());
        self.variables
            .lock()
            .extend(config.environment.iter().map(|(name, value)| format!("{name}={value}")));
        self.rules.lock().clone_from(&config.secrets);
        *self.names.lock() = SecretNames(Arc::new(compile(config, root)?));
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
        is_usual(path.name()) || self.is_users(path)
    }

    fn is_users(&self, path: &RelPath) -> bool {
        !self.0.is_empty() && path.as_path().ancestors().any(|part| self.0.is_match(part))
    }
}

impl Workspace {
    /// Whether all of a file is secret. Any other file may still hold a private key, which
    /// [`keys::withhold`] takes out.
    pub fn is_secret(&self, path: &RelPath, text: &str) -> bool {
        (self.secrets.names().cover(path) && !self.is_for_tests(path))
            || self.is_hidden(path)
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

    /// Another program's output, without the lines and values of the project's secret files, and without
    /// the keys to models.
    pub fn withhold_secrets(&self, output: &str) -> String {
        let mut replacements: Vec<_> =
            self.secrets.keys.lock().iter().map(|key| (key.clone(), WITHHELD.to_owned())).collect();
        for variable in self.secrets.variables.lock().iter() {
            if variable.split_once('=').is_some_and(|(name, value)| {
                !value.starts_with('/') && credentials::is_credential(name, value)
            }) {
                replacements.extend(replacements_for(variable));
            }
        }
        let in_project = self.known_secret_files().into_iter().map(|file| (&self.disk, file));
        let above = self.secret_files_above().into_iter().map(|file| (&self.tree_disk, file));
        for (disk, file) in in_project.chain(above) {
            let is_small =
                disk.metadata(&file).is_some_and(|file| file.is_file() && file.len() <= MAX_KNOWN_BYTES);
            let bytes = if is_small { disk.bytes(&file, 0).unwrap_or_default() } else { continue };
            let content = text::decode(&bytes);
            if self.is_secret(&file, &content) {
                replacements.extend(content.lines().flat_map(|line| replacements_for(line.trim())));
            }
        }
        replacements.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        let mut output = keys::withhold(output).into_owned();
        for (secret, replacement) in &replacements {
            if output.contains(secret) {
                output = output.replace(secret, replacement);
            }
        }
        // The rest of an address is no secret, and its password is among the others.
        replacements.retain(|(secret, replacement)| {
            replacement == WITHHELD && !secret.contains("://") && !secret.contains(' ')
        });
        without_pieces(&output, replacements.iter().map(|(secret, _)| secret.as_str()))
    }

    /// This reads the top folder.
    pub fn has_secret_files(&self) -> bool {
        self.known_secret_files().iter().any(|file| self.disk.exists(file) && self.is_secret(file, ""))
            || !self.secret_files_above().is_empty()
    }

    /// Whether it is meant to be read by tests: a stand-in for the draft, or their own committed settings.
    fn is_for_tests(&self, path: &RelPath) -> bool {
        let is_tracked = || {
            let repository = self.rules.repository(&RelPath::default());
            repository.is_some_and(|repository| {
                repository.tracked().contains(&self.rules.project.join(path.as_str()))
            })
        };
        let is_for_tests = path.as_str().starts_with(STAND_INS)
            || (TEST_SETTINGS.contains(&path.name().to_lowercase().as_str()) && is_tracked());
        is_for_tests && !self.secrets.names().is_users(path)
    }

    /// Those in the folders between the top of the source tree and the project, from that top.
    fn secret_files_above(&self) -> Vec<RelPath> {
        let mut files = Vec::new();
        let mut folder = self.rules.project.clone();
        while !folder.is_root() {
            folder = folder.parent();
            let names = self.tree_disk.list(&folder).unwrap_or_default();
            files.extend(
                names
                    .iter()
                    .filter(|name| is_usual(name) || *name == NPM_SETTINGS)
                    .map(|name| folder.join(name)),
            );
        }
        files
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
    let root = if real.starts_with(&config.root) { &config.root } else { real.parent().unwrap_or(real) };
    let names = SecretNames(Arc::new(compile(config, root).unwrap_or_default()));
    RelPath::within(root, real).is_some_and(|path| names.cover(&path))
}

/// The output without any sizeable piece of these values, as `cut` would print one.
fn without_pieces<'a>(output: &str, values: impl Iterator<Item = &'a str>) -> String {
    let pieces: HashSet<_> = values.flat_map(|value| value.as_bytes().windows(PIECE_BYTES)).collect();
    let mut kept = String::new();
    let mut done = 0;
    for (start, window) in
        output.as_bytes().windows(PIECE_BYTES).enumerate().take_while(|_| !pieces.is_empty())
    {
        if pieces.contains(window) {
            if start > done || done == 0 {
                kept.extend([&output[done..output.floor_char_boundary(start).max(done)], WITHHELD]);
            }
            done = output.ceil_char_boundary(start + PIECE_BYTES);
        }
    }
    kept + &output[done..]
}

/// What to look for of one line of a secret file, each with what takes its place.
fn replacements_for(line: &str) -> Vec<(String, String)> {
    let mut replacements = Vec::new();
    match line.split_once(['=', ':']) {
        _ if line.starts_with("-----") => {}
        Some((name, value)) if !value.trim().is_empty() && line.len() >= MIN_SETTING_BYTES => {
            replacements.push((line.to_owned(), format!("{name}={WITHHELD}")));
            for part in secret_parts(name, without_syntax(value.trim())) {
                replacements.push((part.to_owned(), WITHHELD.to_owned()));
            }
        }
        _ if line.len() >= MIN_LINE_BYTES => replacements.push((line.to_owned(), WITHHELD.to_owned())),
        _ => {}
    }
    replacements
}

/// A setting's value without its quotes and its comment.
fn without_syntax(value: &str) -> &str {
    for quote in ['"', '\'', '`'] {
        if let Some((quoted, _)) = value.strip_prefix(quote).and_then(|rest| rest.split_once(quote)) {
            return quoted;
        }
    }
    let value = value.split(" #").next().and_then(|value| value.split("\t#").next()).unwrap_or(value);
    value.trim().trim_end_matches([',', ';']).trim_matches(['"', '\''])
}

/// What of a value is withheld even without its name. A plain word, a port or an address is too
/// likely to mean something else.
fn secret_parts<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let is_mixed = |word: &str| {
        word.len() >= MIN_VALUE_BYTES
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
    };
    let is_random = |word: &str| is_mixed(word) || word.len() >= MIN_LINE_BYTES;
    let login = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    let password = login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password);
    let name = name.to_lowercase();
    let is_secret = password.is_some()
        || value.split(|c: char| !c.is_alphanumeric()).any(is_random)
        || (SECRET_WORDS.iter().any(|word| name.contains(word)) && is_random(value));
    Some(value)
        .filter(|_| is_secret)
        .into_iter()
        .chain(password.filter(|password| is_random(password)))
        .collect()
}

fn is_usual(name: &str) -> bool {
    let is_one_of = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let name = BACKUP_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let has_part = |names: &[&str]| name.split(['.', '-', '_']).any(|part| is_one_of(names, part));
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_variant = name.get(..5).is_some_and(|start| is_one_of(&[".env.", ".env-", ".env_"], start));
    let is_usual = is_one_of(&USUAL_NAMES, name)
        || is_one_of(&USUAL_EXTENSIONS, extension)
        || (is_variant && !is_one_of(&CODE_EXTENSIONS, extension));
    // If such a file holds a private key after all, its text gives it away.
    let is_public_key = is_one_of(&["key"], extension) && has_part(&["public", "pub"]);
    let is_sample =
        name.split('.').any(|part| is_one_of(&SAMPLES, part)) || (is_variant && has_part(&SAMPLES));
    is_usual && !is_sample && !is_public_key
}

/// Most `.npmrc` files are plain settings, or take their token from a variable.
fn has_registry_token(path: &RelPath, text: &str) -> bool {
    let is_token =
        |line: &str| (line.contains("_auth") || line.contains("_password")) && !line.contains("${");
    path.name() == NPM_SETTINGS && text.lines().any(is_token)
}

/// As in `.gitignore`, a glob with no `/` matches at any depth, and a folder covers its files. One
/// that is a full path counts as that too.
fn compile(config: &Config, root: &Path) -> Result<GlobSet> {
    static WINDOWS_SEPARATOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\([\w.])").expect("the pattern is valid"));
    let mut globs = Vec::new();
    for glob in &config.secrets {
        globs.push(WINDOWS_SEPARATOR.replace_all(glob, "/$1").into_owned());
        let full = config.dirs.expand(glob);
        if full.is_absolute() {
            let full = real_path(&full);
            if root.starts_with(&full) && root != real_path(&config.root) {
                globs.push("*".into());
            } else if let Some(path) = RelPath::within(root, &full).filter(|path| !path.is_root()) {
                globs.push(format!("./{path}"));
            }
        }
    }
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
