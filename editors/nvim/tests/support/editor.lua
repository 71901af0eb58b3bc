--- Real Neovim in a terminal. Keys go in through tmux, and state comes out over RPC.
local Model = require("support.model")
local expect = require("support.expect")

local Editor = {}
Editor.__index = Editor

function Editor.new(plugin)
  local home = vim.fn.tempname()
  vim.fn.mkdir(home .. "/project/.git", "p")
  vim.fn.mkdir(home .. "/bin")
  assert(vim.uv.fs_symlink(vim.env.OG_BIN, home .. "/bin/og"))
  local fields = { plugin = plugin, home = home, project = home .. "/project", model = Model.start() }
  -- A test adds its own variables here, before it opens the editor.
  fields.env = {}
  return setmetatable(fields, Editor)
end

--- Starts a program in the project, with nothing of the caller's environment but PATH.
function Editor:start(command)
  local env = {
    HOME = self.home,
    LANG = "C.UTF-8",
    PATH = self.home .. "/bin:" .. vim.env.PATH,
    PLUGIN = self.plugin,
    OG_BASE_URL = self.model.url,
    OG_MODEL = "scripted",
  }
  env = vim.tbl_extend("error", env, self.env)
  return vim.system(command, { cwd = self.project, env = env, clear_env = true, timeout = 60000 })
end

function Editor:run(command)
  return self:start(command):wait()
end

function Editor:tmux(...)
  return self:run({ "tmux", "-u", "-f", "/dev/null", "-S", self.home .. "/tmux", ... }).stdout
end

function Editor:write(files)
  for path, content in pairs(files) do
    vim.fn.mkdir(vim.fs.dirname(self.project .. "/" .. path), "p")
    local file = assert(io.open(self.project .. "/" .. path, "wb"))
    file:write(content)
    file:close()
  end
end

--- Writes `files` and starts Neovim on `path`.
function Editor:open(path, files)
  self:write(files or {})
  local socket, init = vim.fn.tempname(), self.plugin .. "/tests/support/init.lua"
  local nvim = { vim.v.progpath, "--clean", "-u", init, "--listen", socket, path }
  self:tmux("new-session", "-d", "-x", "140", "-y", "40", unpack(nvim))
  self:tmux("set-option", "-s", "exit-empty", "off")
  self:expect_screen(path)
  self.channel = vim.fn.sockconnect("pipe", socket, { rpc = true })
  self:expect_lua("#vim.lsp.get_clients({ name = 'og', bufnr = 0 })", 1)
end

function Editor:quit(command)
  self:command(command)
  expect.eventually(function()
    return self:tmux("list-sessions")
  end, "")
  self.channel = nil
end

function Editor:close()
  self:tmux("kill-server")
  self.model:stop()
end

function Editor:screen()
  return self:tmux("capture-pane", "-p")
end

--- Types `text`, in which \r is Enter.
function Editor:type(text)
  self:tmux("send-keys", "-l", "--", text)
end

function Editor:escape()
  self:type("\28\14")
  self:expect_lua("vim.fn.mode()", "n")
end

function Editor:command(command)
  self:type(":" .. command .. "\r")
end

--- Evaluates an expression. A prompt would block the call, so that fails the test instead.
function Editor:lua(expression, ...)
  expect.eventually(function()
    return vim.rpcrequest(self.channel, "nvim_get_mode").blocking
  end, false)
  return vim.rpcrequest(self.channel, "nvim_exec_lua", "return " .. expression, { ... })
end

function Editor:expect_lua(expression, expected)
  expect.eventually(function()
    return self:lua(expression)
  end, expected)
end

function Editor:expect_screen(part)
  expect.contains(function()
    return self:screen()
  end, part)
end

function Editor:chat()
  return self:lua([[table.concat(vim.fn.getbufline("og://chat", 1, "$"), "\n")]])
end

function Editor:expect_chat(part)
  expect.contains(function()
    return self:chat()
  end, part)
end

function Editor:expect_status(part)
  expect.contains(function()
    return self:lua("require('og').statusline()")
  end, part)
end

function Editor:expect_idle()
  self:expect_lua("require('og').status().state", "idle")
end

--- Answers the list that `vim.ui.select` shows, with the choice that holds `part`.
function Editor:choose(part)
  local number
  expect.eventually(function()
    local screen = self:screen()
    local list = screen:match(".*(\n1: .*Type number[^\n]*:%s*)$") or ""
    number = list:match("\n(%d+): [^\n]*" .. vim.pesc(part))
    return number and part or screen
  end, part)
  self:type(number .. "\r")
end

--- Gives the scripted model a price of $10 for a million tokens in, and none for those out.
function Editor:set_price(settings)
  local prices = "[prices.scripted]\ninput = 10\ncached = 10\noutput = 0\n"
  self:write({ ["../.config/og/config.toml"] = (settings or "") .. prices })
end

function Editor:expect_buffer(path, lines)
  self:expect_lua(("vim.fn.getbufline(vim.fn.bufadd(%q), 1, '$')"):format(path), lines)
end

--- Waits until the project holds exactly `files`, byte for byte.
function Editor:expect_disk(files)
  expect.eventually(function()
    local found = {}
    for path, kind in vim.fs.dir(self.project, { depth = 5 }) do
      local file = kind == "file" and io.open(self.project .. "/" .. path, "rb")
      if file then
        found[path] = file:read("*a")
        file:close()
      end
    end
    return found
  end, files)
end

--- The modification time of everything in the project, and the bytes of each file.
function Editor:snapshot()
  local found = { ["."] = vim.uv.fs_stat(self.project).mtime }
  for path, kind in vim.fs.dir(self.project, { depth = 5 }) do
    local file = self.project .. "/" .. path
    found[path] = { vim.uv.fs_lstat(file).mtime, kind == "file" and vim.fn.readfile(file, "b") }
  end
  return found
end

--- Waits until the current buffer has these lines drawn as removed (`-3`) and then added (`+text`).
function Editor:expect_drawn(changes)
  expect.eventually(function()
    local removed, added = {}, {}
    local namespace = self:lua("vim.api.nvim_get_namespaces()['og.hunks']")
    for _, mark in
      ipairs(self:lua("vim.api.nvim_buf_get_extmarks(0, ..., 0, -1, { details = true })", namespace))
    do
      if mark[4].line_hl_group then
        table.insert(removed, "-" .. mark[2] + 1)
      end
      for _, line in ipairs(mark[4].virt_lines or {}) do
        if line[1][2] == "OgAdded" then
          table.insert(added, "+" .. vim.trim(line[1][1]))
        end
      end
    end
    return vim.list_extend(removed, added)
  end, changes)
end

--- Has the model answer a prompt with `answer`, and waits for the end of its turn.
function Editor:talk(prompt, answer)
  self.model:script({ text = answer })
  self:command("Og ask " .. prompt)
  self:expect_chat(answer)
  self:expect_idle()
end

--- Has the model make `calls`, and waits for the end of its turn.
function Editor:propose(...)
  self.turns = (self.turns or 0) + 1
  local answer = ("Proposal %d."):format(self.turns)
  self.model:script({ calls = { ... } }, { text = answer })
  self:command("Og ask change it")
  self:expect_chat(answer)
  self:expect_status("to review")
  self:expect_idle()
end

function Editor:expect_no_errors()
  if self.channel then
    expect.equal(self:lua("vim.fn.execute('messages')"):match("[^\n]*traceback.*"), nil)
    expect.equal(self:screen():match("Press ENTER"), nil)
  end
end

return Editor
