--- Keeps the chat buffer in step with the conversation, drawing only what has changed.
local checks = require("og.checks")
local footer = require("og.chat.footer")
local projects = require("og.projects")
local render = require("og.chat.render")

local M = {}

local namespace = vim.api.nvim_create_namespace("og.chat")

local buffer = -1
--- The items in the buffer, each with the row that follows it.
---@type { item: og.Item, next_row: integer }[]
local drawn = {}
--- The calls of the drawn conversation whose output the user has opened.
---@type table<og.ItemId, boolean?>
local unfolded = {}
--- What follows the items.
---@type og.Line[]
local drawn_footer = {}
---@type og.State?
local drawn_state

---@param row integer
---@param line og.Line
local function decorate(row, line)
  if line.sign then
    vim.api.nvim_buf_set_extmark(
      buffer,
      namespace,
      row,
      0,
      { sign_text = line.sign[1], sign_hl_group = line.sign[2] }
    )
  end
  local column = 0
  for _, chunk in ipairs(line.chunks) do
    local stop = column + #chunk[1]
    if chunk[2] then
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, column, { end_col = stop, hl_group = chunk[2] })
    end
    column = stop
  end
end

---@param line og.Line
---@return string
local function content_of(line)
  return table.concat(vim.tbl_map(function(chunk)
    return chunk[1]
  end, line.chunks))
end

---@param first_row integer
---@param lines og.Line[]
local function replace_from(first_row, lines)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, first_row, -1)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, first_row, -1, false, vim.tbl_map(content_of, lines))
  vim.bo[buffer].modifiable = false
  for index, line in ipairs(lines) do
    decorate(first_row + index - 1, line)
  end
end

--- Leaves out every plan but the last.
---@param items og.Item[]
---@return og.Item[]
local function visible(items)
  local last_plan = vim.iter(items):rfind(function(item)
    return item.kind == "plan"
  end)
  return vim.tbl_filter(function(item)
    return item.kind ~= "plan" or item == last_plan
  end, items)
end

function M.draw()
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  local state = projects.shown()
  local items, kept = visible(state.items), 0
  unfolded = state == drawn_state and unfolded or {}
  while drawn[kept + 1] and drawn[kept + 1].item == items[kept + 1] do
    kept = kept + 1
  end
  drawn = vim.list_slice(drawn, 1, kept)
  local first_row, lines = kept > 0 and drawn[kept].next_row or 0, {}
  for index, item in ipairs(vim.list_slice(items, kept + 1)) do
    vim.list_extend(lines, render.item(item, items[kept + index - 1], unfolded[item.id]))
    table.insert(drawn, { item = item, next_row = first_row + #lines })
  end
  -- A reader who has moved up is left there.
  local following = vim.tbl_filter(function(window)
    return state ~= drawn_state
      or vim.api.nvim_win_get_cursor(window)[1] == vim.api.nvim_buf_line_count(buffer)
  end, vim.fn.win_findbuf(buffer))
  drawn_state, drawn_footer = state, footer.lines(state)
  local old_count = vim.api.nvim_buf_line_count(buffer)
  replace_from(first_row, vim.list_extend(lines, drawn_footer))
  for _, window in ipairs(following) do
    if vim.api.nvim_buf_line_count(buffer) < old_count then
      -- Neovim would leave the last line at the top of an empty window.
      vim.fn.win_execute(window, "call winrestview({'lnum': 1, 'topline': 1, 'skipcol': 0})")
    end
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), vim.v.maxcol })
  end
end

--- Opens or folds the output of the tool call at the cursor, and moves to the call's first line.
local function toggle_output()
  for index, entry in ipairs(drawn) do
    if vim.fn.line(".") <= entry.next_row then
      if entry.item.kind == "tool" then
        local first = index > 1 and drawn[index - 1].next_row + 1 or 1
        unfolded[entry.item.id] = not unfolded[entry.item.id]
        drawn = vim.list_slice(drawn, 1, index - 1)
        M.draw()
        vim.fn.cursor(vim.fn.nextnonblank(first), 1)
      end
      return
    end
  end
end

local function open_output()
  local line = drawn_footer[#drawn_footer - vim.fn.line("$") + vim.fn.line(".")]
  if line and line.check then
    checks.open_output(line.check)
  else
    toggle_output()
  end
end

---@param created integer
function M.prepare(created)
  buffer, drawn = created, {}
  vim.bo[buffer].undolevels = -1
  vim.treesitter.start(buffer, "markdown")
  for _, key in ipairs({ "i", "I", "a", "A", "o", "O" }) do
    vim.keymap.set("n", key, "<Cmd>Og chat<CR>", { buffer = buffer })
  end
  for _, key in ipairs({ "<CR>", "za" }) do
    vim.keymap.set("n", key, open_output, { buffer = buffer, desc = "og: open or fold the output" })
  end
  M.draw()
end

return M
