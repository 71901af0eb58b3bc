//! Extended attributes: tags, access lists and the like, which belong to a file and not to its name.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

#[cfg(unix)]
use xattr::FileExt;

pub type Xattrs = BTreeMap<String, Vec<u8>>;

/// The system gives these to every new file, so they are nothing to keep a record of.
pub fn is_automatic(name: &str) -> bool {
    name.starts_with("security.") || name == "com.apple.provenance"
}

#[cfg(unix)]
pub fn read(file: &File) -> Xattrs {
    let value_of = |name: std::ffi::OsString| Some((name.to_str()?.to_owned(), file.get_xattr(&name).ok()??));
    file.list_xattr().into_iter().flatten().filter_map(value_of).collect()
}

#[cfg(unix)]
pub fn set(file: &File, name: &str, value: Option<&[u8]>) -> io::Result<()> {
    match value {
        Some(value) => file.set_xattr(name, value),
        None => file.remove_xattr(name),
    }
}

#[cfg(not(unix))]
pub fn read(_: &File) -> Xattrs {
    Xattrs::new()
}

#[cfg(not(unix))]
pub fn set(_: &File, _: &str, _: Option<&[u8]>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
