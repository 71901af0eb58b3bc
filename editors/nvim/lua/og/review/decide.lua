--- The user's answers to approvals. Each names the revision that was on the screen.
local chat = require("og.chat.window")
local client = require("og.client")
local files = require("og.files")
local hunks = require("og.review.hunks")
local notify = require("og.notify")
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

---@param scope string
---@param lines? og.Lines
---@return integer[]
local function ids_in(scope, lines)
  local buffer, first, last = vim.api.nvim_get_current_buf(), vim.fn.line("."), vim.fn.line(".")
  if vim.bo.buftype == "quickfix" and vim.fn.getqflist()[first] then
    local entry = vim.fn.getqflist()[first]
    buffer, first, last = entry.bufnr, entry.lnum, entry.lnum
  elseif lines then
    first, last = lines.first, lines.last
  end
  local ids = {}
  for _, placed in ipairs(hunks.all()) do
    -- Added lines are drawn between two real ones, and the cursor may be on either.
    local reach = placed.hunk.lineCount == 0 and placed.last + 1 or placed.last
    local is_here = scope == "file" or (placed.first <= last and reach >= first)
    if scope == "all" or (placed.buffer == buffer and is_here) then
      table.insert(ids, placed.hunk.id)
    end
  end
  return ids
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

---@param verdict "accept"|"always"
function M.allow(verdict)
  local question = shown_question("command")
  if question then
    answer(question, verdict)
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
