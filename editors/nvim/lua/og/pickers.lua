--- Lists to choose from, through `vim.ui.select`: conversations, models, attempts, files and turns.
local attempts = require("og.attempts")
local chat = require("og.chat.window")
local client = require("og.client")
local conversation = require("og.conversation")
local cost = require("og.cost")
local input = require("og.chat.input")
local notify = require("og.notify")
local projects = require("og.projects")
local session = require("og.session")
local status = require("og.status")
local text = require("og.text")

local M = {}

local TITLE_WIDTH = 50
local VERDICTS = {
  supported = "tools work",
  unreliable = "tools are unreliable",
  unsupported = "cannot call tools",
}

---@generic T
---@param choices T[]
---@param prompt string
---@param describe fun(choice: T): string
---@param choose fun(choice: T)
local function pick(choices, prompt, describe, choose)
  vim.ui.select(choices, { prompt = prompt, format_item = describe }, function(choice)
    if choice then
      choose(choice)
    end
  end)
end

---@alias og.Listed { project: og.Project, summary: og.ConversationSummary }

---@param listed og.Listed
---@return string
local function describe_conversation(listed)
  local summary = listed.summary
  local notes = { status.describe(summary.state, summary.pendingHunks), cost.dollars(summary.cost) }
  if summary.id == projects.shown().id then
    table.insert(notes, 1, "in view")
  end
  local title = projects.prefix(listed.project) .. text.one_line(summary.title, TITLE_WIDTH)
  return ("%s  %s (%s)"):format(summary.updated:match("^[^T]*"), title, text.join(notes, ", "))
end

--- Lists the conversations of every project: those with work open, then the latest.
function M.conversation()
  local active, rest = {}, {}
  for _, project in ipairs(projects.all) do
    ---@type og.SessionsResult?
    local result = project.server and client.fetch(project.shown, "og/sessions")
    for _, summary in ipairs(result and result.sessions or {}) do
      if summary.title ~= "" then
        local is_active = summary.state ~= "idle" or summary.pendingHunks > 0
        table.insert(is_active and active or rest, { project = project, summary = summary })
      end
    end
  end
  if #active + #rest == 0 then
    return notify.info("this project has no saved conversation. Begin one with :Og ask")
  end
  pick(vim.list_extend(active, rest), "Resume a conversation", describe_conversation, function(listed)
    conversation.resume(listed.project, listed.summary.id)
    chat.show()
  end)
end

---@param model og.ListedModel|og.ModelResult
---@return string
local function describe_model(model)
  local verdict = VERDICTS[model.tools] or "not probed"
  return ("%s (%s%s)"):format(text.one_line(model.id), model.current and "current, " or "", verdict)
end

---@param id string Empty to pick from a list.
function M.model(id)
  local state = projects.shown()
  if id ~= "" then
    notify.info(("probing %s…"):format(id))
    ---@param model og.ModelResult
    return client.request(state, "og/model", { id = id }, function(model)
      local message = "The model is now " .. describe_model(model)
      state.model = model.id
      session.note(state, model.tools == "supported" and "info" or "warning", message)
      session.mended(state, "pickModel")
      notify.info(message)
    end)
  end
  ---@type og.ModelsResult?
  local result = client.fetch(state, "og/models")
  if result and #result.models == 0 then
    notify.warn("no model is on offer. Run :checkhealth og")
  elseif result then
    pick(result.models, "Pick a model", describe_model, function(model)
      M.model(model.id)
    end)
  end
end

--- Makes another attempt the proposal.
---@param number string Empty to pick from a list.
function M.attempt(number)
  local function switch(attempt)
    conversation.ask({ text = "/attempt " .. attempt.number })
  end
  local available = attempts.available(projects.shown())
  if number ~= "" then
    switch({ number = number })
  elseif #available == 0 then
    notify.info("there is no attempt to switch to. :Og try makes some")
  else
    pick(available, "Propose an attempt", attempts.describe, switch)
  end
end

--- Mentions a file in the prompt.
---@param query string
function M.file(query)
  ---@type og.FilesResult?
  local result = client.fetch(projects.shown(), "og/files", { query = query })
  if result and #result.paths == 0 then
    notify.info("no file of this project matches that")
  elseif result then
    pick(result.paths, "Mention a file", text.one_line, input.mention)
  end
end

--- The turns that a conversation can go back to, the latest first.
---@param state og.State
---@return og.TurnView[]?
local function turns_of(state)
  ---@type og.SessionResult?
  local snapshot = client.fetch(state, "og/session")
  if snapshot and #snapshot.turns == 0 then
    return notify.info("this conversation has no turn yet")
  end
  return snapshot and vim.iter(snapshot.turns):rev():totable()
end

---@param turn { turn?: integer, prompt?: string }
---@return string
local function describe_turn(turn)
  return turn.turn and ("Before turn %d: %s"):format(turn.turn, text.one_line(turn.prompt, TITLE_WIDTH))
    or "From here"
end

--- Goes back to before a turn. The `rewound` event brings the result.
---@param turn? integer Nil to pick from a list.
---@param keeps_files boolean
function M.rewind(turn, keeps_files)
  local state = projects.shown()
  local function rewind(before, files)
    chat.show()
    client.request(state, "og/rewind", { turn = before, files = files })
  end
  if turn then
    return rewind(turn, not keeps_files)
  end
  local turns = turns_of(state)
  if not turns then
    return
  end
  pick(turns, "Rewind to", describe_turn, function(chosen)
    if keeps_files then
      return rewind(chosen.turn, false)
    end
    local choices = { "Take back og's changes to the files too", "Keep the files as they are" }
    pick(choices, "And the files?", tostring, function(choice)
      rewind(chosen.turn, choice == choices[1])
    end)
  end)
end

--- Goes on in a copy of the conversation.
---@param turn? integer Nil to pick from a list.
function M.fork(turn)
  local state = projects.shown()
  local function fork(chosen)
    chat.show()
    ---@param snapshot og.SessionResult
    client.request(state, "og/fork", { turn = chosen.turn }, function(snapshot)
      conversation.resume(state.project, snapshot.sessionId)
    end)
  end
  if turn then
    return fork({ turn = turn })
  end
  local turns = turns_of(state)
  if turns then
    pick(vim.list_extend({ {} }, turns), "Fork", describe_turn, fork)
  end
end

return M
