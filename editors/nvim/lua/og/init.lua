--- og for Neovim. The server decides everything; these modules only present it.
local M = {}

---@class og.Options
---@field cmd? string[] Starts the server.
---@field root? fun(): string Gives the project folder.
---@field width? number The chat's share of the screen, or above 1 its columns.
---@field complete_while_typing? boolean Asks for a completion at each pause in typing.
---@field accept_key? string Accepts a completion, in Insert mode.

---@param options? og.Options
function M.setup(options)
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.notify("og: this Neovim is too old. Install 0.11 or later.", vim.log.levels.WARN)
  end
  require("og.config").set(options or {})
  local group = vim.api.nvim_create_augroup("og", {})
  require("og.highlights").setup(group)
  require("og.files").setup(group)
  require("og.diagnostics").setup(group)
  require("og.chat").setup(group)
  require("og.review.applied").setup(group)
  require("og.review.inline").setup(group)
  require("og.review.quickfix").setup(group)
  require("og.completion").setup(group)
  require("og.status").setup(group)
  require("og.context").setup(group)
  require("og.command").setup()
  require("og.server").setup(group)
end

--- The mode, what og is doing, and its tokens and cost. It is empty before the first prompt.
---@return string
function M.statusline()
  local summary = require("og.status").summary()
  return summary ~= "" and "og: " .. summary or ""
end

--- The shown conversation as data, for a status line of your own.
---@return og.Summary
function M.status()
  return require("og.status").fields()
end

return M
