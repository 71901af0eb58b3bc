--- Read-only text in a tab page of its own, which q closes.
local M = {}

---@param lines string[]
---@param filetype string
function M.open(lines, filetype)
  vim.cmd.tabnew()
  vim.api.nvim_buf_set_lines(0, 0, -1, false, lines)
  vim.cmd("setlocal buftype=nofile bufhidden=wipe nobuflisted nomodifiable nomodeline filetype=" .. filetype)
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = true, nowait = true })
end

return M
