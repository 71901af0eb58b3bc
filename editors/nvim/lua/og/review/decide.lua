--- The user's answers to approvals. Each names the revision that was on the screen.
local chat = require("og.chat.window")
local client = require("og.client")
local conversation = require("og.conversation")
local files = require("og.files")
local hunks = require("og.review.hunks")
local notify = require("og.notify")
local projects = require("og.projects")
local quickfix = require("og.review.quickfix")
local redraw = require("og.redraw")
local session = require("og.session")

local M = {}

---@param state og.State
---@param approval og.Approval
---@param verdict og.Verdict
---@param reason? string
---@param ids? og.HunkId[]
---@param is_later? boolean The reason is held back.
local function answer(state, approval, verdict, reason, ids, is_later)
  local decision = {
    approvalId = approval.id,
    revision = approval.revision,
    verdict = verdict,
    reason = reason ~= "" and reason or nil,
    hunks = ids,
    later = is_later,
  }
  if verdict == "reject" and approval.kind == "edits" then
    state.can_restore, state.holds_reasons = true, is_later or state.holds_reasons
    redraw.chat()
  end
  client.request(state, "og/decide", decision)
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
  local listed = quickfix.keys_on(lines.first, lines.last)
  local found = vim.tbl_filter(function(placed)
    if listed then
      return listed[placed.key] == true
    end
    return is_on(placed, lines)
  end, all)
  -- A file's new mode is drawn on its first line, and must not go along with an edit there.
  local of_text = vim.tbl_filter(function(placed)
    return not hunks.is_described(placed.hunk)
  end, found)
  return not listed and #of_text > 0 and of_text or found
end

---@return og.Lines
local function cursor_line()
  return { first = vim.fn.line("."), last = vim.fn.line(".") }
end

--- `all` means those of the shown conversation, if it has any.
---@param all og.Placed[]
---@param scope string
---@param lines? og.Lines
---@return og.Placed[]
local function in_scope(all, scope, lines)
  if scope == "all" then
    return vim.tbl_filter(function(placed)
      return placed.owner == projects.shown() or not projects.shown().edits
    end, all)
  end
  local chosen = pointed_at(all, lines or cursor_line())
  if scope ~= "file" then
    return chosen
  end
  local uri = chosen[1] and chosen[1].uri
  return vim.tbl_filter(function(placed)
    return placed.uri == uri or placed.buffer == vim.api.nvim_get_current_buf()
  end, all)
end

--- Acts on one of these conversations, and asks which if there are several.
---@param owners og.State[]
---@param must_ask boolean Even if there is only one.
---@param act fun(owner: og.State)
local function choose(owners, must_ask, act)
  if #owners == 1 and not must_ask then
    return act(owners[1])
  end
  local function describe(owner)
    return projects.prefix(owner.project) .. session.name(owner)
  end
  vim.ui.select(owners, { prompt = "Whose hunks?", format_item = describe }, function(owner)
    if owner then
      act(owner)
    end
  end)
end

---@param verdict "accept"|"reject"
---@param scope string
---@param reason? string
---@param lines? og.Lines
---@param is_later? boolean
local function answer_hunks(verdict, scope, reason, lines, is_later)
  local all = hunks.all()
  local chosen = in_scope(all, scope, lines)
  if #all == 0 then
    return notify.info("there is nothing to review")
  elseif #chosen == 0 then
    return notify.warn(("there is no hunk here. Use :Og next, or :Og %s all"):format(verdict))
  end
  local is_out_of_view = scope == "all" and not projects.shown().edits
  choose(hunks.owners(chosen), is_out_of_view, function(owner)
    local ids, approval, is_all_in_conflict = {}, nil, true
    for _, placed in ipairs(chosen) do
      if placed.owner == owner then
        table.insert(ids, placed.hunk.id)
        approval = placed.approval
        is_all_in_conflict = is_all_in_conflict and hunks.is_conflict(placed.hunk)
      end
    end
    if verdict == "accept" and is_all_in_conflict then
      -- The server would drop them.
      return notify.warn("that is in conflict. :Og rebase has it redone, and :Og reject drops it")
    end
    answer(owner, assert(approval, "an owner has a hunk"), verdict, reason, ids, is_later)
  end)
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
  local state = projects.shown()
  if scope == "all" and state.question then
    -- In one step, since a rule may let the command run as soon as no hunk is pending.
    -- The command acts on the server's current conversation, which `og/session` sets.
    client.request(state, "og/session", nil, function()
      client.request(state, "workspace/executeCommand", { command = "og.rejectAll", arguments = { reason } })
    end)
  else
    answer_hunks("reject", scope, reason, lines)
  end
end

--- Rejects, and holds the reason back until the review is over.
---@param scope string
---@param reason string
---@param lines? og.Lines
function M.hold(scope, reason, lines)
  answer_hunks("reject", scope, reason, lines, true)
end

--- Asks the model to redo its hunks that are in conflict: the one at the cursor picks the conversation.
function M.rebase()
  local conflicts = vim.tbl_filter(function(placed)
    return hunks.is_conflict(placed.hunk)
  end, hunks.all())
  local at_cursor = pointed_at(conflicts, cursor_line())
  local owners = hunks.owners(#at_cursor > 0 and at_cursor or conflicts)
  if #owners == 0 then
    return notify.info("no hunk is in conflict")
  end
  choose(
    vim.list_contains(owners, projects.shown()) and { projects.shown() } or owners,
    false,
    function(owner)
      conversation.switch(owner)
      conversation.ask({ text = "/rebase" })
    end
  )
end

--- The waiting approval, once the user has had the chance to read it.
---@param kind "command"|"save"
---@return og.Approval?
local function shown_question(kind)
  local question = projects.shown().question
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
  if question then
    answer(projects.shown(), question, verdict)
  end
end

function M.save()
  if vim.tbl_get(projects.shown(), "question", "kind") ~= "save" then
    return conversation.send({ text = "/save" })
  end
  local question = shown_question("save")
  if question then
    vim.iter(question.uris):map(vim.uri_to_bufnr):each(files.save)
  end
end

---@param reason string
function M.deny(reason)
  if projects.shown().question then
    answer(projects.shown(), projects.shown().question, "reject", reason)
  else
    notify.info("no command waits for you")
  end
end

return M
