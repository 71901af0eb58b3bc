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
  local id = placed.hunk.id
  if hunks.is_described(placed.hunk) then
    -- With no buffer, Enter opens nothing.
    return { module = text.one_line(placed.path), text = hunks.remark(placed.hunk), user_data = id }
  end
  local added = placed.hunk.newText:match("%S[^\n]*") or ""
  local change = placed.hunk.newText == "" and "- " .. text.count(placed.hunk.lineCount, "line")
    or "+ " .. text.one_line(added)
  return {
    bufnr = placed.buffer or vim.uri_to_bufnr(placed.uri),
    lnum = placed.first,
    text = hunks.remark(placed.hunk) or change,
    user_data = id,
  }
end

---@return vim.quickfix.entry[]
local function entries()
  local all = hunks.all()
  local items = vim.tbl_map(entry, hunks.listed(all))
  if #items < #all then
    table.insert(
      items,
      { text = ("and %s. :Og diff shows all"):format(text.count(#all - #items, "more hunk")) }
    )
  end
  return items
end

local function create()
  local newest = vim.fn.getqflist({ nr = "$" }).nr
  vim.fn.setqflist({}, " ", { title = TITLE, nr = newest, items = entries() })
  list_id = vim.fn.getqflist({ id = 0 }).id
end

local function update()
  local ours = vim.fn.getqflist({ id = list_id, idx = 0 })
  if ours.id == list_id then
    local items = entries()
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
  vim.cmd("botright copen " .. math.min(vim.fn.getqflist({ size = 0 }).size + 1, 10))
end

--- Opens the list with the cursor on a hunk.
---@param id og.HunkId
function M.go_to(id)
  M.open()
  for row, item in ipairs(vim.fn.getqflist()) do
    if item.user_data == id then
      vim.fn.cursor(row, 1)
    end
  end
end

--- The hunks on these rows, if the cursor is in the proposal's list.
---@param first integer
---@param last integer
---@return table<og.HunkId, true?>?
function M.ids_on(first, last)
  if vim.fn.win_gettype() ~= "quickfix" or vim.fn.getqflist({ id = 0 }).id ~= list_id then
    return nil
  end
  local ids = {}
  for _, item in ipairs(vim.list_slice(vim.fn.getqflist(), first, last)) do
    if item.user_data then
      ids[item.user_data] = true
    end
  end
  return ids
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgReviewChanged", callback = update })
end

return M
