--- The transcript as lines with highlights. It touches no buffer.
local text = require("og.text")

local M = {}

---@class og.Line
---@field chunks og.Chunks
---@field sign? [string, string] A model's text cannot put anything in the margin.
---@field check? string The check whose output Enter opens.

local OUTPUT_LINES = 5
local OUTPUT_WIDTH = 200
local COMMAND_TOOLS = { bash = true, job = true }
local TOOL_SIGNS = {
  done = { "✓", "OgOk" },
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
  reply = {},
}
--- The label of a prompt that the model has not heard.
local UNHEARD = { queued = "Queued: ", cancelled = "Not sent: " }
local ENDINGS = {
  cancelled = "Cancelled.",
  stepLimit = "Stopped at the step limit. Send a prompt to go on.",
  costLimit = "Stopped at the cost limit. Send a prompt to go on.",
  repeated = "Stopped, since the model kept repeating itself. Send a prompt to go on.",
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

---@param item og.ToolItem
---@param is_open? boolean The user has unfolded its output.
---@return og.Line[]
local function tool(item, is_open)
  local has_failed = type(item.exit) == "number" and item.exit ~= 0
  local title = text.one_line(item.summary) .. (has_failed and ("  (exit %d)"):format(item.exit) or "")
  local sign = TOOL_SIGNS[has_failed and "failed" or item.state] or { "…", "OgMuted" }
  local lines = { line(title, "OgMuted", sign) }
  local has_run = item.state == "done" and COMMAND_TOOLS[item.name]
  if not item.output:find("%S") then
    return lines
  end
  if is_open then
    for _, content in ipairs(text.lines(item.output)) do
      table.insert(lines, line("  │ " .. content, "OgMuted"))
    end
  elseif has_run or item.state == "running" or item.state == "failed" then
    local output = text.lines(vim.trim(item.output))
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
---@param item og.PlanItem
---@return og.Line[]
local function plan(item)
  return vim.tbl_map(function(step)
    local style = STEPS[step.state] or STEPS.todo
    return line(("    %s %s"):format(style.box, text.one_line(step.text)), style.highlight)
  end, item.steps)
end

--- Whether it answers `/output`.
---@param item og.Item
---@return boolean
local function is_check_output(item)
  return item.kind == "notice" and item.text:find("^%$ .*\n") ~= nil
end

--- It is indented as a plan is, for the same reason.
---@param output string
---@return og.Line[]
local function plain(output)
  return vim.tbl_map(function(content)
    return line("    " .. content, "OgMuted")
  end, text.lines(output))
end

---@param markdown string
---@param style { highlight?: string, sign?: [string, string] }
---@return og.Line[]
local function prose(markdown, style)
  local lines, fence = {}, nil
  for index, content in ipairs(markdown:find("%S") and text.lines(vim.trim(markdown)) or {}) do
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

--- The command that acts on a notice, and what it does.
---@param remedy? og.NoticeRemedy
---@return string? command, string? effect
function M.remedy(remedy)
  if not remedy then
    return
  elseif remedy.kind == "save" then
    return ":Og save", "saves, with your own changes"
  elseif remedy.kind == "reload" then
    return ":Og reload", "takes the text on disk"
  elseif remedy.kind == "openJob" then
    return (":Og jobs open %d"):format(remedy.job), "shows it in your browser"
  end
end

---@param item og.Item
---@param is_open? boolean
---@return og.Line[]
local function body(item, is_open)
  if item.kind == "tool" then
    return tool(item, is_open)
  elseif item.kind == "plan" then
    return plan(item)
  elseif is_check_output(item) then
    return plain(item.text)
  elseif item.kind == "ending" then
    return type(item.error) == "string" and prose(item.error --[[@as string]], STYLES.error)
      or prose(ENDINGS[item.reason] or "", ASIDE)
  elseif item.kind == "prompt" and UNHEARD[item.state] then
    return prose(UNHEARD[item.state] .. item.text, { highlight = "OgMuted", sign = { "❯", "OgMuted" } })
  end
  local lines = prose(item.text or "", STYLES[item.level or item.kind] or ASIDE)
  local command, effect = M.remedy(item.remedy --[[@as og.NoticeRemedy?]])
  if command then
    table.insert(lines, { chunks = { { command, "OgKey" }, { " " .. effect, "OgMuted" } } })
  end
  return lines
end

---@param item og.Item
---@param previous? og.Item
---@param is_open? boolean The user has unfolded its output.
---@return og.Line[]
function M.item(item, previous, is_open)
  local lines = body(item, is_open)
  -- Calls stand together, and so do notices of one level.
  local joins = previous
    and previous.kind == item.kind
    and previous.level == item.level
    and (item.kind == "tool" or item.kind == "notice")
    and not (is_check_output(item) or is_check_output(previous))
  if previous and not joins and #lines > 0 then
    table.insert(lines, 1, line(""))
  end
  return lines
end

return M
