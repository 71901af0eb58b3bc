//! A policy as a profile for macOS's `sandbox-exec`. The last rule that matches counts.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::policy::{Access, Network, Policy};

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

const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* network* appleevent-send lsopen job-creation signal)
(allow signal (target same-sandbox))
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (regex #"^/dev/(fd/|ttys)[0-9]+$"))
(allow network-bind (local ip "*:*"))
(allow network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const NETWORK: &str = r#"(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
"#;

/// Paths go in as parameters, so that none can be read as a rule.
pub fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut profile = [BASE, if policy.network == Network::Host { NETWORK } else { "" }].concat();
    let mut arguments = Vec::new();
    for (index, (path, access)) in policy.paths.iter().enumerate() {
        let rule = match access {
            Access::Write => "allow file-write* network-bind network-inbound network-outbound",
            Access::Read => "deny file-write*",
            Access::None => "deny file-read* file-write* network-outbound",
        };
        profile += &format!("({rule} (subpath (param \"P{index}\")))\n");
        // The rules follow the path, so the folder must keep its name.
        if path.is_dir() {
            profile += &format!("(deny file-write-unlink (literal (param \"P{index}\")))\n");
        }
        let mut parameter = OsString::from(format!("-DP{index}="));
        parameter.push(path);
        arguments.push(parameter);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[test]
fn a_path_never_enters_the_profile() {
    let paths = [("/a\") (allow default", Access::Write), ("/a\") (allow default/.git/config", Access::Read)];
    let arguments = arguments(&Policy {
        paths: paths.map(|(path, access)| (path.into(), access)).into(),
        ..Policy::default()
    });
    let profile = arguments[3].to_str().unwrap();
    assert_eq!(arguments[0], "-DP0=/a\") (allow default");
    assert!(profile.ends_with("(deny file-write* (subpath (param \"P1\")))\n") && !profile.contains("/a"));
}
