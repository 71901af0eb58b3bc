--- Keeps the cursor and the selection on the user's text while an edit lands. Neovim leaves the far
--- end of a selection where it was, and a cursor at the start of a line before what is inserted there.
local M = {}

--- Where a line is after `edits`, which are of whole lines, and whether one of them replaces it.
---@param row integer From 1.
---@param edits lsp.TextEdit[]
---@return integer row, boolean is_replaced
local function follow(row, edits)
  local shift, is_replaced = 0, false
  for _, edit in ipairs(edits) do
    local first, last = edit.range.start.line, edit.range["end"].line
    if last < row and edit.range["end"].character == 0 then
      shift = shift + select(2, edit.newText:gsub("\n", "")) - (last - first)
    elseif first < row then
      is_replaced = true
    end
  end
  return math.min(row + shift, vim.fn.line("$")), is_replaced
end

---@param buffer integer
---@param edits lsp.TextEdit[]
---@return fun() restore To call once they are applied.
function M.remember(buffer, edits)
  local view, anchor = vim.fn.winsaveview(), vim.fn.getpos("v")
  return function()
    if buffer ~= vim.api.nvim_get_current_buf() then
      return
    end
    if vim.fn.mode():match("^[vV\22]") then
      vim.cmd("normal! o")
      vim.fn.cursor((follow(anchor[2], edits)), anchor[3])
      vim.cmd("normal! o")
    end
    local row, is_replaced = follow(view.lnum, edits)
    if not is_replaced then
      vim.fn.winrestview({ lnum = row, col = view.col, curswant = view.curswant })
    end
  end
end

return M
