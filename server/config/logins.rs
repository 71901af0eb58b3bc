//! The keys that `og login` has stored. The file is its owner's alone, and hidden from commands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs, io};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Dirs, dirs};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Logins {
    version: u32,
    /// The provider that the user last signed in to. It serves the model unless the config names another.
    pub chosen: Option<String>,
    pub providers: BTreeMap<String, Login>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Login {
    /// A server of the user's own may need none.
    pub key: Option<String>,
    /// The only address that gets the key. A vendor's login has none, since og knows its address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

impl Logins {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.state.join("logins.json")
    }

    pub fn load(dirs: &Dirs) -> Result<Self> {
        let path = Self::path(dirs);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        // The parser's own message could quote a key.
        let logins: Self = serde_json::from_slice(&bytes).ok().with_context(|| {
            format!("{} is damaged. Delete it, and run `og login` again.", path.display())
        })?;
        ensure!(logins.version <= VERSION, "{} is from a newer og. Upgrade og to use it.", path.display());
        Ok(logins)
    }

    pub fn save(mut self, dirs: &Dirs) -> Result<()> {
        self.version = VERSION;
        let path = Self::path(dirs);
        dirs::write_private(&path, &serde_json::to_vec_pretty(&self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// The key for a provider, if it was stored for this address.
    pub fn key(&self, provider: &str, url: Option<&str>) -> Option<String> {
        let login = self.providers.get(provider)?;
        if login.url.as_deref() == url { login.key.clone() } else { None }
    }
}

impl fmt::Debug for Logins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.providers.keys()).finish()
    }
}
