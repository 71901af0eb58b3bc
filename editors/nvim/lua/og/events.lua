--- Takes each event to its conversation, and tells the user of what happens out of view.
local chat = require("og.chat.window")
local checks = require("og.checks")
local client = require("og.client")
local conversation = require("og.conversation")
local files = require("og.files")
local notify = require("og.notify")
local projects = require("og.projects")
local redraw = require("og.redraw")
local render = require("og.chat.render")
local session = require("og.session")
local status = require("og.status")

local M = {}

--- What the user should hear of an event, if they cannot see its conversation.
---@param state og.State
---@param event og.Event
---@return string? message, boolean? is_warning
local function news_of(state, event)
  local is_shown = state == projects.shown()
  local place = is_shown and ":Og chat" or ":Og resume"
  local has_ended = event.type == "turnEnded"
  local notice = event.type == "itemAdded" and event.item.kind == "notice" and event.item or {}
  local command, effect = render.remedy(notice.remedy --[[@as og.NoticeRemedy?]])
  if command then
    -- The command is first, since a long message is cut.
    return ("%s %s. %s"):format(command, effect, notice.text), notice.level == "warning"
  elseif event.error or notice.level == "error" or notice.level == "warning" then
    return event.error or notice.text, true
  elseif event.type == "approvalOpened" and event.approval.kind ~= "edits" then
    return "a command waits for you. See it with " .. place
  elseif event.type == "checks" and not state.activity then
    -- Typing puts the checks out of date, which is no news.
    local level = vim.tbl_get(event.report, 1, "level")
    if level == "passed" or level == "failed" or level == "warning" then
      return ("%s. See %s"):format(checks.marked(state)[1], place), level ~= "passed"
    end
  elseif state.edits and (has_ended or event.type == "approvalOpened") then
    return status.proposal(state) .. ". See :Og review"
  elseif has_ended then
    return "finished. See " .. place
  elseif notice.level == "review" or (notice.level == "info" and is_shown) then
    return notice.text
  end
end

---@param state og.State
---@param event og.Event
local function announce(state, event)
  local message, is_warning = news_of(state, event)
  if not message then
    return
  elseif state ~= projects.shown() and (is_warning or event.type == "turnEnded") then
    state.has_news = true
  end
  if state ~= projects.shown() and state.title ~= "" then
    message = ("%s%s: %s"):format(projects.prefix(state.project), session.name(state), message)
  end
  local post = is_warning and notify.warn or notify.info
  post(message)
end

--- Outside a turn, only the user's own undo asks anything, and they are waiting for its result.
---@param state og.State
---@param event og.Event
---@return boolean
local function is_undo_question(state, event)
  return event.type == "approvalOpened" and event.approval.kind == "command" and not state.activity
end

--- Only an event opens an address, so a transcript that is loaded again opens none.
---@param state og.State
---@param remedy og.NoticeRemedy
local function follow_remedy(state, remedy)
  -- One that is out of view may be a terminal's, which opens the address itself.
  local url = remedy.kind == "browse" and state == projects.shown() and remedy.url
  if remedy.kind == "save" then
    files.note_reported()
  elseif url and url:find("^https?://") and not vim.ui.open(url) then
    notify.warn(("cannot start a browser. Open %s yourself"):format(url))
  end
end

--- A terminal has started it, or the server has taken up a review that was left pending.
---@param project og.Project
---@param id string
---@return og.State
local function discover(project, id)
  local state = projects.add_conversation(project, id)
  state.lacks_history = true
  ---@param result og.SessionsResult
  client.request(state, "og/sessions", nil, function(result)
    for _, summary in ipairs(result.sessions) do
      if summary.id == id and summary.title ~= "" then
        state.title = summary.title
        redraw.review()
      end
    end
  end)
  return state
end

---@param project og.Project
---@param event og.Event
function M.receive(project, event)
  local state = projects.find_conversation(project, event.sessionId)
  if not state and event.type == "idle" then
    -- It is the last event of one that was just closed.
    return
  end
  state = state or discover(project, event.sessionId)
  session.apply(state, event)
  if event.type == "itemAdded" and event.item.kind == "notice" and event.item.remedy then
    follow_remedy(state, event.item.remedy --[[@as og.NoticeRemedy]])
  end
  if state ~= projects.shown() then
    announce(state, event)
    return event.type == "idle" and conversation.close_if_unneeded(state)
  elseif event.type == "idle" then
    conversation.refresh(state)
  end
  if is_undo_question(state, event) then
    chat.show()
  elseif not chat.is_visible() then
    announce(state, event)
  end
end

return M
