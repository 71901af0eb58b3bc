//! What models that were trained on other agents call og's tools and their arguments.

use serde_json::{Value, json};

/// Each of og's names, and the others for it as [`fold`] spells them.
const TOOLS: [(&str, &[&str]); 9] = [
    ("read", &["readfile", "view", "viewimage", "ls", "listdir", "listdirectory"]),
    ("glob", &["findfiles", "filesearch"]),
    ("grep", &["grepsearch", "searchfilecontent", "searchfiles"]),
    ("edit", &["editfile", "strreplace", "replace"]),
    ("write", &["writefile", "createfile"]),
    ("bash", &["shell", "shellcommand", "execcommand", "runshellcommand", "runcommand"]),
    ("fetch", &["webfetch"]),
    ("task", &["agent"]),
    ("plan", &["updateplan", "todowrite", "writetodos"]),
];

/// Where two tools take one name, the first entry that a tool has counts.
const ARGUMENTS: [(&str, &[&str]); 21] = [
    ("agent", &["subagenttype", "agenttype"]),
    ("workdir", &["cwd", "dir", "directory", "dirpath", "workingdirectory", "workingdir"]),
    (
        "path",
        &[
            "filepath",
            "file",
            "filename",
            "absolutepath",
            "targetfile",
            "dir",
            "directory",
            "dirpath",
            "from",
            "source",
        ],
    ),
    ("to", &["destination", "dest", "newpath"]),
    ("oldText", &["oldstring", "oldstr"]),
    ("newText", &["newstring", "newstr"]),
    ("content", &["contents", "filetext", "text"]),
    ("offset", &["startline"]),
    ("limit", &["headlimit", "maxresults", "maxcount"]),
    ("pattern", &["query", "regex", "globpattern"]),
    ("glob", &["include", "includepattern", "filepattern"]),
    ("ignore_case", &["-i", "caseinsensitive"]),
    ("context", &["-a", "-b", "-c", "contextlines"]),
    ("literal", &["-f", "fixedstrings"]),
    ("files_only", &["-l", "fileswithmatches"]),
    ("command", &["cmd"]),
    ("background", &["runinbackground", "isbackground"]),
    ("timeout", &["timeoutseconds"]),
    ("id", &["jobid", "bashid", "shellid"]),
    ("input", &["patch", "patchtext"]),
    ("steps", &["plan", "todos"]),
];

/// They explain a call or shape its display, and change nothing that it does.
const REMARKS: [&str; 12] = [
    "description",
    "explanation",
    "justification",
    "instruction",
    "reason",
    "title",
    "summary",
    "subagenttype",
    "-n",
    "linenumbers",
    "maxoutputtokens",
    "yieldtimems",
];

/// Names match whatever their case and underscores.
pub fn fold(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

pub fn tool(name: &str) -> Option<&'static str> {
    let name = fold(name);
    TOOLS.iter().find(|(_, others)| others.contains(&name.as_str())).map(|(own, _)| *own)
}

pub fn is_remark(key: &str) -> bool {
    REMARKS.contains(&fold(key).as_str())
}

/// The arguments of og's that this one of `call` may stand for, each with its value.
pub fn readings(key: &str, value: &Value, call: &Value) -> Vec<(&'static str, Value)> {
    let key = fold(key);
    let number = value.as_u64();
    let converted = match key.as_str() {
        "timeoutms" => number.map(|milliseconds| ("timeout", json!(milliseconds.div_ceil(1000)))),
        "outputmode" => Some(("files_only", json!(value != "content"))),
        "casesensitive" => value.as_bool().map(|is_sensitive| ("ignore_case", json!(!is_sensitive))),
        "endline" => {
            let first = ["offset", "start_line", "startLine"].iter().find_map(|key| call[key].as_u64());
            number.map(|last| ("limit", json!(last.saturating_sub(first.unwrap_or(1)).saturating_add(1))))
        }
        _ => None,
    };
    let renamed = ARGUMENTS.iter().filter(|(_, others)| others.contains(&key.as_str()));
    converted.into_iter().chain(renamed.map(|(own, _)| (*own, value.clone()))).collect()
}

/// A command that is given as a list of words, as in `["bash", "-lc", SCRIPT]`.
pub fn script_of(words: &[Value]) -> Option<String> {
    let words: Vec<_> = words.iter().map(Value::as_str).collect::<Option<_>>()?;
    if let ["bash" | "sh" | "zsh", "-c" | "-lc", script] = words[..] {
        return Some(script.to_owned());
    }
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let quote = |word: &str| {
        if is_plain(word) { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    Some(words.into_iter().map(quote).collect::<Vec<_>>().join(" "))
}
