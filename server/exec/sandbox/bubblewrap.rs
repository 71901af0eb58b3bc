//! A policy as arguments for `bwrap`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::policy::{Access, Network, Policy, TMP};

pub fn arguments(policy: &Policy) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut add = |words: &str, paths: &[&Path]| {
        let words = words.split(' ').map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str()));
        arguments.extend(words.map(OsStr::to_owned));
    };
    add("--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc", &[]);
    if policy.network == Network::Own {
        add("--unshare-net", &[]);
    }
    // Root could undo the mounts, but in a container it often works on another user's files.
    #[cfg(unix)]
    if rustix::process::getuid().is_root() {
        add("--cap-drop ALL --cap-add CAP_DAC_OVERRIDE --cap-add CAP_FOWNER --cap-add CAP_CHOWN", &[]);
    }
    if let Some(tmp) = &policy.tmp {
        add("--bind", &[tmp, Path::new(TMP)]);
    }
    for (path, access) in &policy.paths {
        match access {
            Access::Write => add("--bind", &[path, path]),
            Access::Read => add("--ro-bind", &[path, path]),
            Access::None if path.is_dir() => {
                add("--tmpfs", &[path]);
                add("--remount-ro", &[path]);
            }
            Access::None => add("--ro-bind /dev/null", &[path]),
        }
    }
    arguments
}
