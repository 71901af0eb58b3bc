--- Talking to the agent: prompts, and which conversation is in view.
local chat = require("og.chat.window")
local client = require("og.client")
local diagnostics = require("og.diagnostics")
local notify = require("og.notify")
local projects = require("og.projects")
local redraw = require("og.redraw")
local session = require("og.session")

local M = {}

--- The server answers these at once, so they never wait for a running turn.
local ANSWERED_AT_ONCE = {
  "/changes",
  "/check",
  "/cost",
  "/draft",
  "/fork",
  "/jobs",
  "/plan",
  "/revert",
  "/skills",
  "/turns",
}

---@param state og.State
local function find_last_applied(state)
  ---@param changes og.ChangesResult
  client.request(state, "og/changes", nil, function(changes)
    local batch = vim.iter(changes.batches):rfind(function(listed)
      return not listed.undone
    end)
    state.last_applied = batch and batch.files
    redraw.chat()
  end)
end

--- Makes it the server's current conversation, which code actions go to, and fetches what it lacks.
---@param state og.State
---@param on_failure? fun()
local function enter(state, on_failure)
  ---@param snapshot og.SessionResult
  client.request(state, "og/session", nil, function(snapshot)
    if state.lacks_history then
      session.load(state, snapshot)
    end
    state.mode = snapshot.mode
    find_last_applied(state)
  end, on_failure)
end

--- Fetches what the events of the shown conversation do not tell.
---@param state og.State
function M.refresh(state)
  if state.lacks_history then
    enter(state)
  else
    find_last_applied(state)
  end
end

--- Puts a conversation in the chat, and says so if the one that leaves it has work open.
---@param state og.State
function M.show(state)
  local left = projects.shown()
  if left == state then
    return
  end
  projects.show(state)
  if session.is_active(left) then
    notify.info(("%s stays open. :Og resume leads back to it"):format(session.name(left)))
  end
end

---@param state og.State
function M.switch(state)
  local left = projects.shown()
  M.show(state)
  enter(state, function()
    -- There is no such conversation, so the chat goes back, and takes the error along.
    if state.title == "" and state ~= left and state == projects.shown() then
      vim.list_extend(left.blocks, state.blocks)
      projects.remove_conversation(state)
      projects.show(left)
    end
  end)
end

--- Goes to a conversation that is open or saved.
---@param project og.Project
---@param id string
function M.resume(project, id)
  local state = projects.find_conversation(project, id) or projects.add_conversation(project, id)
  -- A terminal may have gone on with it.
  state.lacks_history = state.lacks_history or not state.activity
  M.switch(state)
end

function M.new()
  local state = projects.add_conversation(projects.shown().project)
  M.show(state)
  client.open(state, "og/new")
end

--- Sends a prompt to the shown conversation, and leaves the windows as they are.
---@param prompt og.PromptParams
---@param on_failure? fun()
function M.send(prompt, on_failure)
  local state = projects.shown()
  if state.activity and not vim.list_contains(ANSWERED_AT_ONCE, prompt.text:match("^%S*")) then
    table.insert(state.steering, prompt.text)
    redraw.chat()
  end
  diagnostics.flush()
  ---@param result og.PromptResult
  client.request(state, "og/prompt", prompt, function(result)
    -- The prompt was `/fork`.
    if result.sessionId ~= state.id then
      M.resume(state.project, result.sessionId)
    end
  end, function()
    state.steering = vim.tbl_filter(function(queued)
      return queued ~= prompt.text
    end, state.steering)
    if on_failure then
      on_failure()
    end
  end)
end

---@param prompt og.PromptParams
---@param on_failure? fun()
function M.ask(prompt, on_failure)
  chat.show()
  M.send(prompt, on_failure)
end

--- A conversation that is at work or planning cannot take a quick edit, so a new one does.
---@param prompt og.PromptParams
function M.edit_quickly(prompt)
  local state = projects.shown()
  if state.activity or state.mode == "plan" then
    M.new()
  end
  M.send(vim.tbl_extend("error", prompt, { quick = true }))
end

---@param mode og.PromptMode
function M.set_mode(mode)
  client.request(projects.shown(), "og/mode", { mode = mode }, function()
    notify.info(mode == "plan" and "plan mode is on. :Og go goes ahead with the plan" or "plan mode is off")
  end)
end

--- Tells a new server which conversations were open. One with no prompt was never saved.
---@param project og.Project
function M.reconnect(project)
  local shown = project.shown
  project.conversations = vim.tbl_filter(function(state)
    return state.title ~= ""
  end, project.conversations)
  if shown.title == "" then
    project.shown = projects.add_conversation(project)
    client.open(project.shown, "og/session")
    return redraw.review()
  end
  for _, state in ipairs(project.conversations) do
    if state ~= shown and state.had_review then
      client.request(state, "og/session")
    end
  end
  enter(shown)
end

return M
