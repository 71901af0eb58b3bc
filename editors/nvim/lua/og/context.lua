--- What a prompt is about: the current file, some of its lines, or the diagnostics on them.
local files = require("og.files")
local projects = require("og.projects")

local M = {}

--- Lines on each side of a diagnostic that go into its prompt.
local SURROUNDING_LINES = 10

---@class og.Lines From 1, both included.
---@field first integer
---@field last integer
---@field part? { text: string, range: lsp.Range } What is selected of them, in characterwise Visual mode.

--- The last command line began with the Visual range. Its line numbers alone could be typed ones.
local is_visual_range = false

---@param first integer[] As `getpos()` gives it.
---@param last integer[]
---@return { text: string, range: lsp.Range }
local function characters(first, last)
  local selected = vim.fn.getregion(first, last, { type = "v" })
  local before = vim.fn.getline(first[2]):sub(1, first[3] - 1)
  local up_to_end = (#selected == 1 and before or "") .. selected[#selected]
  return {
    text = table.concat(selected, "\n"),
    range = {
      start = { line = first[2] - 1, character = vim.str_utfindex(before, "utf-16") },
      ["end"] = { line = first[2] + #selected - 2, character = vim.str_utfindex(up_to_end, "utf-16") },
    },
  }
end

---@param invocation vim.api.keyset.create_user_command.command_args
---@return og.Lines?
function M.lines_of(invocation)
  local first, last = vim.fn.getpos("'<"), vim.fn.getpos("'>")
  local is_selection = is_visual_range and first[2] == invocation.line1 and last[2] == invocation.line2
  is_visual_range = false
  if invocation.range == 0 then
    return nil
  end
  local part = is_selection and vim.fn.visualmode() == "v" and characters(first, last) or nil
  return { first = invocation.line1, last = invocation.line2, part = part }
end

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
  local part = lines and lines.part
  local about = { selection = part and part.text or selected and table.concat(selected, "\n") }
  -- The server cannot read a terminal or a scratch buffer, so it gets only the lines.
  if not is_known(buffer) then
    return about
  end
  about.uri = vim.uri_from_bufnr(buffer)
  if part then
    about.range = part.range
  elseif lines then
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

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("CmdlineLeave", {
    group = group,
    pattern = ":",
    callback = function()
      is_visual_range = vim.startswith(vim.fn.getcmdline(), "'<,'>")
    end,
  })
end

return M
