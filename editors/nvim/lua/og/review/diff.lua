--- The whole proposal as one unified diff, for hunks too long to read inline.
local client = require("og.client")
local notify = require("og.notify")
local projects = require("og.projects")
local text = require("og.text")

local M = {}

function M.open()
  ---@type og.ProposalResult?
  local proposal = client.fetch(projects.shown(), "og/proposal")
  local lines = {}
  if not proposal then
    return
  end
  for _, file in ipairs(proposal.files) do
    vim.list_extend(lines, text.lines(file.diff))
  end
  if #lines == 0 then
    return notify.info("there is no pending change to show")
  end
  vim.cmd.tabnew()
  vim.api.nvim_buf_set_lines(0, 0, -1, false, lines)
  vim.cmd("setlocal buftype=nofile bufhidden=wipe nobuflisted nomodifiable nomodeline filetype=diff")
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = true, nowait = true })
end

return M
