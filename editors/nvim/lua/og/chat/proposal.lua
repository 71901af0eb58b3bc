--- The proposal's files, as rows of text for the chat.
local hunks = require("og.review.hunks")
local text = require("og.text")

local M = {}

local MOST_FILES = 12

---@alias og.Chunks [string, string?][] Each a text and its highlight.

---@param file og.FileView
---@return og.Chunks
local function file_row(file)
  local notes = { file.generated and "generated" or text.count(#file.hunks, "hunk") }
  for _, hunk in ipairs(file.hunks) do
    local note = hunk.state ~= "pending" and hunk.state or hunk.operation
    if note ~= "edit" and not vim.list_contains(notes, note) then
      table.insert(notes, note)
    end
  end
  return { { "  " .. text.one_line(file.path) }, { "  " .. table.concat(notes, ", "), "OgMuted" } }
end

---@param file og.FileView
---@return boolean
local function is_deleted(file)
  return vim.iter(file.hunks):any(hunks.is_deletion)
end

---@param edits og.EditsApproval
---@return og.Chunks[]
function M.files(edits)
  local shown = hunks.capped(edits.files, MOST_FILES, is_deleted)
  local rows = vim.tbl_map(file_row, shown)
  if #shown < #edits.files then
    local rest = text.count(#edits.files - #shown, "more file")
    local deleted = #vim.tbl_filter(is_deleted, edits.files) - #shown
    local note = deleted > 0 and (", %d of them deleted"):format(deleted) or ""
    table.insert(rows, { { ("  and %s%s. gD shows all"):format(rest, note), "OgMuted" } })
  end
  return rows
end

---@param edits og.EditsApproval
---@return og.Chunks[]
function M.ignored(edits)
  if #(edits.ignored or {}) == 0 then
    return {}
  end
  local folders = text.one_line(table.concat(edits.ignored, ", "))
  return { { { "  Changed only in the draft, and never applied: " .. folders, "OgMuted" } } }
end

---@param edits og.EditsApproval
---@return boolean
function M.has_conflict(edits)
  return vim.iter(edits.files):any(function(file)
    return vim.iter(file.hunks):any(hunks.is_conflict)
  end)
end

--- The files of an applied change, and the lines that it added and removed.
---@param files og.FileDiff[]
---@return string
function M.size(files)
  local added, removed = 0, 0
  for _, file in ipairs(files) do
    added, removed = added + file.added, removed + file.removed
  end
  local where = #files == 1 and text.one_line(files[1].path) or text.count(#files, "file")
  return ("%s +%d -%d"):format(where, added, removed)
end

return M
