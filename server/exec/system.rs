//! What a draft shows of the operating system, and what it never shows.

use std::path::PathBuf;

use super::credentials;
use crate::config::Config;
use crate::workspace::real_path;

/// The system's programs and settings. Nothing listens on a socket in these.
#[cfg(not(target_os = "macos"))]
pub const FOLDERS: [&str; 11] = [
    "/bin",
    "/etc",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/sbin",
    "/sys",
    "/usr",
];
#[cfg(target_os = "macos")]
pub const FOLDERS: [&str; 10] = [
    "/Applications",
    "/bin",
    "/Library",
    "/nix/store",
    "/private/etc",
    "/private/var/db",
    "/private/var/select",
    "/sbin",
    "/System/Library",
    "/usr",
];
#[cfg(not(target_os = "macos"))]
pub const EXTRAS: [&str; 5] = ["/opt", "/etc/resolv.conf", "/proc", "/run/current-system", "/var/lib/dpkg"];
/// All of `/System` would take in the user's files, which are at `/System/Volumes/Data` too.
#[cfg(target_os = "macos")]
pub const EXTRAS: [&str; 5] =
    ["/opt", "/System/Applications", "/System/Cryptexes", "/System/iOSSupport", "/System/Volumes/Preboot"];
/// Only root can read most of these in any case.
const SECRETS: [&str; 7] = [
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
    "/Library/Keychains",
];

/// The real paths that exist, and that no draft may read.
pub fn private_paths(config: &Config) -> Vec<PathBuf> {
    let mut private = credentials::private_paths(config);
    private.extend([&config.dirs.config, &config.dirs.state, &config.dirs.cache].map(PathBuf::clone));
    private.extend(SECRETS.map(PathBuf::from));
    private.iter().filter(|path| path.exists()).map(|path| real_path(path)).collect()
}

pub fn is_on_battery() -> bool {
    if cfg!(target_os = "macos") {
        let answer = std::process::Command::new("/usr/bin/pmset").args(["-g", "batt"]).output();
        return answer
            .is_ok_and(|answer| String::from_utf8_lossy(&answer.stdout).contains("'Battery Power'"));
    }
    // A mouse has a battery too, whose scope is its own device.
    std::fs::read_dir("/sys/class/power_supply").into_iter().flatten().flatten().any(|supply| {
        let says = |name, value| {
            std::fs::read_to_string(supply.path().join(name)).is_ok_and(|text| text.trim() == value)
        };
        says("status", "Discharging") && !says("scope", "Device")
    })
}
