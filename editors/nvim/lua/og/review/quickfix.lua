--- The proposal as a quickfix list that stays up to date.
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local session = require("og.session")
local text = require("og.text")

local M = {}

local TITLE = "og: proposed changes"

local list_id = -1

---@param placed og.Placed
---@return vim.quickfix.entry
local function entry(placed)
  local added = placed.hunk.newText:match("%S[^\n]*") or ""
  local change = placed.hunk.newText == "" and "- " .. text.count(placed.hunk.lineCount, "line")
    or "+ " .. text.one_line(added)
  return { bufnr = placed.buffer, lnum = placed.first, text = hunks.remark(placed.hunk) or change }
end

local function create()
  local newest = vim.fn.getqflist({ nr = "$" }).nr
  vim.fn.setqflist({}, " ", { title = TITLE, nr = newest, items = vim.tbl_map(entry, hunks.all()) })
  list_id = vim.fn.getqflist({ id = 0 }).id
end

local function update()
  local ours = vim.fn.getqflist({ id = list_id, idx = 0 })
  if ours.id == list_id then
    local items = vim.tbl_map(entry, hunks.all())
    vim.fn.setqflist({}, "r", { id = list_id, items = items, idx = math.max(1, math.min(ours.idx, #items)) })
  elseif session.state.edits and vim.fn.getqflist({ size = 0 }).size == 0 then
    -- A list that the user is working through stays the current one.
    create()
  end
end

function M.open()
  if not session.state.edits then
    return notify.info("there is nothing to review")
  end
  local ours = vim.fn.getqflist({ id = list_id, nr = 0 })
  if ours.id == list_id then
    vim.cmd.chistory({ count = ours.nr, mods = { silent = true } })
  else
    create()
  end
  vim.cmd("botright copen " .. math.min(#hunks.all() + 1, 10))
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgReviewChanged", callback = update })
end

return M
