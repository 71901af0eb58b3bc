--- The state of conversations in a few words. Each function gives "" if it has nothing to say.
local cost = require("og.cost")
local projects = require("og.projects")
local session = require("og.session")
local text = require("og.text")

local M = {}

local DELAY_WIDTH = 60
local STATES = { running = "running", waiting = "waiting for you" }

---@class og.Summary
---@field state og.ConversationState
---@field mode og.Mode
---@field hunks integer How many are pending.
---@field cost? number The conversation's dollars. Nil if they are unknown, or before the first reply.
---@field title string
---@field others integer How many conversations out of view are at work, or have something to decide.

---@param state og.State
---@return og.ConversationState
function M.state_of(state)
  return state.question and "waiting" or state.activity and "running" or "idle"
end

---@param state og.ConversationState
---@param hunks integer
---@return string
function M.describe(state, hunks)
  return text.join({ STATES[state] or "", hunks > 0 and text.count(hunks, "hunk") .. " pending" or "" }, ", ")
end

---@param state og.State
---@return string
function M.proposal(state)
  return state.edits and text.count(session.pending_hunks(state), "hunk") .. " to review" or ""
end

---@return string
function M.activity()
  local state = projects.shown()
  if state.question then
    return state.question.kind == "save" and "save to go on" or "command waits"
  elseif state.delay then
    -- A status line would take a percent sign for an item.
    return (text.one_line(state.delay, DELAY_WIDTH):gsub("%%", "％"))
  end
  return state.activity and state.activity .. "…" or M.proposal(state)
end

---@return string
function M.mode()
  return projects.shown().mode == "plan" and "plan mode" or ""
end

---@return string
function M.title()
  local state = projects.shown()
  return text.one_line(projects.prefix(state.project) .. state.title, vim.o.columns)
end

---@return string
function M.model()
  local state = projects.shown()
  return text.one_line(state.model or state.usage and state.usage.model or "")
end

--- The size of the last request, and the room that is left.
---@return string
local function context()
  local usage = projects.shown().usage
  if not usage then
    return ""
  end
  local used = cost.tokens(usage.input + usage.output)
  return ("%s used, %s cached, %s left"):format(used, cost.tokens(usage.cached), cost.tokens(usage.left))
end

--- That of the whole conversation.
---@return string
function M.cost()
  local usage = projects.shown().usage
  return usage and cost.of(usage.total) or ""
end

---@return string
function M.tokens_left()
  local usage = projects.shown().usage
  return usage and cost.tokens(usage.left) .. " left" or ""
end

---@return string
local function others()
  local waiting, running = 0, 0
  for _, state in ipairs(projects.active_others()) do
    if M.state_of(state) == "running" then
      running = running + 1
    else
      waiting = waiting + 1
    end
  end
  return text.join({
    waiting > 0 and text.count(waiting, "other") .. " waiting" or "",
    running > 0 and text.count(running, "other") .. " running" or "",
  }, ", ")
end

--- It holds no `%`, so any statusline can show it.
---@return string
function M.summary()
  if not projects.current then
    return ""
  end
  return text.join({ M.mode(), M.activity(), others(), context(), M.cost() }, " · ")
end

---@return og.Summary
function M.fields()
  if not projects.current then
    return { state = "idle", mode = "work", hunks = 0, title = "", others = 0 }
  end
  local state = projects.shown()
  local dollars = state.usage and state.usage.total.cost
  return {
    state = M.state_of(state),
    mode = state.mode,
    hunks = session.pending_hunks(state),
    cost = type(dollars) == "number" and dollars or nil,
    title = text.one_line(state.title),
    others = #projects.active_others(),
  }
end

---@param group integer
function M.setup(group)
  local shown
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "OgChanged",
    callback = function()
      local now = { M.summary(), M.title(), M.fields() }
      if not vim.deep_equal(now, shown) then
        shown = now
        vim.cmd.redrawstatus({ bang = true })
      end
    end,
  })
end

return M
