--- Moves from hunk to hunk, across files and around the ends.
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local window = require("og.chat.window")

local M = {}

---@param placed og.Placed
local function go_to(placed)
  vim.cmd("normal! m'")
  vim.bo[placed.buffer].buflisted = true
  vim.cmd.buffer({ count = placed.buffer, mods = { hide = true, silent = true } })
  vim.fn.cursor(placed.first, 1)
  vim.cmd("normal! ^zvzz")
end

---@param direction 1|-1
local function step(direction)
  local all = hunks.all()
  if #all == 0 then
    return notify.info("there is nothing to review")
  end
  if direction < 0 then
    all = vim.iter(all):rev():totable()
  end
  local source = window.source_window()
  local is_from_source = source == vim.api.nvim_get_current_win()
  if source then
    vim.api.nvim_set_current_win(source)
  else
    vim.cmd("topleft vnew")
  end
  local target = 1
  for index, placed in ipairs(is_from_source and all or {}) do
    if placed.buffer == vim.api.nvim_get_current_buf() then
      local is_ahead = (placed.first - vim.fn.line(".")) * direction > 0
      target = is_ahead and index or index % #all + 1
      if is_ahead then
        break
      end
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
