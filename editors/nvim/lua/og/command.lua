--- `:Og` and its completion.
local applied = require("og.review.applied")
local chat = require("og.chat.window")
local client = require("og.client")
local context = require("og.context")
local conversation = require("og.conversation")
local decide = require("og.review.decide")
local diff = require("og.review.diff")
local input = require("og.chat.input")
local navigate = require("og.review.navigate")
local notify = require("og.notify")
local quickfix = require("og.review.quickfix")
local server = require("og.server")
local status = require("og.status")

local M = {}

local INTENTS = { "explain", "fix", "refactor", "test", "document" }
local SCOPES = { "hunk", "file", "all" }
--- What each word after `:Og allow` answers.
---@type table<string, og.Verdict?>
local GRANTS = { once = "accept", always = "always", ["in-place"] = "inPlace", drafts = "draft" }

---@param words string
---@return string first, string rest
local function split(words)
  return words:match("^%s*(%S*)%s*(.-)%s*$")
end

---@type table<string, fun(argument: string, lines?: og.Lines)>
local subcommands = {
  toggle = chat.toggle,
  chat = chat.focus,
  review = quickfix.open,
  diff = diff.open,
  changes = applied.open,
  next = navigate.next,
  prev = navigate.previous,
  deny = decide.deny,
  save = decide.save,
  new = conversation.new,
  resume = conversation.resume,
  model = conversation.model,
  restart = server.restart,
}

function subcommands.ask(text, lines)
  local buffer = vim.api.nvim_get_current_buf()
  if text == "" then
    input.compose(buffer, lines)
  else
    conversation.ask(context.prompt(buffer, text, lines))
  end
end

for _, intent in ipairs(INTENTS) do
  subcommands[intent] = function(text, lines)
    conversation.ask(context.with_intent(intent, text, lines))
  end
end

function subcommands.accept(scope, lines)
  if scope ~= "" and not vim.list_contains(SCOPES, scope) then
    return notify.warn(("cannot accept %q. Say hunk, file or all"):format(scope))
  end
  decide.accept(scope, lines)
end

function subcommands.reject(words, lines)
  local scope, reason = split(words)
  if not vim.list_contains(SCOPES, scope) then
    scope, reason = "hunk", words
  end
  decide.reject(scope, reason, lines)
end

function subcommands.allow(how)
  local verdict = GRANTS[how == "" and "once" or how]
  if not verdict then
    return notify.warn(("cannot allow %q. Say once, always, in-place or drafts"):format(how))
  end
  decide.allow(verdict)
end

function subcommands.check()
  chat.show()
  client.request("og/check")
end

function subcommands.revert(argument, lines)
  if argument ~= "" then
    return notify.warn("revert takes no argument. Move to a hunk in :Og changes")
  end
  applied.revert(lines)
end

function subcommands.jobs(words)
  conversation.ask({ text = vim.trim("/jobs " .. words) })
end

function subcommands.cancel()
  client.request("og/cancel")
end

function subcommands.undo()
  client.request("og/undo")
end

function subcommands.redo()
  client.request("og/redo")
end

function subcommands.status()
  local summary = status.summary()
  notify.info(summary == "" and "idle" or summary .. " " .. status.model():gsub(".+", "(%0)"))
end

---@param invocation vim.api.keyset.create_user_command.command_args
local function run(invocation)
  local lines = invocation.range > 0 and { first = invocation.line1, last = invocation.line2 } or nil
  local name, argument = split(invocation.args)
  if name == "" then
    name = lines and "ask" or "toggle"
  end
  if not subcommands[name] then
    notify.warn(("there is no :Og %s. To send a prompt, use :Og ask"):format(name))
  elseif name == "restart" or server.start() then
    subcommands[name](argument, lines)
  end
end

---@param method og.Method
---@param field string
---@param params? table
---@return Iter
local function listed(method, field, params)
  local result = client.get() and client.fetch(method, params)
  return vim.iter(result and result[field] or {})
end

---@param name string
---@return string[]
local function arguments_of(name)
  if name == "model" or name == "resume" then
    local field = name == "model" and "models" or "sessions"
    local ids = listed("og/" .. field, field):map(function(choice)
      return choice.id
    end)
    return ids:totable()
  end
  local grants = vim.fn.sort(vim.tbl_keys(GRANTS))
  return ({ accept = SCOPES, reject = SCOPES, allow = grants, jobs = { "stop" } })[name] or {}
end

---@param lead string
---@param line string
---@param cursor integer
---@return string[]
local function complete(lead, line, cursor)
  local name, rest = split(line:sub(1, cursor - #lead):match("Og%s(.*)") or "")
  if name ~= "" and vim.startswith(lead, "@") then
    local mentions = listed("og/files", "paths", { query = lead:sub(2) }):map(function(path)
      return "@" .. path
    end)
    return mentions:totable()
  end
  local words = name == "" and vim.fn.sort(vim.tbl_keys(subcommands)) or rest == "" and arguments_of(name)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words or {})
end

function M.setup()
  vim.api.nvim_create_user_command("Og", run, {
    nargs = "*",
    range = true,
    complete = complete,
    desc = "Talk to og, and review what it proposes",
  })
end

return M
