--- What stays below the transcript: the cost, the other conversations, the checks, and all that waits for the user.
local attempts = require("og.attempts")
local checks = require("og.checks")
local cost = require("og.cost")
local projects = require("og.projects")
local proposal = require("og.chat.proposal")
local render = require("og.chat.render")
local session = require("og.session")
local status = require("og.status")
local text = require("og.text")

local M = {}

local line = render.line

--- Past this, the start of a command may have scrolled out of sight.
local LONG_COMMAND = { lines = 5, bytes = 250 }
local BAR = { "▌", "OgQuestion" }
local REMEDIES = {
  login = "sign in",
  pickModel = "pick another model",
  settings = "open the settings",
  continue = "continue",
}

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
  if proposal.has_conflict(edits) then
    table.insert(lines, keys({ "gr", "have the model redo what is in conflict" }))
  end
  return lines
end

---@param state og.State
---@return og.Line[]
local function check_report(state)
  local lines = checks.lines(state)
  if #lines > 0 then
    table.insert(lines, 1, line(""))
    table.insert(
      lines,
      { chunks = keys({ "gc", "run again" }, { "Enter", "on a check: its output" }).chunks }
    )
  end
  return lines
end

---@param state og.State
---@return og.Line[]
local function attempt_report(state)
  local lines = attempts.lines(state)
  if #attempts.available(state) > 1 and not state.activity then
    table.insert(lines, { chunks = keys({ "gA", "switch to another attempt" }).chunks })
  end
  return #lines > 0 and vim.list_extend({ line("") }, lines) or {}
end

---@param state og.State
---@return og.Line[]
local function second_thoughts(state)
  local offers = { state.can_restore and { "gR", "restore what you rejected" } or nil }
  if state.holds_reasons then
    table.insert(offers, { "gS", "send your reasons now" })
  end
  return #offers > 0 and { line(""), { chunks = keys(unpack(offers)).chunks } } or {}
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
  local ask = text.one_line(approval.question or "Run this command?")
  if hunks > 0 then
    ask = ("Accept %s and %s"):format(text.count(hunks, "hunk"), (ask:gsub("^%u", string.lower)))
  end
  local _, breaks = approval.command:gsub("\n", "")
  add(ask, { approval.command })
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
  return lines
end

--- A muted line that ends with a key.
---@param content string
---@param key string
---@param action string
---@return og.Line
local function hint(content, key, action)
  return { chunks = { { content .. "  ", "OgMuted" }, { key, "OgKey" }, { " " .. action, "OgMuted" } } }
end

--- What the conversation has cost and changed, between turns.
---@param state og.State
---@return og.Line[]
local function account(state)
  local lines, usage = {}, state.usage
  if usage and usage.turn.requests > 0 and usage.turn.requests < usage.total.requests then
    table.insert(lines, line("Last turn: " .. cost.with_tokens(usage.turn), "OgMuted"))
  end
  if usage then
    table.insert(lines, line("In all: " .. cost.with_tokens(usage.total), "OgMuted"))
  end
  if state.last_applied then
    table.insert(lines, hint("Last change: " .. proposal.size(state.last_applied), "gC", "show"))
  end
  return #lines > 0 and vim.list_extend({ line("") }, lines) or {}
end

---@return og.Line[]
local function others()
  local lines = {}
  for _, other in ipairs(projects.active_others()) do
    local doing = status.describe(status.state_of(other), session.pending_hunks(other))
    local content = ("  %s%s  %s"):format(projects.prefix(other.project), session.name(other), doing)
    table.insert(lines, line(content, other.question and "OgWarning" or "OgMuted"))
  end
  return #lines > 0 and vim.list_extend({ line(""), hint("Also open", "gl", "switch") }, lines) or {}
end

--- What the user can do next, between turns.
---@param state og.State
---@return og.Line[]
local function next_step(state)
  if state.activity then
    return {}
  elseif REMEDIES[state.remedy] then
    return { line(""), keys({ "gm", REMEDIES[state.remedy] }) }
  elseif state.mode ~= "plan" then
    return {}
  end
  local has_reply = vim.iter(state.items):any(function(item)
    return item.kind == "reply"
  end)
  local leave = { "gp", "leave plan mode" }
  return {
    line(""),
    line("Plan mode: nothing is changed", "OgQuestion", BAR),
    has_reply and keys({ "go", "go ahead" }, leave) or keys(leave),
  }
end

---@param state og.State
---@return og.Line[]
function M.lines(state)
  local lines = {}
  if state.delay or (state.activity == "thinking" and not state.question) then
    lines = { line(""), line(text.one_line(state.delay or "thinking"), "OgMuted", { "…", "OgMuted" }) }
  elseif #state.items == 0 and not state.edits and not state.activity then
    lines = {
      line("Ask about this project, or for a change.", "OgMuted"),
      line("Enter sends, @ mentions a file, and g? is help.", "OgMuted"),
    }
  end
  vim.list_extend(lines, state.activity and {} or account(state))
  vim.list_extend(lines, others())
  if state.project.mismatch then
    vim.list_extend(
      lines,
      { line(""), line(text.one_line(state.project.mismatch), "OgWarning", { "!", "OgWarning" }) }
    )
  end
  vim.list_extend(lines, attempt_report(state))
  vim.list_extend(lines, check_report(state))
  vim.list_extend(lines, second_thoughts(state))
  local informing = #lines
  vim.list_extend(lines, state.edits and review(state.edits) or {})
  vim.list_extend(lines, next_step(state))
  vim.list_extend(lines, state.question and question(state.question) or {})
  if #lines > informing then
    table.insert(lines, line("Keys work in the chat, in Normal mode.", "OgMuted"))
  end
  return lines
end

return M
