//! Lifts a few types out of files that would bring most of og with them.

use std::path::Path;
use std::{env, fs};

const LIFTED: [(&str, &str, &[&str]); 3] = [
    ("config", "config/mod.rs", &["pub enum Effort", "impl Effort", "pub enum WireKind"]),
    (
        "provider",
        "provider/mod.rs",
        &["pub enum Delta", "pub type Show", "pub enum Stop", "pub struct Completion"],
    ),
    ("workspace", "workspace/editor.rs", &["pub struct Splice", "impl Splice"]),
];

fn main() {
    for (module, file, heads) in LIFTED {
        println!("cargo::rerun-if-changed=../server/{file}");
        let source = fs::read_to_string(format!("../server/{file}")).unwrap();
        let item = |head: &&str| {
            let at = source.find(head).unwrap_or_else(|| panic!("{file} has no `{head}`"));
            let close = if head.starts_with("pub type") { ";\n" } else { "\n}\n" };
            &source[source[..at].rfind("\n\n").unwrap()..at + source[at..].find(close).unwrap() + close.len()]
        };
        let out = Path::new(&env::var_os("OUT_DIR").unwrap()).join(module);
        fs::write(out, heads.iter().map(item).collect::<String>()).unwrap();
    }
}
