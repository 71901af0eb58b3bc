--- Requests to the server. They wait while it starts, and their failures reach the user.
local notify = require("og.notify")
local session = require("og.session")

local M = {}

local WAIT_MS = 10000

---@type vim.lsp.Client?
local connected
--- Requests made while the server starts. At any other time it is nil.
---@type fun()[]?
local waiting

---@return vim.lsp.Client?
function M.get()
  return connected
end

function M.await_server()
  waiting = {}
end

--- Sends the waiting requests to a server that is ready, or fails them if there is none.
---@param client? vim.lsp.Client
function M.set(client)
  local requests = waiting or {}
  connected, waiting = client, nil
  for _, send in ipairs(requests) do
    send()
  end
end

--- The message line is short, so the chat keeps the whole text.
---@param message string
function M.report(message)
  session.note("error", message)
  notify.warn(message)
end

--- Neovim holds changes back for a moment. Any notification sends them on, for every buffer.
function M.flush_changes()
  if connected then
    connected:notify("$/setTrace", { value = "off" })
  end
end

---@param params? table
---@return table
local function object(params)
  return params and next(params) and params or vim.empty_dict()
end

---@param method og.Method|"workspace/executeCommand"
---@param params? table
---@param on_result? fun(result: any)
---@param on_failure? fun()
function M.request(method, params, on_result, on_failure)
  local function settle(failure, result)
    if failure then
      M.report(failure.message)
    end
    if failure and on_failure then
      on_failure()
    elseif not failure and on_result then
      on_result(result)
    end
  end
  local function send()
    if not connected then
      return settle({ message = "the server is not running. Run :Og restart" })
    end
    M.flush_changes()
    ---@diagnostic disable-next-line: param-type-mismatch (Neovim's types list only the standard methods.)
    connected:request(method, object(params), settle)
  end
  if waiting then
    table.insert(waiting, send)
  else
    send()
  end
end

--- Blocks, so that a picker opens at once and never later, over someone's typing.
---@param method og.Method
---@param params? table
---@return any result Nil after a failure.
function M.fetch(method, params)
  local result, is_settled = nil, false
  M.request(method, params, function(answer)
    result, is_settled = answer, true
  end, function()
    is_settled = true
  end)
  local _, cause = vim.wait(WAIT_MS, function()
    return is_settled
  end, 10)
  if cause == -1 then
    M.report("the server gave no answer in time. Run :checkhealth og")
  end
  return result
end

return M
