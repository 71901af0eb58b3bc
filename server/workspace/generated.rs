//! Tracked files that a program writes, and that nobody reviews line by line.

use super::RelPath;

const NAMES: [&str; 5] =
    ["npm-shrinkwrap.json", "go.sum", "go.work.sum", "gradle.lockfile", "Package.resolved"];
const ENDINGS: [&str; 12] = [
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".lock.json",
    ".lock.hcl",
    ".min.js",
    ".min.css",
    ".js.map",
    ".pb.go",
    "_pb2.py",
    ".generated.ts",
    ".g.dart",
];

pub fn is_generated(path: &RelPath) -> bool {
    NAMES.contains(&path.name()) || ENDINGS.iter().any(|ending| path.name().ends_with(ending))
}
