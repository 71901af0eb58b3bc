//! The rules of `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only from the rows above its own.
const LAYERS: [&[&str]; 19] = [
    &["sync", "text", "child", "parallel", "picture"],
    &["config"],
    &["blobs", "workspace", "net"],
    &["message"],
    &["protocol"],
    &["plugin", "mcp", "web"],
    &["provider", "shell"],
    &["review", "map", "prompts"],
    &["conversation", "policy"],
    &["services"],
    &["executor"],
    &["tools"],
    &["agent"],
    &["project"],
    &["setup"],
    &["cli"],
    &["lsp", "term", "acp"],
    &["lib"],
    &["main"],
];

const FRONT_END_MAY_USE: [&str; 8] =
    ["project", "protocol", "config", "message", "workspace", "text", "sync", "cli"];

/// `og doctor` and `og setup` look at more than a project, and diffs take their colours from the map's grammars.
const TERMINAL_MAY_USE: [&str; 2] = ["setup", "map"];

/// Modules, and what each must not import though it lies below.
const BARRED: [(&str, &[&str]); 4] = [
    ("agent", &["conversation"]),
    ("tools", &["conversation"]),
    ("conversation", &["provider", "shell", "plugin", "mcp", "map"]),
    ("review", &["provider", "shell", "plugin", "mcp"]),
];

/// Words, and the only modules that may use them.
const OWNERS: [(&str, &[&str]); 11] = [
    ("tower_lsp", &["lsp"]),
    ("reqwest", &["net", "provider", "web", "mcp"]),
    ("cap_std", &["workspace"]),
    (r"println!|print!|dbg!|io::stderr\(", &["term"]),
    // In `shell`, a helper process answers og that way.
    (r"io::stdout\(", &["term", "lsp", "acp", "shell"]),
    ("rmcp", &["mcp"]),
    // Some key of each wire's JSON.
    (r#""(tool_calls|tool_use|function_call_output|functionCall|toolUse)""#, &["provider"]),
    // The project's files are written in one place, and by way of one queue.
    (r"disk\.(write|restore|rename|delete)\(", &["project"]),
    (r"Lock<Project|Mutex<Project|Lock<Conversation>|static RUNNING", &[]),
    (
        r"\btokio",
        &[
            "child", "net", "plugin", "mcp", "web", "provider", "shell", "services", "executor", "tools",
            "agent", "project", "lsp", "term", "acp", "lib",
        ],
    ),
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
                let is_front_end = ["lsp", "term", "acp"].contains(&module);
                let is_barred = BARRED.iter().any(|(name, barred)| *name == module && barred.contains(&used))
                    || (is_front_end
                        && !FRONT_END_MAY_USE.contains(&used)
                        && !(module == "term" && TERMINAL_MAY_USE.contains(&used)));
                assert!(
                    used == module || (layer(used) < layer(module) && !is_barred),
                    "{} imports {used}",
                    path.display()
                );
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
