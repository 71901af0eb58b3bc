--- Talking to the agent: prompts out, events in, and which conversation and model are open.
local chat = require("og.chat.window")
local client = require("og.client")
local diagnostics = require("og.diagnostics")
local notify = require("og.notify")
local session = require("og.session")
local status = require("og.status")
local text = require("og.text")

local M = {}

local VERDICTS = {
  supported = "tools work",
  unreliable = "tools are unreliable",
  unsupported = "cannot call tools",
}

--- The server answers these at once, so they never wait for a running turn.
local ANSWERED_AT_ONCE = { "/jobs", "/check", "/changes", "/revert" }

--- A conversation that only its events have told of, and whose start they have not shown.
---@type string?
local lacks_history

local function load_current()
  client.request("og/session", nil, session.load)
end

--- With the chat out of sight, what needs the user is a message too.
---@param event og.Event
local function announce(event)
  if event.error or event.kind == "error" or event.kind == "warning" then
    notify.warn(event.error or event.text)
  elseif event.type == "approvalOpened" and event.approval.kind ~= "edits" then
    notify.info("a command waits for you. See it with :Og chat")
  elseif event.type == "turnEnded" and session.state.worked_in_place then
    notify.info("files were changed in place. Review them with :Og changes")
  elseif event.type == "approvalOpened" or event.type == "turnEnded" then
    notify.info(session.state.edits and status.proposal() .. ". See :Og review" or "finished. See :Og chat")
  elseif event.kind == "review" or event.kind == "info" then
    notify.info(event.text)
  end
end

--- Outside a turn, only the user's own undo asks anything, and they are waiting for its result.
---@param event og.Event
---@return boolean
local function is_undo_question(event)
  return event.type == "approvalOpened" and event.approval.kind == "command" and not session.state.activity
end

---@param event og.Event
function M.receive(event)
  if not session.state.id then
    session.state.id, lacks_history = event.sessionId, event.sessionId
  end
  if event.type == "turnStarted" or event.kind == "prompt" then
    lacks_history = nil
  elseif event.type == "approvalOpened" and event.sessionId == lacks_history then
    -- The server took up a review that an earlier editor left. Notices may have come first.
    lacks_history = nil
    load_current()
  end
  -- A conversation that was left still reports the end of its turn.
  if event.sessionId == session.state.id then
    session.apply(event)
    if is_undo_question(event) then
      chat.show()
    elseif not chat.is_visible() then
      announce(event)
    end
  end
end

---@param prompt og.PromptParams
---@param on_failure? fun()
function M.ask(prompt, on_failure)
  chat.show()
  if session.state.activity and not vim.list_contains(ANSWERED_AT_ONCE, prompt.text:match("^%S*")) then
    session.steer(prompt.text)
  end
  diagnostics.flush()
  client.request("og/prompt", prompt, nil, on_failure)
end

function M.new()
  client.request("og/new", nil, session.load)
end

---@param id string
local function resume(id)
  -- Its events may arrive ahead of the answer.
  if id ~= session.state.id then
    session.reset(id)
  end
  client.request("og/session", { sessionId = id }, session.load, load_current)
end

--- Tells a new server which conversation is open. One with no prompt was never saved.
function M.reconnect()
  local is_saved = vim.iter(session.state.blocks):any(function(block)
    return block.kind == "prompt"
  end)
  if is_saved and session.state.id then
    resume(session.state.id)
  else
    session.reset()
  end
end

---@param choices table[]
---@param prompt string
---@param describe fun(choice: table): string
---@param choose fun(id: string)
local function pick(choices, prompt, describe, choose)
  vim.ui.select(choices, { prompt = prompt, format_item = describe }, function(choice)
    if choice then
      choose(choice.id)
    end
  end)
end

---@param id string Empty to pick from a list.
function M.resume(id)
  if id ~= "" then
    chat.show()
    return resume(id)
  end
  ---@type og.SessionsResult?
  local result = client.fetch("og/sessions")
  if result and #result.sessions == 0 then
    notify.info("this project has no saved conversation. Begin one with :Og ask")
  elseif result then
    ---@param saved og.ConversationSummary
    pick(result.sessions, "Resume a conversation", function(saved)
      return ("%s  %s"):format(saved.created:match("^[^T]*"), text.one_line(saved.title, 80))
    end, M.resume)
  end
end

---@param model og.ListedModel|og.ModelResult
---@return string
local function describe_model(model)
  local verdict = VERDICTS[model.tools] or "not probed"
  return ("%s (%s%s)"):format(text.one_line(model.id), model.current and "current, " or "", verdict)
end

---@param id string Empty to pick from a list.
function M.model(id)
  if id ~= "" then
    notify.info(("probing %s…"):format(id))
    ---@param model og.ModelResult
    return client.request("og/model", { id = id }, function(model)
      local message = "The model is now " .. describe_model(model)
      session.note(model.tools == "supported" and "info" or "warning", message)
      notify.info(message)
    end)
  end
  ---@type og.ModelsResult?
  local result = client.fetch("og/models")
  if result and #result.models == 0 then
    notify.warn("no model is on offer. Run :checkhealth og")
  elseif result then
    pick(result.models, "Pick a model", describe_model, M.model)
  end
end

return M
