//! The rules of `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only from the rows above its own.
const LAYERS: [&[&str]; 12] = [
    &["sync", "text", "child", "parallel"],
    &["message"],
    &["config", "event"],
    &["net"],
    &["plugin", "mcp", "web"],
    &["workspace", "provider", "shell"],
    &["review", "map", "prompts"],
    &["session", "tools"],
    &["agent", "setup"],
    &["cli"],
    &["lsp", "term", "acp"],
    &["lib", "main"],
];

/// Words, and the only modules that may use them.
const OWNERS: [(&str, &[&str]); 7] = [
    ("tower_lsp", &["lsp"]),
    ("reqwest", &["net", "provider", "web", "mcp"]),
    ("cap_std", &["workspace"]),
    (r"println!|print!|dbg!|io::stderr\(", &["term"]),
    (r"io::stdout\(", &["term", "lsp", "acp"]),
    ("rmcp", &["mcp"]),
    ("agent_client_protocol", &["acp"]),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let layer = |module: &str| {
        LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} has no layer"))
    };
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for path in
        sources(&root).iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
    {
        let module = path
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let source = fs::read_to_string(path).unwrap();
        for found in import.captures_iter(&source) {
            for used in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                assert!(used == module || layer(used) < layer(module), "{} imports {used}", path.display());
            }
        }
        for (word, owners) in OWNERS {
            assert!(
                owners.contains(&module) || !Regex::new(word).unwrap().is_match(&source),
                "{} uses {word}",
                path.display()
            );
        }
    }
}
