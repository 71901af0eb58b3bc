//! Extended attributes: tags, access lists and the like, which belong to a file and not to its name.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

pub type Xattrs = BTreeMap<String, Vec<u8>>;

/// The system gives these to every new file, so they are nothing to keep a record of.
pub fn is_automatic(name: &str) -> bool {
    name.starts_with("security.") || name == "com.apple.provenance"
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod platform {
    use super::*;

    /// The most that Linux allows for the names, and for one value.
    const MAX_BYTES: usize = 64 << 10;

    pub fn read(file: &File) -> Xattrs {
        let mut xattrs = Xattrs::new();
        if !matches!(rustix::fs::flistxattr_query(file), Ok(1..)) {
            return xattrs;
        }
        let mut buffer = vec![0u8; MAX_BYTES];
        let length = rustix::fs::flistxattr(file, &mut buffer[..]).unwrap_or(0);
        let names = String::from_utf8_lossy(&buffer[..length]).into_owned();
        for name in names.split_terminator('\0') {
            if let Ok(length) = rustix::fs::fgetxattr(file, name, &mut buffer[..]) {
                xattrs.insert(name.to_owned(), buffer[..length].to_vec());
            }
        }
        xattrs
    }

    pub fn set(file: &File, name: &str, value: Option<&[u8]>) -> io::Result<()> {
        Ok(match value {
            Some(value) => rustix::fs::fsetxattr(file, name, value, rustix::fs::XattrFlags::empty()),
            None => rustix::fs::fremovexattr(file, name),
        }?)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod platform {
    use super::*;

    pub fn read(_: &File) -> Xattrs {
        Xattrs::new()
    }

    pub fn set(_: &File, _: &str, _: Option<&[u8]>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub use platform::{read, set};
