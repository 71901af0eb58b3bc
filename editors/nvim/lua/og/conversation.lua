--- Talking to the agent: prompts, and which conversation is in view.
local chat = require("og.chat.window")
local client = require("og.client")
local diagnostics = require("og.diagnostics")
local files = require("og.files")
local images = require("og.images")
local notify = require("og.notify")
local projects = require("og.projects")
local redraw = require("og.redraw")
local session = require("og.session")

local M = {}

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

--- Closes a conversation that is out of view, unless that would stop or hide something.
---@param state og.State
function M.close_if_unneeded(state)
  local is_in_view = state == state.project.shown or state.has_changes_open
  local is_at_work = session.is_active(state) or state.is_sending or state.has_jobs
  local is_open = vim.list_contains(state.project.conversations, state)
  if is_open and not (is_in_view or is_at_work or state.has_news) then
    -- Its items will have other ids when it is opened again, so nothing of it is kept.
    projects.remove_conversation(state)
    if state.project.server and (state.id or state.waiting) then
      client.request(state, "og/close")
    end
  end
end

--- Makes it the server's current conversation, which code actions go to, and fetches what it lacks.
---@param state og.State
---@param on_entered? fun()
---@param on_failure? fun()
local function enter(state, on_entered, on_failure)
  ---@param snapshot og.SessionResult
  client.request(state, "og/session", nil, function(snapshot)
    session.load(state, snapshot)
    find_last_applied(state)
    if on_entered then
      on_entered()
    end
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
  local left, replaced = projects.shown(), state.project.shown
  M.show(state)
  enter(state, function()
    M.close_if_unneeded(replaced)
  end, function()
    -- There is no such conversation, so the chat goes back, and takes the error along.
    if state.title == "" and state ~= left and state == projects.shown() then
      vim.list_extend(left.items, state.items)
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
  local left = projects.shown()
  local state = projects.add_conversation(left.project)
  M.show(state)
  client.open(state, "og/new")
  M.close_if_unneeded(left)
end

--- Sends a prompt to the shown conversation, and leaves the windows as they are.
---@param prompt og.PromptParams
---@param on_failure? fun()
function M.send(prompt, on_failure)
  local state = projects.shown()
  state.is_sending = true
  diagnostics.flush()
  local command = (prompt.text or ""):match("^/(%l+)")
  if command == "save" then
    files.note_reported()
  elseif command == "restore" then
    state.can_restore = nil
  end
  ---@param result og.PromptResult
  client.request(state, "og/prompt", prompt, function(result)
    state.is_sending = nil
    -- The prompt was `/fork`.
    if result.sessionId ~= state.id then
      M.resume(state.project, result.sessionId)
    end
  end, function()
    state.is_sending = nil
    if on_failure then
      on_failure()
    end
  end)
end

---@param prompt og.PromptParams
---@param on_failure? fun()
function M.ask(prompt, on_failure)
  local words = prompt.text or ""
  local is_command = words:find("^/%l") and not vim.startswith(words, "/try ")
  local taken = is_command and {} or images.take()
  prompt.images = taken[1] and vim.tbl_map(images.as_params, taken)
  chat.show()
  M.send(prompt, function()
    images.put_back(taken)
    if on_failure then
      on_failure()
    end
  end)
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

--- Has a new server open the shown conversation, and those with a review. One with no prompt was never saved.
---@param project og.Project
function M.reconnect(project)
  local shown = project.shown
  project.conversations = vim.tbl_filter(function(state)
    return state.title ~= "" and (state == shown or state.had_review == true)
  end, project.conversations)
  if shown.title == "" then
    project.shown = projects.add_conversation(project)
    client.open(project.shown, "og/session")
    if shown.mode == "plan" then
      client.request(project.shown, "og/mode", { mode = "plan" })
    end
    return redraw.review()
  end
  for _, state in ipairs(project.conversations) do
    if state ~= shown then
      client.request(state, "og/session")
    end
  end
  enter(shown)
end

return M
