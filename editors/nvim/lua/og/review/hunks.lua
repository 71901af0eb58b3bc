--- The pending hunks of every conversation, and where each is in its buffer at this moment.
local projects = require("og.projects")
local session = require("og.session")
local text = require("og.text")

local M = {}

--- The server's line numbers trail typing a little, so a mark tracks each hunk.
local anchors = vim.api.nvim_create_namespace("og.anchors")

--- The id of each hunk's mark, by the hunk's key. An undo puts marks back by id, so none is used twice.
---@type table<string, integer?>
local anchor_ids = {}
local last_anchor_id = 0

local MOST_LISTED = 500
--- These change a file as a whole, and it may not be text.
local DESCRIBED = { binary = true, mode = true, link = true }

---@class og.Placed
---@field hunk og.HunkView
---@field key string Tells it from the hunks of other conversations, whose ids may be the same.
---@field owner og.State
---@field approval og.EditsApproval
---@field number integer Its place among its conversation's hunks, from 1.
---@field path string
---@field uri string
---@field is_generated? boolean A program writes its file.
---@field buffer? integer Only if the file is loaded.
---@field first integer The lines that it is drawn on, from 1.
---@field last integer

---@param buffer? integer
---@param hunk og.HunkView
---@return integer first, integer last
local function lines_of(buffer, hunk)
  -- An insertion hangs below the line before it.
  local first = math.max(1, hunk.lineCount == 0 and hunk.line or hunk.line + 1)
  local last = math.max(first, hunk.line + hunk.lineCount)
  local limit = buffer and vim.api.nvim_buf_line_count(buffer) or last
  return math.min(first, limit), math.min(last, limit)
end

--- Making a buffer for each of thousands of proposed files would take Neovim many seconds.
---@return table<string, integer?>
local function loaded_buffers()
  local by_name = {}
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) then
      by_name[vim.api.nvim_buf_get_name(buffer)] = buffer
    end
  end
  return by_name
end

---@param owner og.State
---@param approval og.EditsApproval
---@param buffers table<string, integer?>
---@return og.Placed[]
local function place(owner, approval, buffers)
  local all = {}
  for _, file in ipairs(approval.files) do
    local buffer = buffers[vim.uri_to_fname(file.uri)]
    for _, hunk in ipairs(file.hunks) do
      local key = ("%s/%d"):format(owner.id, hunk.id)
      local first, last = lines_of(buffer, hunk)
      local id = anchor_ids[key]
      local anchor = buffer and id and vim.api.nvim_buf_get_extmark_by_id(buffer, anchors, id, {})[1]
      local shift = anchor and anchor + 1 - first or 0
      table.insert(all, {
        hunk = hunk,
        key = key,
        owner = owner,
        approval = approval,
        number = #all + 1,
        path = file.path,
        uri = file.uri,
        is_generated = file.generated,
        buffer = buffer,
        first = first + shift,
        last = last + shift,
      })
    end
  end
  return all
end

---@param a og.Placed
---@param b og.Placed
---@return boolean
local function comes_before(a, b)
  if a.uri ~= b.uri then
    return a.uri < b.uri
  elseif a.first ~= b.first then
    return a.first < b.first
  end
  return a.key < b.key
end

--- By file, then by line.
---@return og.Placed[]
function M.all()
  local all, buffers, proposals = {}, loaded_buffers(), 0
  for _, state in ipairs(projects.conversations()) do
    if state.edits then
      vim.list_extend(all, place(state, state.edits, buffers))
      proposals = proposals + 1
    end
  end
  -- The server has put each proposal in order.
  if proposals > 1 then
    table.sort(all, comes_before)
  end
  return all
end

--- At most `limit` items. If some are left out, deletions come first, since they cost most to overlook.
---@generic T
---@param items T[]
---@param limit integer
---@param is_deletion fun(item: T): boolean
---@return T[]
function M.capped(items, limit, is_deletion)
  if #items <= limit then
    return items
  end
  local deletions, others = {}, {}
  for _, item in ipairs(items) do
    table.insert(is_deletion(item) and deletions or others, item)
  end
  return vim.list_slice(vim.list_extend(deletions, others), 1, limit)
end

--- Those that the quickfix list has room for.
---@param all og.Placed[]
---@return og.Placed[]
function M.listed(all)
  return M.capped(all, MOST_LISTED, function(placed)
    return M.is_deletion(placed.hunk)
  end)
end

--- Whether a hunk has only a description to show, so that its file is not opened for it.
---@param hunk og.HunkView
---@return boolean
function M.is_described(hunk)
  return DESCRIBED[hunk.operation] == true
end

--- Whether a review stops at its row in the quickfix list, and not in its file.
---@param placed og.Placed
---@return boolean
function M.is_folded(placed)
  return placed.is_generated or M.is_described(placed.hunk)
end

--- The description of a binary file or a link that goes has no new side.
---@param hunk og.HunkView
---@return boolean
function M.is_deletion(hunk)
  return hunk.operation == "delete" or (M.is_described(hunk) and not ("\n" .. hunk.diff):find("\n+", 1, true))
end

---@param hunk og.HunkView
---@return boolean
function M.is_conflict(hunk)
  return hunk.state == "conflict"
end

--- The conversations that these hunks belong to.
---@param all og.Placed[]
---@return og.State[]
function M.owners(all)
  local owners = {}
  for _, placed in ipairs(all) do
    if not vim.list_contains(owners, placed.owner) then
      table.insert(owners, placed.owner)
    end
  end
  return owners
end

--- Gives a function that names a hunk's conversation, or gives "" if the shown one has them all.
---@param all og.Placed[]
---@return fun(placed: og.Placed): string
function M.owner_namer(all)
  local names, owners = {}, M.owners(all)
  for _, owner in ipairs(owners) do
    names[owner] = (#owners > 1 or owner ~= projects.shown()) and session.name(owner) or ""
  end
  return function(placed)
    return names[placed.owner]
  end
end

--- Puts the marks where the server last said that the hunks are.
---@return og.Placed[] all
function M.anchor()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, anchors, 0, -1)
  end
  anchor_ids = {}
  local all = M.all()
  for _, placed in ipairs(all) do
    if placed.buffer then
      last_anchor_id = last_anchor_id + 1
      anchor_ids[placed.key] = last_anchor_id
      vim.api.nvim_buf_set_extmark(placed.buffer, anchors, placed.first - 1, 0, { id = last_anchor_id })
    end
  end
  return all
end

--- What sets a hunk apart from a plain pending edit.
---@param hunk og.HunkView
---@return string?
function M.remark(hunk)
  local remarks = {
    conflict = "in conflict: its lines have changed",
    held = "changed on disk: reload with :e",
    create = "new file",
    delete = "delete this file",
    rename = "rename to " .. text.one_line(hunk.to or ""),
  }
  local description = M.is_described(hunk) and text.one_line(hunk.diff) or nil
  return remarks[hunk.state] or description or remarks[hunk.operation]
end

---@param hunk og.HunkView
---@return string
function M.mark(hunk)
  return hunk.noticed == false and "no check notices this" or ""
end

---@param hunk og.HunkView
---@return string[]
function M.new_lines(hunk)
  if M.is_conflict(hunk) and hunk.newText == "" and hunk.operation == "edit" then
    -- It has no place in the file, so only its diff says what it proposed.
    local added = vim.iter(text.lines(hunk.diff)):map(function(line)
      return line:match("^%+(.*)")
    end)
    return added:totable()
  end
  return hunk.newText == "" and {} or text.lines(hunk.newText)
end

return M
