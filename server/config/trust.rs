//! Whether the user has agreed to a project's own settings, exactly as they are now.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Dirs, Setting, dirs, mcp_json};
use crate::text;

/// What a project may set untrusted, since it cannot hurt.
const HARMLESS: [&str; 7] = [
    "permissions.ask",
    "max_steps",
    "evidence_timeout",
    "review",
    "permissions.deny",
    "permissions.secrets",
    "secrets",
];

pub struct ProjectSettings {
    pub harmless: Vec<Setting>,
    pub dangerous: Vec<Setting>,
    pub warnings: Vec<String>,
    record: PathBuf,
}

impl ProjectSettings {
    pub fn load(root: &Path, dirs: &Dirs) -> Result<Self> {
        let (settings, mut warnings) = (Setting::from_file(&root.join(super::PROJECT_FILE))?, Vec::new());
        // That file is not og's alone, so a fault in it must not stop og.
        let servers = mcp_json::settings(&root.join(".mcp.json"), &mut warnings)
            .inspect_err(|why| warnings.push(format!("{why:#}")));
        let is_harmless = |setting: &Setting| HARMLESS.contains(&setting.name().to_lowercase().as_str());
        let (harmless, dangerous) =
            servers.unwrap_or_default().into_iter().chain(settings).partition(is_harmless);
        Ok(Self { harmless, dangerous, warnings, record: dirs.project_state(root).join("trusted.json") })
    }

    /// Each dangerous setting as `key = value`, in order.
    pub fn describe(&self) -> Vec<String> {
        // Turning a server off and on again changes nothing that the user has agreed to.
        let is_switch =
            |setting: &Setting| setting.is_shared && setting.key.len() == 3 && setting.key[2] == "enabled";
        let mut lines: Vec<_> =
            self.dangerous.iter().filter(|setting| !is_switch(setting)).map(Setting::to_string).collect();
        lines.sort();
        lines
    }

    pub fn is_trusted(&self) -> bool {
        let saved =
            std::fs::read(&self.record).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        saved == Some(self.agreement())
    }

    pub fn trust(&self) -> Result<()> {
        dirs::write_private(&self.record, self.agreement().to_string().as_bytes())
            .with_context(|| format!("cannot write {}", self.record.display()))
    }

    fn agreement(&self) -> Value {
        json!({"version": 1, "sha256": text::sha256_hex(json!(self.describe()).to_string().as_bytes())})
    }
}
