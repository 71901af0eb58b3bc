//! The keys and tokens that `og login` has stored. The file is its owner's alone, and hidden from commands.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::{fmt, fs, io};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Dirs, dirs};

/// Version 2 added `host_id` and `chatgpt`.
const VERSION: u32 = 2;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Logins {
    version: u32,
    /// The provider that the user last signed in to. It serves the model unless the config names another.
    pub chosen: Option<String>,
    pub providers: BTreeMap<String, Login>,
    /// What ChatGPT knows this machine by. It outlasts a logout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chatgpt: Option<ChatGptAccount>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Login {
    /// A server of the user's own may need none.
    pub key: Option<String>,
    /// The only address that gets the key. A vendor's login has none, since og knows its address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ChatGptAccount {
    /// The id that OpenAI gave og for this user.
    pub client_id: String,
    pub subject: String,
    /// The server that stood in for OpenAI, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// There are none once OpenAI has ended the sign-in.
    pub tokens: Option<Tokens>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    pub refresh: String,
    /// Of `access`, in seconds since 1970.
    pub expires_at: i64,
}

/// The logins, while no other og can change them. Only these can be saved, so that no process writes
/// back a refresh token that another has spent.
pub struct LockedLogins {
    logins: Logins,
    path: PathBuf,
    _lock: fs::File,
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

    /// Blocks while another og holds the lock.
    pub fn lock(dirs: &Dirs) -> Result<LockedLogins> {
        let path = Self::path(dirs);
        let lock_path = path.with_extension("lock");
        let lock = dirs::private_file(&lock_path)
            .and_then(|mut options| options.write(true).open(&lock_path))
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot lock {}", lock_path.display()))?;
        Ok(LockedLogins { logins: Self::load(dirs)?, path, _lock: lock })
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let tokens = self.chatgpt.iter().flat_map(|account| &account.tokens);
        let keys = self.providers.values().flat_map(|login| &login.key);
        keys.chain(tokens.flat_map(|tokens| [&tokens.access, &tokens.refresh])).cloned()
    }

    /// The key for a provider, if it was stored for this address.
    pub fn key(&self, provider: &str, url: Option<&str>) -> Option<String> {
        let login = self.providers.get(provider)?;
        if login.url.as_deref() == url { login.key.clone() } else { None }
    }
}

impl LockedLogins {
    pub fn save(mut self) -> Result<()> {
        // An older og can go on reading a file that has nothing new in it.
        self.version = if self.host_id.is_some() || self.chatgpt.is_some() { VERSION } else { 1 };
        dirs::write_private(&self.path, &serde_json::to_vec_pretty(&self.logins)?)
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Deref for LockedLogins {
    type Target = Logins;

    fn deref(&self) -> &Logins {
        &self.logins
    }
}

impl DerefMut for LockedLogins {
    fn deref_mut(&mut self) -> &mut Logins {
        &mut self.logins
    }
}

impl fmt::Debug for Logins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.providers.keys()).finish()
    }
}
