--- One conversation, as the server's events describe it.
local redraw = require("og.redraw")
local text = require("og.text")

local M = {}

---@class og.State
---@field project og.Project
---@field id? string Nil until the server has opened it.
---@field waiting? fun(failure?: string)[] Requests that wait for the id.
---@field title string Empty before the first prompt.
---@field mode og.Mode
---@field model? string The one that the user has picked over the config's.
---@field items og.Item[] The server's transcript, with the plugin's own notes, which have no id.
---@field lacks_history? boolean The items may not be the whole conversation.
---@field activity? string Set while a turn runs.
---@field delay? string What the turn is waiting for, in the server's words.
---@field is_sending? boolean A prompt is on its way to the server.
---@field has_news? boolean A turn ended, or something went wrong, since it was last shown.
---@field has_changes_open? boolean A window lists its applied changes.
---@field has_jobs? boolean It has started a background job, which may still run.
---@field usage? og.UsageEvent|og.UsageView
---@field edits? og.EditsApproval
---@field checks? { checks: og.CheckView[], report: og.CheckLine[] } Nil until the server has told of them.
---@field had_review? boolean Hunks were pending when its server stopped.
---@field question? og.CommandApproval|og.SaveApproval What the turn, or an undo, waits on.
---@field attempts? og.AttemptView[] Those at the latest task.
---@field can_restore? boolean Hunks were rejected here since the last turn began.
---@field holds_reasons? boolean Their reasons wait to be sent.
---@field last_applied? og.FileDiff[] The latest changes that are in the files.
---@field remedy? og.Remedy What mends the error that ended the last turn.
---@field rewound_prompt? string The prompt that a rewind took back, for the user to edit.

local TITLE_WIDTH = 24
local ACTIVITIES = { reply = "answering", reasoning = "thinking", tool = "working" }

---@param project og.Project
---@param id? string
---@return og.State
function M.new(project, id)
  return { project = project, id = id, title = "", mode = "work", items = {} }
end

---@param state og.State
---@param id og.ItemId
---@return integer?
local function index_of(state, id)
  for index = #state.items, 1, -1 do
    if state.items[index].id == id then
      return index
    end
  end
end

--- An item is replaced, never changed, so that a view can tell what to draw again.
---@param state og.State
---@param event og.ItemAddedEvent|og.ItemChangedEvent
local function put_item(state, event)
  local item = event.item
  state.items[index_of(state, item.id) or #state.items + 1] = item
  if item.kind == "prompt" and state.title == "" then
    state.title = item.text
  elseif item.kind == "tool" then
    state.activity = state.activity and (item.state == "running" and "working" or "thinking")
    state.has_jobs = state.has_jobs
      or (item.name == "bash" and vim.tbl_get(item, "arguments", "background") == true)
  elseif item.level == "review" then
    redraw.applied()
  end
end

---@param state og.State
---@param event og.ItemsReplacedEvent|og.SessionResult
local function replace_items(state, event)
  state.items = event.items
  -- An error's remedy is on offer until the next prompt.
  local last = vim.iter(state.items):rfind(function(item)
    return item.kind == "ending" or item.kind == "prompt"
  end)
  state.remedy = last and last.remedy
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
  itemAdded = put_item,
  itemChanged = put_item,
  itemsReplaced = replace_items,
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

---@param event og.ItemExtendedEvent
function handlers.itemExtended(state, event)
  local index, field = index_of(state, event.id), event.kind == "tool" and "output" or "text"
  if index then
    local item = state.items[index]
    state.items[index] = vim.tbl_extend("force", item, { [field] = item[field] .. event.text })
  end
  state.activity = state.activity and ACTIVITIES[event.kind]
end

---@param event og.ItemRemovedEvent
function handlers.itemRemoved(state, event)
  local index = index_of(state, event.id)
  if index then
    table.remove(state.items, index)
  end
  state.activity = state.activity and "thinking"
end

---@param event og.ChecksEvent
function handlers.checks(state, event)
  state.checks = { checks = event.checks, report = event.report }
  redraw.review()
end

---@param event og.AttemptsEvent
function handlers.attempts(state, event)
  state.attempts = event.attempts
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

function handlers.turnStarted(state)
  state.activity = "thinking"
  state.remedy, state.rewound_prompt, state.can_restore, state.holds_reasons = nil, nil, nil, nil
  if state.usage then
    state.usage.turn = {
      requests = 0,
      input = 0,
      cached = 0,
      cacheWrite = 0,
      output = 0,
      cost = 0,
      knownCost = 0,
      isEstimate = false,
    }
  end
end

---@param event og.RewoundEvent
function handlers.rewound(state, event)
  state.rewound_prompt = event.prompt
end

function handlers.redone(state)
  state.rewound_prompt = nil
end

function handlers.idle(state)
  state.activity = nil
  redraw.applied()
end

---@param event og.TurnEndedEvent
function handlers.turnEnded(state, event)
  state.activity, state.remedy = nil, event.remedy
end

--- The checks, the review and og's notices go on changing while a turn waits.
---@param event og.Event
---@return boolean
local function ends_wait(event)
  local kind = event.item and event.item.kind or event.type
  return not vim.list_contains({ "checks", "attempts", "approvalChanged", "notice", "prompt" }, kind)
end

---@param state og.State
---@param event og.Event
function M.apply(state, event)
  local handler = handlers[event.type]
  if handler then
    state.delay = not ends_wait(event) and state.delay or nil
    handler(state, event)
    redraw.chat()
  end
end

--- Adds a message of the plugin's own to the chat.
---@param state og.State
---@param level og.NoticeKind
---@param message string
function M.note(state, level, message)
  table.insert(state.items, { kind = "notice", level = level, text = message })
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

--- Approvals, turns, jobs and the ids of items do not outlive their server.
---@param state og.State
function M.interrupt(state)
  state.activity, state.delay, state.has_jobs = nil, nil, nil
  state.had_review = state.edits ~= nil
  state.edits, state.question, state.attempts, state.checks = nil, nil, nil, nil
  state.can_restore, state.holds_reasons = nil, nil
  state.lacks_history = true
  redraw.review()
end

---@param state og.State
---@param snapshot og.SessionResult
function M.load(state, snapshot)
  state.mode = snapshot.mode
  state.model = snapshot.model ~= vim.NIL and snapshot.model --[[@as string]] or nil
  state.checks = state.checks or { checks = snapshot.checks, report = snapshot.checkReport }
  state.attempts = state.attempts or snapshot.attempts
  redraw.review()
  if not state.lacks_history then
    return
  end
  replace_items(state, snapshot)
  state.title = snapshot.title
  state.usage = snapshot.usage ~= vim.NIL and snapshot.usage --[[@as og.UsageView]] or nil
  -- A running turn's events may overtake the snapshot, so it is taken again after the turn.
  state.lacks_history = snapshot.busy or state.activity ~= nil
  for _, approval in ipairs(snapshot.approvals) do
    -- An event that overtook the snapshot is the newer of the two.
    state[slot_of(approval)] = state[slot_of(approval)] or approval
  end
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
