--- Completes `@path` and `/command` in the prompt as they are typed.
local client = require("og.client")
local projects = require("og.projects")
local text = require("og.text")

local M = {}

local DESCRIPTION_WIDTH = 50

--- The mention or the command before the cursor, with its `@` or `/`. A command starts the prompt.
---@return string?
local function word_at_cursor()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
  return (" " .. before):match("%s(@%S*)$") or vim.fn.line(".") == 1 and before:match("^/%S*$") or nil
end

---@param query string
---@param offer fun(items: table[])
local function find_paths(query, offer)
  ---@param result og.FilesResult
  client.request(projects.shown(), "og/files", { query = query }, function(result)
    offer(vim.tbl_map(function(path)
      -- The server has matched them already, and more loosely than Neovim would.
      return { word = path, equal = 1 }
    end, result.paths))
  end)
end

---@param query string
---@param offer fun(items: table[])
local function find_commands(query, offer)
  ---@param result og.CommandsResult
  client.request(projects.shown(), "og/commands", nil, function(result)
    local items = {}
    for _, command in ipairs(result.commands) do
      if vim.startswith(command.name, query) then
        table.insert(
          items,
          { word = command.name, menu = text.one_line(command.description, DESCRIPTION_WIDTH) }
        )
      end
    end
    offer(items)
  end)
end

---@return boolean
function M.is_choosing()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected ~= -1
end

---@param buffer integer
function M.prepare(buffer)
  local asked ---@type string?

  local function on_change()
    local word, previous = word_at_cursor(), asked
    asked = word
    if not word or word == previous or M.is_choosing() or not client.get(projects.shown().project) then
      return
    end
    local query, find = word:sub(2), vim.startswith(word, "@") and find_paths or find_commands
    find(query, function(items)
      local is_typing_here = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
      if is_typing_here and word_at_cursor() == word then
        vim.fn.complete(vim.fn.col(".") - #query, items)
      end
    end)
  end

  vim.bo[buffer].completeopt = "menuone,noselect"
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, { buffer = buffer, callback = on_change })
  for key, move in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    vim.keymap.set("i", key, function()
      return vim.fn.pumvisible() == 1 and move or key
    end, { buffer = buffer, expr = true })
  end
end

return M
