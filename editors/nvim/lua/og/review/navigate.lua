--- Moves from hunk to hunk, across files and around the ends.
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local projects = require("og.projects")
local quickfix = require("og.review.quickfix")
local window = require("og.chat.window")

local M = {}

---@param placed og.Placed
local function go_to(placed)
  if hunks.is_folded(placed) then
    return quickfix.go_to(placed.key)
  end
  local source = window.source_window()
  if source then
    vim.api.nvim_set_current_win(source)
  else
    vim.cmd("topleft vnew")
  end
  local buffer = placed.buffer or vim.uri_to_bufnr(placed.uri)
  vim.cmd("normal! m'")
  vim.bo[buffer].buflisted = true
  vim.cmd.buffer({ count = buffer, mods = { hide = true, silent = true } })
  vim.fn.cursor(placed.first, 1)
  vim.cmd("normal! ^zvzz")
end

--- The hunks of text, then the folded ones that the quickfix list has room for.
---@return og.Placed[]
local function stops()
  local all, found = hunks.all(), {}
  for _, placed in ipairs(all) do
    if not hunks.is_folded(placed) then
      table.insert(found, placed)
    end
  end
  for _, placed in ipairs(hunks.listed(all)) do
    if hunks.is_folded(placed) then
      table.insert(found, placed)
    end
  end
  return found
end

---@param direction 1|-1
local function step(direction)
  local all = stops()
  if #all == 0 then
    local applied = projects.shown().last_applied and ". :Og changes shows what was applied" or ""
    return notify.info("there is nothing to review" .. applied)
  end
  if direction < 0 then
    all = vim.iter(all):rev():totable()
  end
  -- From the chat, the way leads to the hunks of the conversation that it shows.
  local own = vim.startswith(vim.bo.filetype, "og-")
    and vim.iter(all):find(function(placed)
      return placed.owner == projects.shown()
    end)
  if own then
    return go_to(own)
  end
  local line = vim.fn.line(".")
  local listed, target = quickfix.keys_on(line, line) or {}, 1
  for index, placed in ipairs(all) do
    local is_in_buffer = placed.buffer == vim.api.nvim_get_current_buf() and not hunks.is_folded(placed)
    if is_in_buffer and (placed.first - line) * direction > 0 then
      return go_to(placed)
    elseif is_in_buffer or listed[placed.key] then
      target = index % #all + 1
    end
  end
  go_to(all[target])
end

function M.next()
  step(1)
end

function M.previous()
  step(-1)
end

return M
