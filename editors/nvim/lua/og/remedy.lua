--- The steps that mend an error: signing in, the settings, another model, or going on.
local config = require("og.config")
local conversation = require("og.conversation")
local notify = require("og.notify")
local pickers = require("og.pickers")
local projects = require("og.projects")
local session = require("og.session")

local M = {}

--- Runs `og login` in a terminal, so that the key never passes through the plugin.
---@param name string A provider or an MCP server. Empty to be asked.
function M.login(name)
  local command = vim.list_extend({ config.options.cmd[1], "login" }, { name ~= "" and name or nil })
  local state = projects.shown()
  vim.cmd.tabnew()
  vim.fn.jobstart(command, {
    term = true,
    cwd = state.project.root,
    on_exit = function(_, code)
      if code == 0 then
        session.mended(state, "login")
      end
    end,
  })
  vim.cmd.startinsert()
end

---@return string
local function config_folder()
  local home = vim.env.XDG_CONFIG_HOME or vim.fs.normalize("~/.config")
  local usual, older = vim.fs.joinpath(home, "og"), vim.fs.normalize("~/Library/Application Support/og")
  local has_only_older = vim.fn.has("mac") == 1 and vim.uv.fs_stat(older) and not vim.uv.fs_stat(usual)
  return has_only_older and older or usual
end

function M.settings()
  local state, folder = projects.shown(), config_folder()
  vim.fn.mkdir(folder, "p")
  vim.cmd.tabedit(vim.fn.fnameescape(vim.fs.joinpath(folder, "config.toml")))
  vim.api.nvim_create_autocmd("BufWritePost", {
    buffer = 0,
    once = true,
    callback = function()
      session.mended(state, "settings")
    end,
  })
end

--- Takes the step that the server named when the last turn ended.
function M.mend()
  local remedy = projects.shown().remedy
  if remedy == "login" then
    M.login("")
  elseif remedy == "settings" then
    M.settings()
  elseif remedy == "pickModel" then
    pickers.model("")
  elseif remedy == "continue" then
    conversation.ask({ text = "continue" })
  else
    notify.info("there is no error to mend")
  end
end

return M
