--- What a prompt is about: the current file, some of its lines, or the diagnostics on them.
local files = require("og.files")

local M = {}

--- Lines on each side of a diagnostic that go into its prompt.
local SURROUNDING_LINES = 10

---@class og.Lines From 1, both included.
---@field first integer
---@field last integer

---@param buffer integer
---@param text string
---@param lines? og.Lines
---@return og.PromptParams
function M.prompt(buffer, text, lines)
  if not files.is_file(buffer) then
    -- The server cannot read a terminal or a scratch buffer, so the lines are quoted.
    local quoted = lines and vim.api.nvim_buf_get_lines(buffer, lines.first - 1, lines.last, false)
    return { text = quoted and ("%s\n\n```\n%s\n```"):format(text, table.concat(quoted, "\n")) or text }
  end
  -- An empty range only says where the user is.
  local cursor = math.max(0, vim.fn.line(".", vim.fn.bufwinid(buffer)) - 1)
  local range = {
    start = { line = lines and lines.first - 1 or cursor, character = 0 },
    ["end"] = { line = lines and lines.last or cursor, character = 0 },
  }
  return { text = text, uri = vim.uri_from_bufnr(buffer), range = range }
end

--- About the given lines. Without any, it is about the cursor's diagnostics, or else its line.
---@param intent og.Intent
---@param text string
---@param lines? og.Lines
---@return og.PromptParams
function M.with_intent(intent, text, lines)
  local buffer, cursor = vim.api.nvim_get_current_buf(), vim.fn.line(".")
  local about = lines or { first = cursor, last = cursor }
  local problems = {}
  for _, found in ipairs(vim.diagnostic.get(buffer)) do
    local is_here = found.lnum < about.last and found.end_lnum + 1 >= about.first
    if is_here and (intent == "fix" or (intent == "explain" and not lines)) then
      table.insert(problems, ("Line %d: %s"):format(found.lnum + 1, found.message))
    end
  end
  if problems[1] and not lines then
    about = { first = math.max(1, cursor - SURROUNDING_LINES), last = cursor + SURROUNDING_LINES }
  end
  local prompt = M.prompt(buffer, vim.trim(text .. "\n" .. table.concat(problems, "\n")), about)
  prompt.intent = intent
  return prompt
end

return M
