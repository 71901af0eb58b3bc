--- The conversation as lines with highlights. It touches no buffer.
local proposal = require("og.chat.proposal")
local text = require("og.text")

local M = {}

---@class og.Line
---@field chunks og.Chunks
---@field sign? [string, string] A model's text cannot put anything in the margin.

local OUTPUT_LINES = 5
local OUTPUT_WIDTH = 200
--- Past this, the start of a command may have scrolled out of sight.
local LONG_COMMAND = { lines = 5, bytes = 250 }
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
local BAR = { "▌", "OgQuestion" }
--- The key for each offer, and what it means.
local OFFERS = {
  inPlace = {
    "gw",
    "work in place for this turn: edits and sandboxed commands go ahead, and you review afterwards",
  },
  draft = { "gW", "use drafts from now on" },
}

---@param content string
---@param highlight? string
---@param sign? [string, string]
---@return og.Line
local function line(content, highlight, sign)
  return { chunks = { { content, highlight } }, sign = sign }
end

---@param block og.Block
---@return og.Line[]
local function tool(block)
  local has_failed = (block.exit or 0) ~= 0
  local title = text.one_line(block.text) .. (has_failed and ("  (exit %d)"):format(block.exit) or "")
  local sign = TOOL_SIGNS[has_failed and "failed" or block.status] or { "…", "OgMuted" }
  local lines = { line(title, "OgMuted", sign) }
  local has_run = block.status == "ok" and COMMAND_TOOLS[block.text:match("^%S*")]
  local is_running = block.status == nil
  if (block.output or ""):find("%S") and (is_running or has_run or block.status == "failed") then
    local output = text.lines(vim.trim(block.output))
    if #output > OUTPUT_LINES then
      table.insert(lines, line("  ⋮ " .. text.count(#output - OUTPUT_LINES, "line"), "OgMuted"))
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

---@param ... [string, string] Each a key and what it does.
---@return og.Line
local function keys(...)
  local chunks = {}
  for index, key in ipairs({ ... }) do
    vim.list_extend(
      chunks,
      { { (index > 1 and "  " or "") .. key[1], "OgKey" }, { " " .. key[2], "OgMuted" } }
    )
  end
  return { chunks = chunks, sign = BAR }
end

---@param edits og.EditsApproval
---@return og.Line[]
local function review(edits)
  local lines = { line(""), line("Proposed changes", "OgQuestion", BAR) }
  local function add(rows)
    for _, chunks in ipairs(rows) do
      table.insert(lines, { chunks = chunks, sign = BAR })
    end
  end
  add(proposal.files(edits))
  add(proposal.ignored(edits))
  table.insert(lines, keys({ "gd", "review" }, { "ga", "accept all" }, { "gx", "reject all" }))
  local checks = proposal.checks(edits)
  if #checks > 0 then
    table.insert(lines, line("Checks", "OgQuestion", BAR))
    add(checks)
    table.insert(lines, keys({ "gc", "run them again" }))
  end
  return lines
end

---@return og.Line[]
local function in_place_review()
  return {
    line(""),
    line("This turn changed your files in place", "OgQuestion", BAR),
    keys({ "gC", "keep or revert each hunk" }),
  }
end

--- The command is whole, and exact to the character.
---@param approval og.CommandApproval|og.SaveApproval
---@return og.Line[]
local function question(approval)
  local lines = { line("") }
  local function add(heading, items)
    table.insert(lines, line(heading, "OgQuestion", BAR))
    for _, item in ipairs(items) do
      for content in vim.gsplit(text.visible(item), "\n") do
        table.insert(lines, line("  " .. content, "OgCommand", BAR))
      end
    end
  end
  if approval.kind == "save" then
    add("This command waits for a save", { approval.command })
    add("Save these, with your own changes?", approval.paths)
    table.insert(lines, keys({ "gs", "save" }, { "gn", "deny" }))
    return lines
  elseif approval.kind ~= "command" then
    return {}
  end
  local hunks = approval.acceptsHunks
  local ask = hunks > 0 and ("Accept %s and run"):format(text.count(hunks, "hunk")) or "Run"
  local _, breaks = approval.command:gsub("\n", "")
  add(ask .. " this command?", { approval.command })
  if breaks >= LONG_COMMAND.lines or #approval.command > LONG_COMMAND.bytes then
    local size = text.count(breaks + 1, "line") .. ", " .. text.count(#approval.command, "byte")
    add(("It has %s: read from its start"):format(size), {})
  end
  if approval.warning then
    add("Warning", { approval.warning })
  end
  if #approval.rules > 0 then
    add("“Always” also allows, from now on", approval.rules)
    table.insert(lines, keys({ "gy", "run once" }, { "gY", "always" }, { "gn", "deny" }))
  else
    table.insert(lines, keys({ "gy", "run once" }, { "gn", "deny" }))
  end
  if OFFERS[approval.offer] then
    table.insert(lines, keys(OFFERS[approval.offer]))
  end
  return lines
end

--- What is still open. It stays below the transcript.
---@param state og.State
---@return og.Line[]
function M.footer(state)
  if #state.blocks == 0 and not state.edits then
    return {
      line("Ask about this project, or for a change.", "OgMuted"),
      line("Enter sends, @ mentions a file, and g? is help.", "OgMuted"),
    }
  end
  local lines = {}
  if state.activity == "thinking" and not state.question then
    lines = { line(""), line("thinking", "OgMuted", { "…", "OgMuted" }) }
  end
  for _, prompt in ipairs(state.steering) do
    vim.list_extend(
      lines,
      { line(""), line("Queued: " .. text.one_line(prompt), "OgMuted", { "❯", "OgMuted" }) }
    )
  end
  vim.list_extend(lines, state.worked_in_place and in_place_review() or {})
  vim.list_extend(lines, state.edits and review(state.edits) or {})
  vim.list_extend(lines, state.question and question(state.question) or {})
  if state.edits or state.question or state.worked_in_place then
    table.insert(lines, line("Keys work in the chat, in Normal mode.", "OgMuted"))
  end
  return lines
end

return M
