--- The proposal's files and checks, as rows of text for the chat.
local hunks = require("og.review.hunks")
local text = require("og.text")

local M = {}

local MOST_FILES = 12
local COMMAND_WIDTH = 200

---@alias og.Chunks [string, string?][] Each a text and its highlight.

---@param file og.FileView
---@return og.Chunks
local function file_row(file)
  local notes = { text.count(#file.hunks, "hunk") }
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

--- The outcome comes first, so that no command can pass its own words off as one.
---@param check og.CheckView
---@return og.Chunks
local function check_row(check)
  local has_passed = check.exit == 0
  local exit = type(check.exit) == "number" and "exit " .. check.exit or "did not finish"
  local basis = check.current and "on exactly this text" or "on other text"
  local highlight = not check.current and "OgMuted" or has_passed and "OgOk" or "OgError"
  return {
    { ("  %s %s, %s: "):format(has_passed and "✓" or "✗", exit, basis), highlight },
    {
      text.one_line(vim.trim(check.command):gsub("\n", " ⏎ "), COMMAND_WIDTH),
      check.current and "OgCommand" or "OgMuted",
    },
  }
end

---@param edits og.EditsApproval
---@return og.Chunks[]
function M.checks(edits)
  return vim.tbl_map(check_row, edits.checks)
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
