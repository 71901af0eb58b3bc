--- The conversation's checks. What they say is in the server's words.
local client = require("og.client")
local projects = require("og.projects")
local scratch = require("og.scratch")
local text = require("og.text")

local M = {}

---@type table<og.CheckLevel, [string, string]?>
local SIGNS = {
  failed = { "✗", "OgError" },
  warning = { "!", "OgWarning" },
  running = { "…", "OgMuted" },
  passed = { "✓", "OgOk" },
  unknown = { "?", "OgMuted" },
}

--- The verdict is first.
---@param state og.State
---@return og.Line[]
function M.lines(state)
  ---@param reported og.CheckLine
  return vim.tbl_map(function(reported)
    local sign = SIGNS[reported.level] or { "·", "OgMuted" }
    local content = text.visible((reported.text:gsub("\n", " ")))
    return { chunks = { { content, sign[2] } }, sign = sign, check = reported.check }
  end, state.checks and state.checks.report or {})
end

--- The same lines, for a place that has no margin.
---@param state og.State
---@return string[]
function M.marked(state)
  return vim.tbl_map(function(line)
    return line.sign[1] .. " " .. line.chunks[1][1]
  end, M.lines(state))
end

--- The server knows a check by a part of its name, so the first line will do.
---@return string[]
function M.names()
  local checks = projects.shown().checks
  return vim.tbl_map(function(check)
    return check.name:match("[^\n]*")
  end, checks and checks.checks or {})
end

---@param name string If it is empty, the server picks the check that matters most.
function M.open_output(name)
  ---@type og.CheckOutputResult?
  local result = client.fetch(projects.shown(), "og/checkOutput", { name = name ~= "" and name or nil })
  if result then
    scratch.open(text.lines(result.output), "text")
  end
end

return M
