--- What a prompt is about: the current file, some of its lines, or the diagnostics on them.
local files = require("og.files")
local projects = require("og.projects")

local M = {}

--- Lines on each side of a diagnostic that go into its prompt.
local SURROUNDING_LINES = 10

---@class og.Lines From 1, both included.
---@field first integer
---@field last integer

--- The server of the current project has the buffer's text.
---@param buffer integer
---@return boolean
local function is_known(buffer)
  local server = projects.shown().project.server
  return files.is_file(buffer) and server ~= nil and server.attached_buffers[buffer] ~= nil
end

--- Where the cursor is in a buffer, or else its start.
---@param buffer integer
---@return lsp.Position
local function cursor_in(buffer)
  local window = buffer == vim.api.nvim_get_current_buf() and 0 or vim.fn.bufwinid(buffer)
  if window == -1 then
    return { line = 0, character = 0 }
  end
  return vim.lsp.util.make_position_params(window, "utf-16").position
end

--- The parts of a prompt that say what it is about. They keep the lines as they are now.
---@param buffer integer
---@param lines? og.Lines
---@return og.PromptParams
function M.about(buffer, lines)
  local selected = lines and vim.api.nvim_buf_get_lines(buffer, lines.first - 1, lines.last, false)
  local about = { selection = selected and table.concat(selected, "\n") }
  -- The server cannot read a terminal or a scratch buffer, so it gets only the lines.
  if not is_known(buffer) then
    return about
  end
  about.uri = vim.uri_from_bufnr(buffer)
  if lines then
    about.range =
      { start = { line = lines.first - 1, character = 0 }, ["end"] = { line = lines.last, character = 0 } }
  else
    -- An empty range only says where the user is.
    about.range = { start = cursor_in(buffer), ["end"] = cursor_in(buffer) }
  end
  return about
end

---@param buffer integer
---@param text string
---@param lines? og.Lines
---@return og.PromptParams
function M.prompt(buffer, text, lines)
  return vim.tbl_extend("error", M.about(buffer, lines), { text = text })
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
