--- The attempts at a conversation's latest task.
local cost = require("og.cost")
local text = require("og.text")

local M = {}

---@type table<og.AttemptState, [string, string]?>
local SIGNS = {
  waiting = { "…", "OgMuted" },
  working = { "…", "OgMuted" },
  passed = { "✓", "OgOk" },
  failed = { "✗", "OgError" },
}

---@param attempt og.AttemptView
---@return string
function M.describe(attempt)
  local is_priced = type(attempt.cost) == "number" and attempt.cost > 0
  local notes = text.join(
    { is_priced and cost.dollars(attempt.cost) or "", attempt.chosen and "the proposal" or "" },
    ", "
  )
  return ("Attempt %d: %s%s"):format(attempt.number, text.one_line(attempt.text), (notes:gsub(".+", " (%0)")))
end

---@param state og.State
---@return og.Line[]
function M.lines(state)
  ---@param attempt og.AttemptView
  return vim.tbl_map(function(attempt)
    local chunk = { M.describe(attempt), not attempt.chosen and "OgMuted" or nil }
    return { chunks = { chunk }, sign = SIGNS[attempt.state] or { "–", "OgMuted" } }
  end, state.attempts or {})
end

--- Those that have changes to propose.
---@param state og.State
---@return og.AttemptView[]
function M.available(state)
  return vim.tbl_filter(function(attempt)
    return attempt.available
  end, state.attempts or {})
end

return M
