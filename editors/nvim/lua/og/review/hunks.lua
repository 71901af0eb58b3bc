--- The proposal's hunks, and where each is in its buffer at this moment.
local session = require("og.session")
local text = require("og.text")

local M = {}

--- The server's line numbers trail typing a little, so a mark with each hunk's id tracks it.
local anchors = vim.api.nvim_create_namespace("og.anchors")

local MOST_LISTED = 500
--- These change a file as a whole, and it may not be text.
local DESCRIBED = { binary = true, mode = true, link = true }

---@class og.Placed
---@field hunk og.HunkView
---@field path string
---@field uri string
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

--- In the server's order: by file, then by line.
---@return og.Placed[]
function M.all()
  local all, buffers = {}, loaded_buffers()
  for _, file in ipairs(session.state.edits and session.state.edits.files or {}) do
    local buffer = buffers[vim.uri_to_fname(file.uri)]
    for _, hunk in ipairs(file.hunks) do
      local first, last = lines_of(buffer, hunk)
      local anchor = buffer and vim.api.nvim_buf_get_extmark_by_id(buffer, anchors, hunk.id, {})[1]
      local shift = anchor and anchor + 1 - first or 0
      table.insert(all, {
        hunk = hunk,
        path = file.path,
        uri = file.uri,
        buffer = buffer,
        first = first + shift,
        last = last + shift,
      })
    end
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

--- The description of a binary file or a link that goes has no new side.
---@param hunk og.HunkView
---@return boolean
function M.is_deletion(hunk)
  return hunk.operation == "delete" or (M.is_described(hunk) and not ("\n" .. hunk.diff):find("\n+", 1, true))
end

--- Puts the marks where the server last said that the hunks are.
---@return og.Placed[] all
function M.anchor()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, anchors, 0, -1)
  end
  local all = M.all()
  for _, placed in ipairs(all) do
    if placed.buffer then
      vim.api.nvim_buf_set_extmark(placed.buffer, anchors, placed.first - 1, 0, { id = placed.hunk.id })
    end
  end
  return all
end

--- What sets a hunk apart from a plain pending edit.
---@param hunk og.HunkView
---@return string?
function M.remark(hunk)
  local remarks = {
    conflict = "in conflict with your changes",
    held = "changed on disk: reload with :e",
    create = "new file",
    delete = "delete this file",
    rename = "rename to " .. text.one_line(hunk.to or ""),
  }
  local description = M.is_described(hunk) and text.one_line(hunk.diff) or nil
  return remarks[hunk.state] or description or remarks[hunk.operation]
end

---@param hunk og.HunkView
---@return string[]
function M.new_lines(hunk)
  return hunk.newText == "" and {} or text.lines(hunk.newText)
end

return M
