--- The whole proposal as one unified diff, for hunks too long to read inline.
local checks = require("og.checks")
local client = require("og.client")
local notify = require("og.notify")
local projects = require("og.projects")
local scratch = require("og.scratch")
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
  scratch.open(vim.list_extend(checks.marked(projects.shown()), lines), "diff")
end

return M
