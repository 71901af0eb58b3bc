--- Requests to a project's server. They wait while it starts, and their failures reach the user.
local notify = require("og.notify")
local projects = require("og.projects")
local session = require("og.session")

local M = {}

local WAIT_MS = 10000

--- The project's server, if it is ready for messages.
---@param project og.Project
---@return vim.lsp.Client?
function M.get(project)
  return not project.waiting and project.server or nil
end

--- Sends the waiting requests to a server that is ready, or fails them if there is none.
---@param project og.Project
function M.stop_waiting(project)
  local requests = project.waiting or {}
  project.waiting = nil
  for _, send in ipairs(requests) do
    send()
  end
end

--- The message line is short, so the chat keeps the whole text.
---@param state og.State
---@param message string
function M.report(state, message)
  session.note(state, "error", message)
  notify.warn(message)
end

--- Notifies the server of every project.
---@param method string
---@param params table
function M.broadcast(method, params)
  for _, project in ipairs(projects.all) do
    local server = M.get(project)
    if server then
      ---@diagnostic disable-next-line: param-type-mismatch (Neovim's types list only the standard methods.)
      server:notify(method, params)
    end
  end
end

--- Neovim holds changes back for a moment. Any notification sends them on, for every buffer.
function M.flush_changes()
  M.broadcast("$/setTrace", { value = "off" })
end

---@param project og.Project
---@param method string
---@param params table
---@param settle fun(failure?: { message: string }, result?: any)
local function send(project, method, params, settle)
  if project.waiting then
    table.insert(project.waiting, function()
      send(project, method, params, settle)
    end)
  elseif project.server then
    M.flush_changes()
    ---@diagnostic disable-next-line: param-type-mismatch (Neovim's types list only the standard methods.)
    project.server:request(method, params, settle)
  else
    settle({ message = "the server is not running. Run :Og restart" })
  end
end

--- Fails the requests that wait for a conversation's id, or with no `failure` sends them.
---@param state og.State
---@param failure? string
function M.release(state, failure)
  local requests = state.waiting or {}
  state.waiting = nil
  for _, request in ipairs(requests) do
    request(failure)
  end
end

--- Has the server open a conversation that has no id yet.
---@param state og.State
---@param method "og/new"|"og/session" The second takes up a review that was left pending, if there is one.
function M.open(state, method)
  state.waiting = state.waiting or {}
  ---@param snapshot og.SessionResult
  send(state.project, method, vim.empty_dict(), function(failure, snapshot)
    if not failure then
      -- Its events may have come ahead of the answer.
      local early = projects.find_conversation(state.project, snapshot.sessionId)
      if early then
        state.edits, state.checks = early.edits, early.checks
        projects.remove_conversation(early)
      end
      state.id, state.lacks_history = snapshot.sessionId, snapshot.title ~= ""
      session.load(state, snapshot)
    end
    M.release(state, failure and failure.message)
  end)
end

--- Asks about one conversation, and stops no other.
---@param state og.State
---@param method og.Method|"workspace/executeCommand"
---@param params? table
---@param on_result? fun(result: any)
---@param on_failure? fun()
function M.request(state, method, params, on_result, on_failure)
  local function settle(failure, result)
    if failure then
      M.report(state, failure.message)
    end
    if failure and on_failure then
      on_failure()
    elseif not failure and on_result then
      on_result(result)
    end
  end
  local function proceed(failure)
    if failure then
      return settle({ message = failure })
    end
    local target = vim.startswith(method, "og/") and { sessionId = state.id } or {}
    send(state.project, method, vim.tbl_extend("error", params or {}, target), settle)
  end
  if state.waiting then
    table.insert(state.waiting, proceed)
  elseif state.id then
    proceed()
  else
    state.waiting = { proceed }
    M.open(state, "og/new")
  end
end

--- Blocks, so that a picker opens at once and never later, over someone's typing.
---@param state og.State
---@param method og.Method
---@param params? table
---@return any result Nil after a failure.
function M.fetch(state, method, params)
  local result, is_settled = nil, false
  M.request(state, method, params, function(answer)
    result, is_settled = answer, true
  end, function()
    is_settled = true
  end)
  local _, cause = vim.wait(WAIT_MS, function()
    return is_settled
  end, 10)
  if cause == -1 then
    M.report(state, "the server gave no answer in time. Run :checkhealth og")
  end
  return result
end

return M
