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
  if not proposal then
    return
  end
  if #proposal.files == 0 then
    return notify.info("there is no pending change to show")
  end
  local generated = {}
  for _, file in ipairs(vim.tbl_get(projects.shown(), "edits", "files") or {}) do
    generated[file.path] = file.generated
  end
  local lines, last = checks.marked(projects.shown()), {}
  for _, file in ipairs(proposal.files) do
    if generated[file.path] then
      table.insert(last, file)
    else
      vim.list_extend(lines, text.lines(file.diff))
    end
  end
  local folds = {}
  for _, file in ipairs(last) do
    table.insert(lines, text.one_line(file.path) .. " (generated)")
    local first = #lines
    vim.list_extend(lines, text.lines(file.diff))
    table.insert(folds, { first, #lines })
  end
  scratch.open(lines, "diff")
  vim.cmd("setlocal foldmethod=manual foldenable")
  for _, range in ipairs(folds) do
    vim.cmd.fold({ range = range })
  end
end

return M
