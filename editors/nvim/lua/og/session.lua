--- One conversation, as the server's events describe it.
local redraw = require("og.redraw")
local text = require("og.text")

local M = {}

---@class og.Block A piece of the transcript.
---@field kind string `text`, `reasoning`, `tool`, `plan`, or a notice's kind.
---@field text string
---@field call? string A tool call's id.
---@field status? og.Status
---@field output? string
---@field exit? integer
---@field steps? og.PlanStep[]
---@field is_open? boolean The user has unfolded its output.

---@class og.State
---@field project og.Project
---@field id? string Nil until the server has opened it.
---@field waiting? fun(failure?: string)[] Requests that wait for the id.
---@field title string Empty before the first prompt.
---@field mode og.Mode
---@field blocks og.Block[]
---@field lacks_history? boolean The blocks are not the whole conversation.
---@field activity? string Set while a turn runs.
---@field delay? string What the turn is waiting for, in the server's words.
---@field steering string[] Sent during the turn, and not yet taken up.
---@field usage? og.UsageEvent|og.UsageView
---@field edits? og.EditsApproval
---@field had_review? boolean Hunks were pending when its server stopped.
---@field question? og.CommandApproval|og.SaveApproval What the turn, or an undo, waits on.
---@field worked_in_place? boolean The last turn changed files with no review beforehand.
---@field last_applied? og.FileDiff[] The latest changes that are in the files.
---@field remedy? og.Remedy What mends the error that ended the last turn.
---@field rewound_prompt? string The prompt that a rewind took back, for the user to edit.

local TITLE_WIDTH = 24
local ENDINGS = {
  cancelled = "Cancelled.",
  stepLimit = "Stopped at the step limit. Send a prompt to go on.",
  costLimit = "Stopped at the cost limit. Send a prompt to go on.",
  repeated = "Stopped, since the model kept repeating itself. Send a prompt to go on.",
}

---@param project og.Project
---@param id? string
---@return og.State
function M.new(project, id)
  return { project = project, id = id, title = "", mode = "work", blocks = {}, steering = {} }
end

--- A block is replaced, never changed, so that a view can tell what to draw again.
---@param state og.State
---@param event og.TextEvent|og.ReasoningEvent
local function stream(state, event)
  local blocks = state.blocks
  local last = blocks[#blocks]
  if last and last.kind == event.type then
    blocks[#blocks] = { kind = event.type, text = last.text .. event.text }
  elseif event.text:find("%S") then
    table.insert(blocks, { kind = event.type, text = event.text })
  end
  state.activity = event.type == "text" and "answering" or "thinking"
end

---@param approval og.Approval
---@return "edits"|"question"
local function slot_of(approval)
  return approval.kind == "edits" and "edits" or "question"
end

---@param state og.State
---@param event og.ApprovalOpenedEvent|og.ApprovalChangedEvent
local function keep_approval(state, event)
  state[slot_of(event.approval)] = event.approval
  redraw.review()
end

---@type table<string, fun(state: og.State, event: og.Event)?>
local handlers = {
  text = stream,
  reasoning = stream,
  approvalOpened = keep_approval,
  approvalChanged = keep_approval,
}

---@param event og.ApprovalClosedEvent
function handlers.approvalClosed(state, event)
  for _, slot in ipairs({ "edits", "question" }) do
    if state[slot] and state[slot].id == event.approvalId then
      state[slot] = nil
    end
  end
  redraw.review()
end

---@param event og.ToolStartedEvent
function handlers.toolStarted(state, event)
  table.insert(state.blocks, { kind = "tool", text = event.summary, call = event.id })
  state.activity = "working"
end

---@param blocks og.Block[]
---@param id string
---@param change fun(block: og.Block): table Gives the fields to replace.
local function update_call(blocks, id, change)
  for index = #blocks, 1, -1 do
    if blocks[index].call == id then
      blocks[index] = vim.tbl_extend("force", blocks[index], change(blocks[index]))
      return
    end
  end
end

---@param event og.ToolOutputEvent
function handlers.toolOutput(state, event)
  update_call(state.blocks, event.id, function(block)
    return { output = (block.output or "") .. event.text }
  end)
end

---@param event og.ToolFinishedEvent
function handlers.toolFinished(state, event)
  update_call(state.blocks, event.id, function()
    return { status = event.status, output = event.output, exit = event.exit }
  end)
  state.activity = "thinking"
end

---@param event og.PlanEvent
function handlers.plan(state, event)
  state.blocks = vim.tbl_filter(function(block)
    return block.kind ~= "plan"
  end, state.blocks)
  if #event.steps > 0 then
    table.insert(state.blocks, { kind = "plan", text = "", steps = event.steps })
  end
end

---@param event og.UsageEvent
function handlers.usage(state, event)
  state.usage = event
end

---@param event og.ActivityEvent
function handlers.activity(state, event)
  state.delay = event.text
end

---@param event og.ModeEvent
function handlers.mode(state, event)
  state.mode = event.mode
end

---@param event og.NoticeEvent
function handlers.notice(state, event)
  M.note(state, event.kind, event.text)
  if event.kind == "prompt" then
    -- An older server sends no `turnStarted`.
    state.activity, state.steering = "thinking", {}
    state.title = state.title ~= "" and state.title or event.text
  elseif event.kind == "review" then
    redraw.applied()
  end
end

---@param event og.TurnStartedEvent
function handlers.turnStarted(state, event)
  state.activity = "thinking"
  state.worked_in_place, state.remedy, state.rewound_prompt = nil, nil, nil
  if event.turn == 1 then
    state.lacks_history = nil
  end
  if state.usage then
    state.usage.turn =
      { requests = 0, input = 0, cached = 0, cacheWrite = 0, output = 0, cost = 0, knownCost = 0 }
  end
end

function handlers.workedInPlace(state)
  state.worked_in_place = true
end

---@param event og.RewoundEvent
function handlers.rewound(state, event)
  state.lacks_history, state.rewound_prompt = true, event.prompt
  state.worked_in_place, state.remedy = nil, nil
end

function handlers.redone(state)
  state.lacks_history, state.rewound_prompt = true, nil
end

function handlers.idle(state)
  state.activity, state.steering = nil, {}
  redraw.applied()
end

---@param event og.TurnEndedEvent
function handlers.turnEnded(state, event)
  state.activity, state.steering, state.remedy = nil, {}, event.remedy
  if event.error then
    M.note(state, "error", event.error)
  elseif ENDINGS[event.reason] then
    M.note(state, "info", ENDINGS[event.reason])
  end
end

---@param state og.State
---@param event og.Event
function M.apply(state, event)
  local handler = handlers[event.type]
  if handler then
    state.delay = nil
    handler(state, event)
    redraw.chat()
  end
end

---@param state og.State
---@param kind string
---@param message string
function M.note(state, kind, message)
  table.insert(state.blocks, { kind = kind, text = message })
  redraw.chat()
end

--- The user has done what the last error asked for, so the next step is to go on.
---@param state og.State
---@param remedy og.Remedy
function M.mended(state, remedy)
  if state.remedy == remedy then
    state.remedy = "continue"
    redraw.chat()
  end
end

--- Approvals and turns do not outlive their server.
---@param state og.State
function M.interrupt(state)
  state.activity, state.delay, state.steering = nil, nil, {}
  state.had_review = state.edits ~= nil
  state.edits, state.question, state.worked_in_place = nil, nil, nil
  state.lacks_history = true
  redraw.review()
end

---@param state og.State
---@param snapshot og.SessionResult
function M.load(state, snapshot)
  -- Events tell whether a turn runs, and may be newer than the snapshot.
  local activity, rewound_prompt = state.activity, state.rewound_prompt
  state.blocks, state.remedy = {}, nil
  for _, event in ipairs(snapshot.events) do
    M.apply(state, event)
    if event.kind == "prompt" then
      state.remedy = nil
    end
  end
  state.title, state.mode, state.rewound_prompt = snapshot.title, snapshot.mode, rewound_prompt
  state.usage = snapshot.usage ~= vim.NIL and snapshot.usage --[[@as og.UsageView]] or nil
  state.activity = activity
  -- A snapshot lacks the answer that is streaming, so it is taken again after the turn.
  state.lacks_history = snapshot.busy or activity ~= nil
  for _, approval in ipairs(snapshot.approvals) do
    -- An event that overtook the snapshot is the newer of the two.
    state[slot_of(approval)] = state[slot_of(approval)] or approval
  end
  redraw.review()
end

---@param state og.State
---@return integer
function M.pending_hunks(state)
  local count = 0
  for _, file in ipairs(state.edits and state.edits.files or {}) do
    count = count + #file.hunks
  end
  return count
end

--- Whether it is at work, or has something for the user to decide.
---@param state og.State
---@return boolean
function M.is_active(state)
  return (state.activity or state.edits or state.question) ~= nil
end

--- Its title, short and in quotes.
---@param state og.State
---@return string
function M.name(state)
  return state.title == "" and "a conversation"
    or ("“%s”"):format(text.one_line(state.title, TITLE_WIDTH))
end

return M
