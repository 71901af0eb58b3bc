--- Draws hunks over their files. The text itself is untouched until a hunk is accepted.
local hunks = require("og.review.hunks")
local keys = require("og.keys")
local projects = require("og.projects")
local session = require("og.session")
local text = require("og.text")

local M = {}

local REMOVED = { line_hl_group = "OgRemoved", sign_text = "-", sign_hl_group = "OgError" }

local namespace = vim.api.nvim_create_namespace("og.hunks")
--- An undo puts marks back by id, so an id that was used again would land on another hunk's line.
local last_id = 0

---@param buffer integer
---@param row integer
---@param options vim.api.keyset.set_extmark
local function mark(buffer, row, options)
  last_id = last_id + 1
  vim.api.nvim_buf_set_extmark(
    buffer,
    namespace,
    math.min(row, vim.api.nvim_buf_line_count(buffer) - 1),
    0,
    vim.tbl_extend("error", options, { id = last_id })
  )
end

--- Neovim shows nothing above the first line until it is scrolled to.
---@param buffer integer
---@param count integer
local function reveal_top(buffer, count)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    if vim.fn.line("w0", window) == 1 then
      vim.fn.win_execute(window, ("call winrestview({'topfill': %d})"):format(count))
    end
  end
end

---@param buffer integer
---@param before integer The row that the lines come before.
---@param lines string[]
---@param highlight string
---@param ... table? Labels, which follow the lines.
local function draw_lines(buffer, before, lines, highlight, ...)
  local padding = (" "):rep(vim.o.columns)
  local virtual = vim.tbl_map(function(line)
    return { { line .. padding, highlight } }
  end, lines)
  vim.list_extend(virtual, { ... })
  mark(buffer, math.max(0, before - 1), { virt_lines = virtual, virt_lines_above = before == 0 })
  if before == 0 then
    reveal_top(buffer, #virtual)
  end
end

---@param lines string[]
---@return string
local function joined(lines)
  return #lines > 0 and table.concat(lines, "\n") .. "\n" or ""
end

--- A hunk joins edits that are close together, so the lines between them are left plain.
---@param buffer integer
---@param placed og.Placed
---@param label table
local function draw_edit(buffer, placed, label)
  local top, new = placed.hunk.line, hunks.new_lines(placed.hunk)
  local old = vim.api.nvim_buf_get_lines(buffer, top, top + placed.hunk.lineCount, false)
  ---@diagnostic disable-next-line: deprecated -- Its successor is not in Neovim 0.11.
  local runs = vim.diff(text.visible(joined(old)), joined(new), { result_type = "indices" })
  ---@cast runs integer[][]
  for index, run in ipairs(runs) do
    local old_first, old_count, new_first, new_count = unpack(run)
    local before = top + old_first + math.max(0, old_count - 1)
    for row = before - old_count, before - 1 do
      mark(buffer, row, REMOVED)
    end
    local added = vim.list_slice(new, new_first, new_first + new_count - 1)
    draw_lines(buffer, before, added, "OgAdded", index == #runs and label or nil)
  end
  -- Only a line ending differs.
  if #runs == 0 then
    draw_lines(buffer, placed.last, {}, "OgAdded", label)
  end
end

---@param buffer integer
---@param placed og.Placed
---@param position string
---@param hints { accept: string, reject: string, rebase: string }
local function draw_hunk(buffer, placed, position, hints)
  local hunk = placed.hunk
  local title = position .. " " .. (hunks.remark(hunk) or ""):gsub(".+", "%0 ")
  if hunk.state ~= "pending" then
    local redo = hunks.is_conflict(hunk) and hints.rebase .. " to redo it · " or ""
    local label, actions = { { title, "OgConflict" } }, { { redo .. hints.reject, "OgMuted" } }
    mark(buffer, placed.first - 1, { sign_text = "!", sign_hl_group = "OgConflict" })
    return draw_lines(buffer, placed.last, hunks.new_lines(hunk), "OgMuted", label, actions)
  end
  local label = { { title, "OgKey" }, { hints.accept .. " · " .. hints.reject, "OgMuted" } }
  if hunks.mark(hunk) ~= "" then
    table.insert(label, 2, { hunks.mark(hunk) .. " ", "OgWarning" })
  end
  if hunk.operation == "edit" then
    draw_edit(buffer, placed, label)
  elseif hunk.operation == "create" then
    mark(buffer, 0, { virt_text = label, virt_text_pos = "overlay" })
    draw_lines(buffer, 1, hunks.new_lines(hunk), "OgAdded")
  else
    draw_lines(buffer, 1, {}, "OgMuted", label)
  end
  if hunk.operation == "delete" then
    mark(buffer, 0, vim.tbl_extend("force", REMOVED, { end_row = vim.api.nvim_buf_line_count(buffer) - 1 }))
  end
end

local function draw()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  local all = hunks.anchor()
  local hints = { accept = keys.hint("accept"), reject = keys.hint("reject"), rebase = keys.hint("rebase") }
  local name_owner, totals = hunks.owner_namer(all), {}
  for _, placed in ipairs(all) do
    if placed.buffer then
      totals[placed.owner] = totals[placed.owner] or session.pending_hunks(placed.owner)
      local position = ("%d/%d"):format(placed.number, totals[placed.owner])
      draw_hunk(placed.buffer, placed, text.join({ position, name_owner(placed) }, " of "), hints)
    end
  end
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgReviewChanged", callback = draw })
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
    group = group,
    callback = function()
      if vim.iter(projects.conversations()):any(session.is_active) then
        vim.schedule(draw)
      end
    end,
  })
end

return M
