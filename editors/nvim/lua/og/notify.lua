--- Messages that never stop at "Press ENTER": one at a time, one line, and only in Normal mode.
local text = require("og.text")

local M = {}

local PAUSE_MS = 50

---@type { message: string, level: integer }?
local latest

local function show()
  if vim.api.nvim_get_mode().mode ~= "n" then
    vim.api.nvim_create_autocmd("ModeChanged", {
      once = true,
      callback = function()
        vim.defer_fn(show, PAUSE_MS)
      end,
    })
  elseif latest then
    local due = latest
    latest = nil
    vim.notify(text.one_line("og: " .. due.message, vim.v.echospace), due.level)
  end
end

---@param message string
---@param level integer
local function post(message, level)
  if not latest then
    vim.defer_fn(show, PAUSE_MS)
  end
  latest = { message = message, level = level }
end

---@param message string
function M.info(message)
  post(message, vim.log.levels.INFO)
end

--- Errors come here too, since Neovim drops typed-ahead keys when it shows a real one.
---@param message string
function M.warn(message)
  post(message, vim.log.levels.WARN)
end

return M
