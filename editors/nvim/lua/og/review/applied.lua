--- The changes that are already in the files, as one diff in which each hunk is kept or reverted.
local client = require("og.client")
local conversation = require("og.conversation")
local notify = require("og.notify")
local projects = require("og.projects")
local text = require("og.text")

local M = {}

local HELP = "Each hunk stays unless you revert it.  ga keep  gx revert  q close"

---@class og.Applied
---@field batch integer
---@field hunk og.AppliedHunk
---@field first integer The lines that it takes up in the review, from 1.
---@field last integer

---@class og.AppliedReview
---@field buffer integer
---@field conversation og.State
---@field hunks og.Applied[]
---@field kept table<string, true?> The user's own tick marks. The server has no use for them.

---@type og.AppliedReview?
local review

---@param batch integer
---@param hunk og.AppliedHunk
---@return string
local function key_of(batch, hunk)
  return ("%d/%d"):format(batch, hunk.id)
end

---@param batches og.BatchView[]
---@param kept table<string, true?>
---@return string[] lines, og.Applied[] hunks
local function layout(batches, kept)
  local lines, hunks = { HELP }, {}
  for batch in vim.iter(batches):rev() do
    for _, file in ipairs(batch.files) do
      for _, hunk in ipairs(file.hunks) do
        hunk.reverted = hunk.reverted or batch.undone
        local verdict = hunk.reverted and "  (reverted)" or kept[key_of(batch.seq, hunk)] and "  (kept)" or ""
        local place = ("%s:%d"):format(text.one_line(file.path), hunk.line + 1)
        vim.list_extend(lines, { "", ("=== Change %d: %s%s"):format(batch.seq, place, verdict) })
        local first = #lines
        vim.list_extend(lines, text.lines(hunk.diff))
        table.insert(hunks, { batch = batch.seq, hunk = hunk, first = first, last = #lines })
      end
    end
  end
  return lines, hunks
end

---@param buffer integer
---@param first integer From 0.
---@param last integer
---@param lines string[]
local function set_lines(buffer, first, last, lines)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, first, last, false, lines)
  vim.bo[buffer].modifiable = false
end

--- The hunks under the cursor, or in `lines`.
---@param lines? og.Lines
---@return og.Applied[]
local function chosen(lines)
  if not review or review.buffer ~= vim.api.nvim_get_current_buf() then
    return {}
  end
  local range = lines or { first = vim.fn.line("."), last = vim.fn.line(".") }
  return vim.tbl_filter(function(applied)
    return applied.first <= range.last and applied.last >= range.first
  end, review.hunks)
end

---@param shown og.AppliedReview
---@param line integer
local function go_below(shown, line)
  for _, applied in ipairs(shown.hunks) do
    if applied.first > line then
      vim.fn.cursor(applied.first, 1)
      return
    end
  end
end

local function keep()
  local shown, applied = assert(review, "the key belongs to a review"), chosen()[1]
  local key = applied and key_of(applied.batch, applied.hunk)
  if applied and not applied.hunk.reverted and not shown.kept[key] then
    shown.kept[key] = true
    set_lines(shown.buffer, applied.first - 1, applied.first, { vim.fn.getline(applied.first) .. "  (kept)" })
  end
  go_below(shown, vim.fn.line("."))
end

---@param lines? og.Lines
function M.revert(lines)
  ---@type table<integer, integer[]>
  local ids_by_batch = {}
  for _, applied in ipairs(chosen(lines)) do
    if not applied.hunk.reverted then
      ids_by_batch[applied.batch] = ids_by_batch[applied.batch] or {}
      table.insert(ids_by_batch[applied.batch], applied.hunk.id)
    end
  end
  if not review or vim.tbl_isempty(ids_by_batch) then
    return notify.warn("there is no hunk to revert here. Move to one in :Og changes")
  end
  -- A later change may rest on an earlier one, so it goes first.
  for batch in vim.iter(vim.fn.sort(vim.tbl_keys(ids_by_batch), "n")):rev() do
    client.request(review.conversation, "og/revert", { batch = batch, hunks = ids_by_batch[batch] })
  end
  go_below(review, lines and lines.last or vim.fn.line("."))
end

function M.open()
  local state = projects.shown()
  ---@type og.ChangesResult?
  local changes = client.fetch(state, "og/changes")
  if not changes then
    return
  end
  local lines, hunks = layout(changes.batches, {})
  if #hunks == 0 then
    return notify.info("this conversation has changed no file yet")
  end
  if review and vim.api.nvim_buf_is_valid(review.buffer) then
    vim.api.nvim_buf_delete(review.buffer, { force = true })
  end
  vim.cmd.tabnew()
  local buffer = vim.api.nvim_get_current_buf()
  review = { buffer = buffer, conversation = state, hunks = hunks, kept = {} }
  vim.cmd("setlocal buftype=nofile bufhidden=wipe nobuflisted nomodeline undolevels=-1 filetype=diff")
  vim.api.nvim_buf_set_name(buffer, "og://changes")
  set_lines(buffer, 0, -1, lines)
  go_below(review, 1)
  state.has_changes_open = true
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = buffer,
    callback = function()
      state.has_changes_open = nil
      conversation.close_if_unneeded(state)
    end,
  })
  local options = { buffer = buffer, nowait = true, silent = true }
  vim.keymap.set("n", "ga", keep, options)
  vim.keymap.set({ "n", "x" }, "gx", ":Og revert<CR>", options)
  vim.keymap.set("n", "q", "<Cmd>close<CR>", options)
end

--- Shows what became of a revert, and leaves the cursor on its hunk if newer changes come above it.
local function refresh()
  local shown = review
  if not shown or not vim.api.nvim_buf_is_valid(shown.buffer) then
    return
  end
  ---@param changes og.ChangesResult
  client.request(shown.conversation, "og/changes", nil, function(changes)
    if not vim.api.nvim_buf_is_valid(shown.buffer) then
      return
    end
    local lines, hunks = layout(changes.batches, shown.kept)
    local growth = #lines - vim.api.nvim_buf_line_count(shown.buffer)
    local cursors = {}
    for _, window in ipairs(vim.fn.win_findbuf(shown.buffer)) do
      cursors[window] = vim.api.nvim_win_get_cursor(window)[1]
    end
    shown.hunks = hunks
    set_lines(shown.buffer, 0, -1, lines)
    for window, line in pairs(cursors) do
      vim.api.nvim_win_set_cursor(window, { math.max(1, line + growth), 0 })
    end
  end)
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgFilesChanged", callback = refresh })
end

return M
