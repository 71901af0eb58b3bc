--- The user's answers to approvals. Each names the revision that was on the screen.
local chat = require("og.chat.window")
local client = require("og.client")
local files = require("og.files")
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local quickfix = require("og.review.quickfix")
local session = require("og.session")

local M = {}

---@param approval og.Approval
---@param verdict og.Verdict
---@param reason? string
---@param ids? og.HunkId[]
local function answer(approval, verdict, reason, ids)
  ---@type og.DecideParams
  local decision = {
    sessionId = session.state.id,
    approvalId = approval.id,
    revision = approval.revision,
    verdict = verdict,
    reason = reason ~= "" and reason or nil,
    hunks = ids,
  }
  client.request("og/decide", decision)
end

--- Whether a hunk is on these lines of the current buffer.
---@param placed og.Placed
---@param lines og.Lines
---@return boolean
local function is_on(placed, lines)
  -- Added lines are drawn between two real ones, and the cursor may be on either.
  local reach = placed.hunk.lineCount == 0 and placed.last + 1 or placed.last
  return placed.buffer == vim.api.nvim_get_current_buf()
    and placed.first <= lines.last
    and reach >= lines.first
end

--- The hunks on these lines of the current buffer, or of the quickfix list.
---@param all og.Placed[]
---@param lines og.Lines
---@return og.Placed[]
local function pointed_at(all, lines)
  local listed = quickfix.ids_on(lines.first, lines.last)
  local found = vim.tbl_filter(function(placed)
    if listed then
      return listed[placed.hunk.id] == true
    end
    return is_on(placed, lines)
  end, all)
  -- A file's new mode is drawn on its first line, and must not go along with an edit there.
  local of_text = vim.tbl_filter(function(placed)
    return not hunks.is_described(placed.hunk)
  end, found)
  return not listed and #of_text > 0 and of_text or found
end

---@param scope string
---@param lines? og.Lines
---@return integer[]
local function ids_in(scope, lines)
  local all = hunks.all()
  local chosen = pointed_at(all, lines or { first = vim.fn.line("."), last = vim.fn.line(".") })
  if scope == "all" then
    chosen = all
  elseif scope == "file" then
    local path = chosen[1] and chosen[1].path
    chosen = vim.tbl_filter(function(placed)
      return placed.path == path or placed.buffer == vim.api.nvim_get_current_buf()
    end, all)
  end
  return vim.tbl_map(function(placed)
    return placed.hunk.id
  end, chosen)
end

---@param verdict "accept"|"reject"
---@param scope string
---@param reason? string
---@param lines? og.Lines
local function answer_hunks(verdict, scope, reason, lines)
  local edits, ids = session.state.edits, ids_in(scope, lines)
  if not edits then
    notify.info("there is nothing to review")
  elseif #ids == 0 then
    notify.warn(("there is no hunk here. Use :Og next, or :Og %s all"):format(verdict))
  else
    answer(edits, verdict, reason, ids)
  end
end

---@param scope string
---@param lines? og.Lines
function M.accept(scope, lines)
  answer_hunks("accept", scope, nil, lines)
end

---@param scope string
---@param reason string
---@param lines? og.Lines
function M.reject(scope, reason, lines)
  if scope == "all" and session.state.question then
    -- In one step, since a rule may let the command run as soon as no hunk is pending.
    client.request("workspace/executeCommand", { command = "og.rejectAll", arguments = { reason } })
  else
    answer_hunks("reject", scope, reason, lines)
  end
end

--- The waiting approval, once the user has had the chance to read it.
---@param kind "command"|"save"
---@return og.Approval?
local function shown_question(kind)
  local question = session.state.question
  if not question or question.kind ~= kind then
    notify.info(("no %s waits for you"):format(kind))
  elseif not chat.is_visible() then
    chat.show()
    notify.info("read it in the chat first, then answer again")
  else
    return question
  end
end

---@param verdict og.Verdict
function M.allow(verdict)
  local question = shown_question("command")
  if not question then
    return
  elseif verdict == "accept" or verdict == "always" or verdict == question.offer then
    answer(question, verdict)
  else
    notify.warn("that is not on offer for this command. The chat shows what is")
  end
end

function M.save()
  local question = shown_question("save")
  if question then
    vim.iter(question.uris):map(vim.uri_to_bufnr):each(files.save)
  end
end

---@param reason string
function M.deny(reason)
  if session.state.question then
    answer(session.state.question, "reject", reason)
  else
    notify.info("no command waits for you")
  end
end

return M
