--- `:Og` and its completion.
local applied = require("og.review.applied")
local chat = require("og.chat.window")
local checks = require("og.checks")
local client = require("og.client")
local completion = require("og.completion")
local context = require("og.context")
local conversation = require("og.conversation")
local decide = require("og.review.decide")
local diff = require("og.review.diff")
local files = require("og.files")
local hunks = require("og.review.hunks")
local images = require("og.images")
local input = require("og.chat.input")
local keys = require("og.keys")
local navigate = require("og.review.navigate")
local notify = require("og.notify")
local pickers = require("og.pickers")
local projects = require("og.projects")
local quickfix = require("og.review.quickfix")
local remedy = require("og.remedy")
local server = require("og.server")
local status = require("og.status")

local M = {}

local INTENTS = { "explain", "fix", "refactor", "test", "document" }
local SCOPES = { "hunk", "file", "all" }
--- These are about the current buffer, so they go to its project even while the chat shows another.
local ABOUT_THE_BUFFER = vim.list_extend({ "ask", "try", "quick", "complete", "plan", "new" }, INTENTS)
--- What each word after `:Og allow` answers.
---@type table<string, og.Verdict?>
local GRANTS = { once = "accept", always = "always" }

---@param words string
---@return string first, string rest
local function split(words)
  return words:match("^%s*(%S*)%s*(.-)%s*$")
end

---@type table<string, fun(argument: string, lines?: og.Lines)>
local subcommands = {
  toggle = chat.toggle,
  chat = chat.focus,
  diff = diff.open,
  output = checks.open_output,
  changes = applied.open,
  next = navigate.next,
  prev = navigate.previous,
  deny = decide.deny,
  save = decide.save,
  new = conversation.new,
  model = pickers.model,
  attempt = pickers.attempt,
  file = pickers.file,
  complete = completion.append,
  rebase = decide.rebase,
  mend = remedy.mend,
  reload = files.reload_all,
  login = remedy.login,
  settings = remedy.settings,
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

function subcommands.try(words, lines)
  local count, text = words:match("^(%d+)%s+(.+)$")
  if not count then
    return notify.warn("say how often and what, as in :Og try 3 fix the parser")
  end
  local prompt = context.prompt(vim.api.nvim_get_current_buf(), text, lines)
  conversation.ask(vim.tbl_extend("error", prompt, { attempts = tonumber(count) }))
end

function subcommands.image(path)
  if path == "clear" then
    images.take()
  elseif images.attach(path) then
    chat.focus()
  end
end

for _, intent in ipairs(INTENTS) do
  subcommands[intent] = function(text, lines)
    conversation.ask(context.with_intent(intent, text, lines))
  end
end

function subcommands.quick(text, lines)
  local about = context.about(vim.api.nvim_get_current_buf(), lines)
  local function send(wish)
    if wish and wish:find("%S") then
      conversation.edit_quickly(vim.tbl_extend("error", about, { text = wish }))
    end
  end
  if not about.uri then
    notify.warn("a quick edit needs a file. Open one, and try there")
  elseif text == "" then
    vim.ui.input({ prompt = "Quick edit: " }, send)
  else
    send(text)
  end
end

function subcommands.plan(text)
  if text == "" then
    conversation.set_mode(projects.shown().mode == "plan" and "work" or "plan")
  elseif text == "on" or text == "off" then
    conversation.set_mode(text == "on" and "plan" or "work")
  else
    local prompt = context.prompt(vim.api.nvim_get_current_buf(), text)
    conversation.ask(vim.tbl_extend("error", prompt, { mode = "plan" }))
  end
end

function subcommands.resume(id)
  if id == "" then
    return pickers.conversation()
  end
  conversation.resume(projects.shown().project, id)
  chat.show()
end

function subcommands.rewind(words)
  local turn, rest = words:match("^(%d*)%s*(.*)$")
  if rest ~= "" and rest ~= "keep" then
    return notify.warn("give rewind the number of a turn, and add keep to leave the files alone")
  end
  pickers.rewind(tonumber(turn), rest == "keep")
end

function subcommands.fork(turn)
  if not turn:match("^%d*$") then
    return notify.warn("give fork the number of a turn, or nothing to pick one")
  end
  pickers.fork(tonumber(turn))
end

--- With nothing pending, the changes that were applied are what there is to review.
function subcommands.review()
  if projects.shown().last_applied and #hunks.all() == 0 then
    applied.open()
  else
    quickfix.open()
  end
end

function subcommands.accept(scope, lines)
  if scope ~= "" and not vim.list_contains(SCOPES, scope) then
    return notify.warn(("cannot accept %q. Say hunk, file or all"):format(scope))
  end
  decide.accept(scope, lines)
end

---@param words string
---@return string scope, string reason
local function scope_and_reason(words)
  local scope, reason = split(words)
  if vim.list_contains(SCOPES, scope) then
    return scope, reason
  end
  return "hunk", words
end

function subcommands.reject(words, lines)
  local scope, reason = scope_and_reason(words)
  decide.reject(scope, reason, lines)
end

function subcommands.hold(words, lines)
  local scope, reason = scope_and_reason(words)
  if reason == "" then
    return notify.warn("give the reason to hold back, as in :Og hold use a set")
  end
  decide.hold(scope, reason, lines)
end

function subcommands.allow(how)
  local verdict = GRANTS[how == "" and "once" or how]
  if not verdict then
    return notify.warn(("cannot allow %q. Say once or always"):format(how))
  end
  decide.allow(verdict)
end

function subcommands.check(command)
  chat.show()
  client.request(projects.shown(), "og/check", { command = command ~= "" and command or nil })
end

function subcommands.uncheck(name)
  client.request(projects.shown(), "og/removeCheck", { name = name })
end

function subcommands.revert(argument, lines)
  if argument ~= "" then
    return notify.warn("revert takes no argument. Move to a hunk in :Og changes")
  end
  applied.revert(lines)
end

for _, name in ipairs({ "go", "cost", "jobs", "restore", "send" }) do
  subcommands[name] = function(words)
    conversation.ask({ text = vim.trim(("/%s %s"):format(name, words)) })
  end
end

for _, name in ipairs({ "cancel", "undo", "redo" }) do
  subcommands[name] = function()
    client.request(projects.shown(), "og/" .. name)
  end
end

function subcommands.status()
  local summary = status.summary()
  notify.info(summary == "" and "idle" or summary .. " " .. status.model():gsub(".+", "(%0)"))
end

---@param invocation vim.api.keyset.create_user_command.command_args
local function run(invocation)
  local lines = context.lines_of(invocation)
  local name, argument = split(invocation.args)
  if name == "" then
    name = lines and "ask" or "toggle"
  end
  if not subcommands[name] then
    return notify.warn(("there is no :Og %s. To send a prompt, use :Og ask"):format(name))
  end
  if vim.bo.buftype == "" and (vim.list_contains(ABOUT_THE_BUFFER, name) or not chat.is_visible()) then
    server.follow()
  end
  if name == "restart" or server.start() then
    subcommands[name](argument, lines)
  end
end

---@param method og.Method
---@param field string
---@param params? table
---@return Iter
local function listed(method, field, params)
  local state = projects.shown()
  local result = client.get(state.project) and client.fetch(state, method, params)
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
  local words = {
    accept = SCOPES,
    reject = SCOPES,
    allow = grants,
    hold = SCOPES,
    jobs = { "open", "stop" },
    plan = { "on", "off" },
    rewind = { "keep" },
  }
  return words[name] or {}
end

--- A name may be several words, and Neovim replaces only the last that was typed.
---@param typed string
---@param lead string
---@return string[]
local function check_names(typed, lead)
  local endings = vim.iter(checks.names()):map(function(name)
    return vim.startswith(name, typed) and name:sub(#typed - #lead + 1) or nil
  end)
  return endings:totable()
end

---@param lead string
---@param line string
---@param cursor integer
---@return string[]
local function complete(lead, line, cursor)
  local name, rest = split(line:sub(1, cursor - #lead):match("Og%s(.*)") or "")
  if name == "output" or name == "uncheck" then
    return check_names(line:sub(1, cursor):match("Og%s+%S+%s+(.*)"), lead)
  elseif name == "image" then
    return vim.fn.getcompletion(lead, "file")
  elseif name ~= "" and vim.startswith(lead, "@") then
    local mentions = listed("og/files", "paths", { query = lead:sub(2) }):map(function(path)
      return "@" .. path
    end)
    return mentions:totable()
  end
  local words = name == "" and vim.fn.sort(vim.tbl_keys(subcommands)) or rest == "" and arguments_of(name)
  if name == "ask" and rest == "" and vim.startswith(lead, "/") then
    local commands = listed("og/commands", "commands"):map(function(command)
      return "/" .. command.name
    end)
    words = commands:totable()
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words or {})
end

function M.setup()
  keys.setup(vim.tbl_keys(subcommands))
  vim.api.nvim_create_user_command("Og", run, {
    nargs = "*",
    range = true,
    complete = complete,
    desc = "Talk to og, and review what it proposes",
  })
end

return M
