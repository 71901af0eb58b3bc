--- The transcript as lines with highlights. It touches no buffer.
local text = require("og.text")

local M = {}

---@class og.Line
---@field chunks og.Chunks
---@field sign? [string, string] A model's text cannot put anything in the margin.

local OUTPUT_LINES = 5
local OUTPUT_WIDTH = 200
local COMMAND_TOOLS = { bash = true, job = true }
local TOOL_SIGNS = {
  ok = { "✓", "OgOk" },
  failed = { "✗", "OgError" },
  declined = { "–", "OgWarning" },
  cancelled = { "–", "OgMuted" },
}
local STEPS = {
  todo = { box = "[ ]", highlight = "OgStep" },
  doing = { box = "[>]", highlight = "OgPrompt" },
  done = { box = "[x]", highlight = "OgMuted" },
}
local STYLES = {
  prompt = { highlight = "OgPrompt", sign = { "❯", "OgPrompt" } },
  warning = { highlight = "OgWarning", sign = { "!", "OgWarning" } },
  error = { highlight = "OgError", sign = { "!", "OgError" } },
  reasoning = { highlight = "OgMuted" },
  text = {},
}
local ASIDE = { highlight = "OgMuted", sign = { "·", "OgMuted" } }

---@param content string
---@param highlight? string
---@param sign? [string, string]
---@return og.Line
function M.line(content, highlight, sign)
  return { chunks = { { content, highlight } }, sign = sign }
end

local line = M.line

---@param block og.Block
---@return og.Line[]
local function tool(block)
  local has_failed = (block.exit or 0) ~= 0
  local title = text.one_line(block.text) .. (has_failed and ("  (exit %d)"):format(block.exit) or "")
  local sign = TOOL_SIGNS[has_failed and "failed" or block.status] or { "…", "OgMuted" }
  local lines = { line(title, "OgMuted", sign) }
  local has_run = block.status == "ok" and COMMAND_TOOLS[block.text:match("^%S*")]
  local is_running = block.status == nil
  if not (block.output or ""):find("%S") then
    return lines
  end
  if block.is_open then
    for _, content in ipairs(text.lines(block.output)) do
      table.insert(lines, line("  │ " .. content, "OgMuted"))
    end
  elseif is_running or has_run or block.status == "failed" then
    local output = text.lines(vim.trim(block.output))
    if #output > OUTPUT_LINES then
      local fold = ("  ⋮ %s  "):format(text.count(#output - OUTPUT_LINES, "line"))
      table.insert(lines, { chunks = { { fold, "OgMuted" }, { "Enter", "OgKey" }, { " opens", "OgMuted" } } })
    end
    for index = math.max(1, #output - OUTPUT_LINES + 1), #output do
      table.insert(lines, line("  │ " .. text.one_line(output[index], OUTPUT_WIDTH), "OgMuted"))
    end
  end
  return lines
end

--- The indent makes it a code block, in which Markdown means nothing.
---@param block og.Block
---@return og.Line[]
local function plan(block)
  return vim.tbl_map(function(step)
    local style = STEPS[step.state] or STEPS.todo
    return line(("    %s %s"):format(style.box, text.one_line(step.text)), style.highlight)
  end, block.steps)
end

---@param block og.Block
---@return og.Line[]
local function prose(block)
  local style, lines, fence = STYLES[block.kind] or ASIDE, {}, nil
  for index, content in ipairs(text.lines(vim.trim(block.text))) do
    lines[index] = line(content, style.highlight, index == 1 and style.sign or nil)
    local ticks = content:match("^```+")
    if ticks and (not fence or #ticks >= #fence) then
      fence = not fence and ticks or nil
    end
  end
  -- An open fence would colour all that follows as code.
  if fence then
    table.insert(lines, line(fence, style.highlight))
  end
  return lines
end

---@param block og.Block
---@param previous? og.Block
---@return og.Line[]
function M.block(block, previous)
  local lines = block.kind == "tool" and tool(block) or block.kind == "plan" and plan(block) or prose(block)
  if previous and (previous.kind ~= block.kind or block.kind == "prompt") then
    table.insert(lines, 1, line(""))
  end
  return lines
end

return M
