//! Neovim with no plugin. og gets a file of its own, so `init.lua` is never touched.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Plan, og_command, read_if_present};
use crate::config::Dirs;

const MARK: &str = "-- Written by `og setup nvim`.";
const ADVICE: &str =
    "Restart Neovim (0.11 or later). :OgChat opens the conversation, and gra gives og's actions.
The plugin, with inline hunks and a chat split, is described in docs/editors.md.";

pub fn path(dirs: &Dirs) -> PathBuf {
    // On Windows, Neovim's config is in the local folder, and not in the one that roams.
    let named = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|_| cfg!(windows));
    let config_home = named("XDG_CONFIG_HOME").or_else(|| named("LOCALAPPDATA"));
    config_home.unwrap_or_else(|| dirs.config_home.clone()).join("nvim/plugin/og-lsp.lua")
}

pub fn plan(dirs: &Dirs) -> Result<Plan> {
    let path = path(dirs);
    let old = read_if_present(&path)?;
    ensure!(
        old.is_empty() || old.contains(MARK),
        "{} was not written by og. Move it away, or use --print.",
        path.display()
    );
    let text = format!(
        r#"{MARK} Running that again replaces this file, and any change to it.
-- It stands aside for the og plugin.
if #vim.api.nvim_get_runtime_file('lua/og/init.lua', false) > 0 then
  return
end

-- One root for all buffers, so that one server has both the code and the conversation.
local cwd = vim.fn.getcwd()
vim.lsp.config('og', {{ cmd = {{ [==[{}]==], 'lsp' }}, root_dir = vim.fs.root(cwd, '.git') or cwd }})
vim.lsp.enable('og')

vim.api.nvim_create_user_command('OgChat', function()
  local client = vim.lsp.get_clients({{ name = 'og' }})[1]
  if client then
    client:exec_cmd({{ title = 'og', command = 'og.chat' }})
  else
    vim.notify('og: open a file that has a filetype first')
  end
end, {{}})
"#,
        og_command()
    );
    Ok(Plan { path, text, advice: ADVICE })
}
