--- Completes `@path` in the prompt as it is typed.
local client = require("og.client")

local M = {}

--- What follows the `@` of the word before the cursor.
---@return string?
local function query_at_cursor()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
  return (" " .. before):match("%s@(%S*)$")
end

---@return boolean
function M.is_choosing()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected ~= -1
end

---@param buffer integer
function M.prepare(buffer)
  local asked ---@type string?

  local function offer(query, paths)
    local is_typing_here = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
    if is_typing_here and query_at_cursor() == query then
      local items = vim.tbl_map(function(path)
        -- The server has matched them already, and more loosely than Neovim would.
        return { word = path, equal = 1 }
      end, paths)
      vim.fn.complete(vim.fn.col(".") - #query, items)
    end
  end

  local function on_change()
    local query, previous = query_at_cursor(), asked
    asked = query
    if query and query ~= previous and not M.is_choosing() and client.get() then
      ---@param result og.FilesResult
      client.request("og/files", { query = query }, function(result)
        offer(query, result.paths)
      end)
    end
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
