--- The proposal's hunks, and where each is in its buffer at this moment.
local session = require("og.session")
local text = require("og.text")

local M = {}

--- The server's line numbers trail typing a little, so a mark with each hunk's id tracks it.
local anchors = vim.api.nvim_create_namespace("og.anchors")

---@class og.Placed
---@field hunk og.HunkView
---@field path string
---@field buffer integer It may not be loaded.
---@field first integer The lines that it is drawn on, from 1.
---@field last integer

---@param buffer integer
---@param hunk og.HunkView
---@return integer first, integer last
local function lines_of(buffer, hunk)
  -- An insertion hangs below the line before it.
  local first = math.max(1, hunk.lineCount == 0 and hunk.line or hunk.line + 1)
  local last = math.max(first, hunk.line + hunk.lineCount)
  local limit = vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_line_count(buffer) or last
  return math.min(first, limit), math.min(last, limit)
end

--- In the server's order: by file, then by line.
---@return og.Placed[]
function M.all()
  local all = {}
  for _, file in ipairs(session.state.edits and session.state.edits.files or {}) do
    local buffer = vim.uri_to_bufnr(file.uri)
    for _, hunk in ipairs(file.hunks) do
      local first, last = lines_of(buffer, hunk)
      local anchor = vim.api.nvim_buf_get_extmark_by_id(buffer, anchors, hunk.id, {})[1]
      local shift = anchor and anchor + 1 - first or 0
      table.insert(
        all,
        { hunk = hunk, path = file.path, buffer = buffer, first = first + shift, last = last + shift }
      )
    end
  end
  return all
end

--- Puts the marks where the server last said that the hunks are.
function M.anchor()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, anchors, 0, -1)
  end
  for _, placed in ipairs(M.all()) do
    if vim.api.nvim_buf_is_loaded(placed.buffer) then
      vim.api.nvim_buf_set_extmark(placed.buffer, anchors, placed.first - 1, 0, { id = placed.hunk.id })
    end
  end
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
  return remarks[hunk.state] or remarks[hunk.operation]
end

---@param hunk og.HunkView
---@return string[]
function M.new_lines(hunk)
  return hunk.newText == "" and {} or text.lines(hunk.newText)
end

return M
