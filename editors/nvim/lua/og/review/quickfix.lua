--- The pending hunks as a quickfix list that stays up to date.
local checks = require("og.checks")
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local projects = require("og.projects")
local text = require("og.text")

local M = {}

local TITLE = "og: proposed changes"

local list_id = -1

---@param placed og.Placed
---@param owner string
---@return vim.quickfix.entry
local function entry(placed, owner)
  local mark = hunks.mark(placed.hunk):gsub(".+", "(%0)")
  if hunks.is_described(placed.hunk) then
    -- With no buffer, Enter opens nothing.
    local description = text.join({ owner, mark, hunks.remark(placed.hunk) }, " ")
    return { module = text.one_line(placed.path), text = description, user_data = placed.key }
  end
  local added = placed.hunk.newText:match("%S[^\n]*") or ""
  local change = placed.hunk.newText == "" and "- " .. text.count(placed.hunk.lineCount, "line")
    or "+ " .. text.one_line(added)
  local summary = hunks.remark(placed.hunk) or change
  if placed.is_generated then
    summary = text.join({ hunks.remark(placed.hunk) or "", "generated: Enter shows it" }, ", ")
  end
  return {
    bufnr = placed.buffer or vim.uri_to_bufnr(placed.uri),
    lnum = placed.first,
    text = text.join({ owner, mark, summary }, " "),
    user_data = placed.key,
  }
end

---@return vim.quickfix.entry[]
local function entries()
  local all = hunks.all()
  local name_owner = hunks.owner_namer(all)
  local items = vim.tbl_map(function(placed)
    return entry(placed, name_owner(placed))
  end, hunks.listed(all))
  if #items < #all then
    table.insert(
      items,
      { text = ("and %s. :Og diff shows all"):format(text.count(#all - #items, "more hunk")) }
    )
  end
  return items
end

--- As rows, the checks would move the hunks under the cursor whenever one of them ends.
---@return string
local function title()
  return text.join({ TITLE, checks.marked(projects.shown())[1] }, "  ")
end

local function create()
  local newest = vim.fn.getqflist({ nr = "$" }).nr
  vim.fn.setqflist({}, " ", { title = title(), nr = newest, items = entries() })
  list_id = vim.fn.getqflist({ id = 0 }).id
end

local function update()
  local ours = vim.fn.getqflist({ id = list_id, idx = 0 })
  if ours.id == list_id then
    local items = entries()
    local index = math.max(1, math.min(ours.idx, #items))
    vim.fn.setqflist({}, "r", { id = list_id, title = title(), items = items, idx = index })
  elseif vim.fn.getqflist({ size = 0 }).size == 0 and #hunks.all() > 0 then
    -- A list that the user is working through stays the current one.
    create()
  end
end

function M.open()
  if #hunks.all() == 0 then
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
---@param key string
function M.go_to(key)
  M.open()
  for row, item in ipairs(vim.fn.getqflist()) do
    if item.user_data == key then
      vim.fn.cursor(row, 1)
    end
  end
end

--- The keys of the hunks on these rows, if the cursor is in the proposal's list.
---@param first integer
---@param last integer
---@return table<string, true?>?
function M.keys_on(first, last)
  if vim.fn.win_gettype() ~= "quickfix" or vim.fn.getqflist({ id = 0 }).id ~= list_id then
    return nil
  end
  local keys = {}
  for _, item in ipairs(vim.list_slice(vim.fn.getqflist(), first, last)) do
    if item.user_data then
      keys[item.user_data] = true
    end
  end
  return keys
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgReviewChanged", callback = update })
end

return M
