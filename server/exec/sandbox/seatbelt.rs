//! Profiles for macOS's `sandbox-exec`. All is denied but what they list, and the last rule that matches counts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::policy::{Access, Network, Policy};
use crate::exec::guard::GuardTerms;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Java's usual sockets are for both IPv4 and IPv6, and no rule for localhost matches those.
pub const JAVA_OPTION: &str = "-Djava.net.preferIPv4Stack=true";

/// `mktemp` and Clang's module cache use these, whatever TMPDIR says.
pub static USER_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let folder = |name| {
        let output = Command::new("/usr/bin/getconf").arg(name).output().ok()?;
        Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|path| path.is_absolute())
    };
    ["DARWIN_USER_TEMP_DIR", "DARWIN_USER_CACHE_DIR"].into_iter().filter_map(folder).collect()
});

const BASE: &str = include_str!("seatbelt.sb");
const NETWORK: &str = include_str!("seatbelt-network.sb");
const LOOPBACK: &str = r#"(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// Paths go in as parameters, so that none can be read as a rule.
struct Profile {
    text: String,
    parameters: Vec<OsString>,
}

impl Profile {
    fn new(has_network: bool) -> Self {
        Self {
            text: [BASE, LOOPBACK, if has_network { NETWORK } else { "" }].concat(),
            parameters: Vec::new(),
        }
    }

    /// `PATH` in the rule stands for the path.
    fn add(&mut self, rule: &str, path: &Path) {
        let name = format!("P{}", self.parameters.len());
        self.text += &rule.replace("PATH", &format!("(param \"{name}\")"));
        self.text.push('\n');
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        self.parameters.push(parameter);
    }

    fn allow_writes(&mut self, path: &Path) {
        self.add("(allow file-read* file-write* (subpath PATH))", path);
        self.keep_name(path);
    }

    /// The rules follow the path, so a folder must keep its name.
    fn keep_name(&mut self, path: &Path) {
        if path.is_dir() {
            self.add("(deny file-write-unlink (literal PATH))", path);
        }
    }

    fn allow_sockets(&mut self, folder: &Path) {
        let rules = "(allow network-bind network-inbound (local unix-socket (subpath PATH)))\n\
            (allow network-outbound (remote unix-socket (subpath PATH)))";
        self.add(rules, folder);
    }

    fn into_arguments(mut self) -> Vec<OsString> {
        self.parameters.extend(["-p".into(), self.text.into()]);
        self.parameters
    }
}

/// For a command on the real files, which may read all that is not hidden.
pub fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut profile = Profile::new(policy.network == Network::Host);
    profile.text += "(allow file-read* (require-not (regex #\"^/dev/ttys\")))\n";
    for folder in &policy.sockets {
        profile.allow_sockets(folder);
    }
    for (path, access) in &policy.paths {
        match access {
            Access::Write => profile.allow_writes(path),
            Access::Read => profile.add("(deny file-write* (subpath PATH))", path),
            Access::None => {
                profile.add("(deny file-read* file-write* network-outbound (subpath PATH))", path)
            }
        }
        if *access != Access::Write {
            profile.keep_name(path);
        }
    }
    profile.into_arguments()
}

/// For a command in a copied draft. The user's servers listen on `closed_ports`.
#[cfg_attr(
    not(any(target_os = "macos", test)),
    expect(dead_code, reason = "it is built everywhere, to be tested")
)]
pub fn draft_arguments(terms: &GuardTerms, closed_ports: &[u16]) -> Vec<OsString> {
    let mut profile = Profile::new(terms.has_network);
    for path in &terms.readable {
        profile.add("(allow file-read* (subpath PATH))", path);
    }
    for folder in &terms.writable {
        // `getcwd` reads each folder above the working one.
        for above in folder.ancestors().skip(1) {
            profile.add("(allow file-read-data (literal PATH))", above);
        }
        profile.allow_sockets(folder);
    }
    for folder in terms.writable.iter().chain(&terms.downloads) {
        profile.allow_writes(folder);
    }
    for port in closed_ports.iter().filter(|_| !terms.has_network) {
        profile.text += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    profile.into_arguments()
}

#[test]
fn a_drafts_profile_denies_by_default_and_holds_no_path() {
    use crate::exec::guard::GuardNotes;
    let terms = GuardTerms {
        readable: vec!["/a\") (allow default".into()],
        writable: vec!["/own".into()],
        downloads: Vec::new(),
        has_network: false,
        limits: crate::exec::limits::Limits::of(&crate::config::Config::default()),
        notes: GuardNotes { own: PathBuf::new(), shared: PathBuf::new() },
    };
    let arguments = draft_arguments(&terms, &[5432]);
    let profile = arguments.last().unwrap().to_str().unwrap();
    assert_eq!(arguments[0], "-DP0=/a\") (allow default");
    assert!(profile.contains("(deny default") && !profile.contains("allow default"));
    assert!(profile.ends_with("(deny network-outbound (remote ip \"localhost:5432\"))\n"));
    assert_eq!(profile.matches('(').count(), profile.matches(')').count());
}
