//! The rules of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module may import only from the rows above its own.
const LAYERS: [&[&str]; 20] = [
    &["sync", "text", "child", "parallel", "picture"],
    &["config"],
    &["blobs", "workspace", "net"],
    &["message"],
    &["protocol"],
    &["plugin", "mcp", "web"],
    &["provider", "shell"],
    &["review", "map", "prompts"],
    &["evidence"],
    &["conversation", "policy"],
    &["exec"],
    &["services"],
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
const BARRED: [(&str, &[&str]); 5] = [
    ("exec", &["conversation", "provider", "message"]),
    ("agent", &["conversation"]),
    ("tools", &["conversation"]),
    ("conversation", &["provider", "shell", "plugin", "mcp", "map"]),
    ("review", &["provider", "shell", "plugin", "mcp"]),
];

/// Words, and the only modules that may use them.
const OWNERS: [(&str, &[&str]); 11] = [
    ("tower_lsp", &["lsp"]),
    ("reqwest", &["net", "provider", "web", "mcp"]),
    ("cap_std", &["workspace", "exec"]),
    (r"println!|print!|dbg!|io::stderr\(", &["term"]),
    // In `exec`, a helper process answers og that way.
    (r"io::stdout\(", &["term", "lsp", "acp", "exec"]),
    ("rmcp", &["mcp"]),
    // Some key of each wire's JSON.
    (r#""(tool_calls|input_json_delta|function_call_output|functionCall|toolUse)""#, &["provider"]),
    // The project's files are written in one place, and by way of one queue.
    (r"disk\.(write|restore|rename|delete)\(", &["project"]),
    (r"Lock<Project|Mutex<Project|Lock<Conversation>|static RUNNING", &[]),
    (
        r"\btokio",
        &[
            "child", "net", "plugin", "mcp", "web", "provider", "exec", "services", "tools", "agent",
            "project", "lsp", "term", "acp", "lib",
        ],
    ),
    ("agent_client_protocol", &["acp"]),
];

/// Words that these folders must not use.
const FORBIDDEN: [(&str, &str); 4] = [
    ("shell", r"Command::new|process::"),
    ("policy", r"fs::|Command::new"),
    ("project/open", r"\bProject\b"),
    // The prompt describes the route, and nothing else in a turn knows where a command runs.
    ("agent/(calls|step|quick)", r"Place::|Confinement::|Backend"),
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

/// Each source file's path below `server`, and its text.
fn texts() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
    sources(&root).iter().map(|path| (name(path), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn each_part_keeps_to_its_job() {
    let texts = texts();
    for (folder, words) in FORBIDDEN {
        let (folder, words) = (Regex::new(&format!("^{folder}/")).unwrap(), Regex::new(words).unwrap());
        for (path, text) in texts.iter().filter(|(path, _)| folder.is_match(path)) {
            assert!(!words.is_match(text), "{path} uses {words}");
        }
    }
    let makers: Vec<_> =
        texts.iter().filter(|(_, text)| text.contains("Permit::new(")).map(|(path, _)| path).collect();
    assert_eq!(makers, ["agent/gate.rs"]);
}

#[test]
fn no_import_circle_is_in_project() {
    let import = Regex::new(r"(?:super|crate::project)::(\w+)").unwrap();
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, text) in texts() {
        let Some(path) = path.strip_prefix("project/") else { continue };
        let module = path.split(['/', '.']).next().unwrap();
        let used = import.captures_iter(&text).map(|found| found[1].to_owned());
        imports.entry(module.into()).or_default().extend(used.filter(|used| used != module));
    }
    assert!(imports["take_back"].contains("write"));
    while let Some(leaf) =
        imports.keys().find(|module| !imports[*module].iter().any(|used| imports.contains_key(used))).cloned()
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "{imports:#?}");
}
