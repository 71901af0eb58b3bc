--- The open conversation, as the server's events describe it. Views redraw on its User events.
local M = {}

---@class og.Block A piece of the transcript.
---@field kind string `text`, `reasoning`, `tool`, `plan`, or a notice's kind.
---@field text string
---@field call? string A tool call's id.
---@field status? og.Status
---@field output? string
---@field exit? integer
---@field steps? og.PlanStep[]

---@class og.State
---@field id? string
---@field blocks og.Block[]
---@field activity? string Set while a turn runs.
---@field steering string[] Sent during the turn, and not yet taken up.
---@field usage? og.UsageEvent
---@field edits? og.EditsApproval
---@field question? og.CommandApproval|og.SaveApproval What the turn, or an undo, waits on.
---@field worked_in_place? boolean The last turn changed files with no review beforehand.

---@type og.State
M.state = { blocks = {}, steering = {} }

local ENDINGS = {
  cancelled = "Cancelled.",
  stepLimit = "Stopped at the step limit. Send a prompt to go on.",
  repeated = "Stopped, since the model kept repeating itself. Send a prompt to go on.",
}

--- Text streams in faster than it is worth drawing.
local DELAY_MS = { OgChanged = 40, OgReviewChanged = 0, OgFilesChanged = 40 }

---@type table<string, true?>
local due = {}

--- A burst of changes makes one announcement.
---@param pattern "OgChanged"|"OgReviewChanged"|"OgFilesChanged"
local function announce(pattern)
  if due[pattern] then
    return
  end
  due[pattern] = true
  vim.defer_fn(function()
    due[pattern] = nil
    vim.api.nvim_exec_autocmds("User", { pattern = pattern, modeline = false })
  end, DELAY_MS[pattern])
end

--- A block is replaced, never changed, so that a view can tell what to draw again.
---@param event og.TextEvent|og.ReasoningEvent
local function stream(event)
  local blocks = M.state.blocks
  local last = blocks[#blocks]
  if last and last.kind == event.type then
    blocks[#blocks] = { kind = event.type, text = last.text .. event.text }
  elseif event.text:find("%S") then
    table.insert(blocks, { kind = event.type, text = event.text })
  end
  M.state.activity = event.type == "text" and "answering" or "thinking"
end

---@param approval og.Approval
---@return "edits"|"question"
local function slot_of(approval)
  return approval.kind == "edits" and "edits" or "question"
end

---@param event og.ApprovalOpenedEvent|og.ApprovalChangedEvent
local function keep_approval(event)
  M.state[slot_of(event.approval)] = event.approval
  announce("OgReviewChanged")
end

---@type table<string, fun(event: og.Event)?>
local handlers = {
  text = stream,
  reasoning = stream,
  approvalOpened = keep_approval,
  approvalChanged = keep_approval,
}

---@param event og.ApprovalClosedEvent
function handlers.approvalClosed(event)
  for _, slot in ipairs({ "edits", "question" }) do
    if M.state[slot] and M.state[slot].id == event.approvalId then
      M.state[slot] = nil
    end
  end
  announce("OgReviewChanged")
end

---@param event og.ToolStartedEvent
function handlers.toolStarted(event)
  table.insert(M.state.blocks, { kind = "tool", text = event.summary, call = event.id })
  M.state.activity = "working"
end

---@param id string
---@param change fun(block: og.Block): table Gives the fields to replace.
local function update_call(id, change)
  local blocks = M.state.blocks
  for index = #blocks, 1, -1 do
    if blocks[index].call == id then
      blocks[index] = vim.tbl_extend("force", blocks[index], change(blocks[index]))
      return
    end
  end
end

---@param event og.ToolOutputEvent
function handlers.toolOutput(event)
  update_call(event.id, function(block)
    return { output = (block.output or "") .. event.text }
  end)
end

---@param event og.ToolFinishedEvent
function handlers.toolFinished(event)
  update_call(event.id, function()
    return { status = event.status, output = event.output, exit = event.exit }
  end)
  M.state.activity = "thinking"
end

---@param event og.PlanEvent
function handlers.plan(event)
  M.state.blocks = vim.tbl_filter(function(block)
    return block.kind ~= "plan"
  end, M.state.blocks)
  if #event.steps > 0 then
    table.insert(M.state.blocks, { kind = "plan", text = "", steps = event.steps })
  end
end

---@param event og.UsageEvent
function handlers.usage(event)
  M.state.usage = event
end

---@param event og.NoticeEvent
function handlers.notice(event)
  M.note(event.kind, event.text)
  if event.kind == "prompt" then
    -- An older server sends no `turnStarted`.
    M.state.activity, M.state.steering = "thinking", {}
  elseif event.kind == "review" then
    announce("OgFilesChanged")
  end
end

function handlers.turnStarted()
  M.state.activity = "thinking"
  M.state.worked_in_place = nil
end

function handlers.workedInPlace()
  M.state.worked_in_place = true
end

function handlers.idle()
  M.state.activity, M.state.steering = nil, {}
  announce("OgFilesChanged")
end

---@param event og.TurnEndedEvent
function handlers.turnEnded(event)
  M.state.activity, M.state.steering = nil, {}
  if event.error then
    M.note("error", event.error)
  elseif ENDINGS[event.reason] then
    M.note("info", ENDINGS[event.reason])
  end
end

---@param event og.Event
function M.apply(event)
  local handler = handlers[event.type]
  if handler then
    handler(event)
    announce("OgChanged")
  end
end

---@param kind string
---@param text string
function M.note(kind, text)
  table.insert(M.state.blocks, { kind = kind, text = text })
  announce("OgChanged")
end

---@param text string
function M.steer(text)
  table.insert(M.state.steering, text)
  announce("OgChanged")
end

--- Approvals and turns do not outlive their server.
function M.interrupt()
  M.state = { id = M.state.id, blocks = M.state.blocks, usage = M.state.usage, steering = {} }
  announce("OgChanged")
  announce("OgReviewChanged")
end

---@param id? string
function M.reset(id)
  M.state = { id = id, blocks = {}, steering = {} }
  M.interrupt()
end

---@param snapshot og.SessionResult
function M.load(snapshot)
  if snapshot.sessionId ~= M.state.id then
    M.reset(snapshot.sessionId)
  end
  M.state.blocks = {}
  vim.iter(snapshot.events):each(M.apply)
  M.state.activity = snapshot.busy and "thinking" or nil
  for _, approval in ipairs(snapshot.approvals) do
    -- An event that overtook the snapshot is the newer of the two.
    M.state[slot_of(approval)] = M.state[slot_of(approval)] or approval
  end
  announce("OgChanged")
  announce("OgReviewChanged")
end

return M
