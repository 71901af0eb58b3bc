--- The server processes, one for each project, and the buffers attached to them.
local client = require("og.client")
local config = require("og.config")
local conversation = require("og.conversation")
local diagnostics = require("og.diagnostics")
local events = require("og.events")
local files = require("og.files")
local notify = require("og.notify")
local projects = require("og.projects")
local session = require("og.session")

local M = {}

--- The first two numbers of the server's version that this plugin is written for.
M.VERSION = "0.2"

local STOP_MS = 3000
local SIGTERM = 15

--- Whether a file is in a project, as it is named or where its links lead.
---@param project og.Project
---@param path string
---@return boolean
local function contains(project, path)
  local real_root, real_path = vim.uv.fs_realpath(project.root), vim.uv.fs_realpath(path)
  return (vim.fs.relpath(project.root, path) or vim.fs.relpath(real_root or project.root, real_path or path))
    ~= nil
end

--- Gives a buffer to the servers of the projects that it is in, or else to every server.
---@param buffer integer
local function attach(buffer)
  if not files.is_file(buffer) then
    return
  end
  local owners = vim.tbl_filter(function(project)
    return contains(project, vim.api.nvim_buf_get_name(buffer))
  end, projects.all)
  for _, project in ipairs(projects.all) do
    local server = project.server
    if server and (#owners == 0 or vim.list_contains(owners, project)) then
      vim.lsp.buf_attach_client(buffer, server.id)
    elseif server and server.attached_buffers[buffer] then
      vim.lsp.buf_detach_client(buffer, server.id)
    end
  end
end

--- The server takes a write that it does not hear of for the work of a running command.
---@param path string
local function report_save(path)
  if vim.uv.fs_stat(path) then
    client.broadcast("textDocument/didSave", { textDocument = { uri = vim.uri_from_fname(path) } })
  end
end

---@param project og.Project
---@param dispatchers vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function spawn(project, dispatchers)
  local function on_exit(code, signal)
    if code ~= 0 or (signal ~= 0 and signal ~= SIGTERM) then
      vim.schedule(function()
        client.report(project.shown, "the server died. Run :Og restart, and see :checkhealth og")
      end)
    end
    -- Neovim's own report of a crash is long enough to stop at "Press ENTER".
    dispatchers.on_exit(0, 0)
  end
  return vim.lsp.rpc.start(config.options.cmd, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
end

---@param project og.Project
---@param version string The server's.
local function check_version(project, version)
  local found = version:match("^%d+%.%d+") or "0.0"
  project.mismatch = nil
  if found ~= M.VERSION then
    local step = vim.version.lt(found, M.VERSION) and "og, then run :Og restart"
      or "the plugin, then restart Neovim"
    project.mismatch = ("The server is %s, but the plugin is %s. Update %s"):format(version, M.VERSION, step)
    notify.warn(project.mismatch)
  end
end

---@param project og.Project
---@param started vim.lsp.Client
local function on_init(project, started)
  check_version(project, vim.tbl_get(started, "server_info", "version") or "unknown")
  -- Hunks are drawn inline, and a hover provider would take K from every file.
  started.server_capabilities.hoverProvider = false
  -- Neovim would name the buffer's own file, whichever it wrote. `report_save` stands in.
  started.server_capabilities.textDocumentSync.save = false
  -- Neovim opens the attached buffers after this returns, and requests must follow them.
  vim.schedule(function()
    client.stop_waiting(project)
    diagnostics.forward_all()
  end)
end

---@param project og.Project
---@param id integer
local function on_exit(project, id)
  if project.server and project.server.id == id then
    project.server = nil
    client.stop_waiting(project)
    for _, state in ipairs(project.conversations) do
      client.release(state, "the server is not running. Run :Og restart")
      session.interrupt(state)
    end
  end
end

---@param project og.Project
---@return table<string, lsp.Handler>
local function handlers_of(project)
  return {
    ---@param event og.Event
    ["og/event"] = function(_, event)
      events.receive(project, event)
    end,
    ---@param params og.SaveParams
    ["og/save"] = function(_, params)
      files.save_edits(params.uris, params.confirm)
      return vim.NIL
    end,
    ---@param params og.ReloadParams
    ["og/reload"] = function(_, params)
      vim.iter(params.uris):map(vim.uri_to_bufnr):each(files.reload)
      return vim.NIL
    end,
    ["workspace/applyEdit"] = function(_, params)
      local result = files.apply(params.edit)
      -- One edit may be several changes, and the server would take a late one for the user's typing.
      client.flush_changes()
      return result
    end,
    ["window/showMessage"] = function(_, params)
      local message = params.message:gsub("^og: ", "")
      local level = params.type <= vim.lsp.protocol.MessageType.Warning and "warning" or "info"
      session.note(project.shown, level, message)
      notify.warn(message)
    end,
  }
end

--- Starts the current project's server unless it runs, and takes up what the last one had open.
---@return boolean is_running
function M.start()
  local project = projects.shown().project
  if project.server then
    return true
  end
  local program = config.options.cmd[1]
  if vim.fn.executable(program) == 0 then
    notify.warn(("cannot find %s. Put it on PATH, or see :help og-options"):format(program))
    return false
  end
  local id = vim.lsp.start({
    name = "og",
    cmd = function(dispatchers)
      return spawn(project, dispatchers)
    end,
    root_dir = project.root,
    capabilities = { experimental = { og = { diagnostics = false, items = true } } },
    handlers = handlers_of(project),
    on_init = function(started)
      on_init(project, started)
    end,
    on_exit = vim.schedule_wrap(function(_, _, exited)
      on_exit(project, exited)
    end),
  }, { attach = false })
  project.server = id and vim.lsp.get_client_by_id(id)
  if project.server then
    project.waiting = {}
    vim.iter(vim.api.nvim_list_bufs()):each(attach)
    conversation.reconnect(project)
  end
  return project.server ~= nil
end

--- The old server must let go of the conversations before the new one resumes them.
function M.restart()
  local project = projects.shown().project
  local old = project.server
  if old then
    old:stop()
    local has_stopped = vim.wait(STOP_MS, function()
      return not project.server
    end, 10)
    if not has_stopped then
      old.rpc.terminate()
      on_exit(project, old.id)
    end
  end
  M.start()
end

--- The working directory when the current project was chosen.
local last_directory

--- Goes to the project that the `root` option names for the current buffer. It starts no server.
function M.follow()
  local root, directory = config.options.root(), vim.fn.getcwd(-1, 0)
  local project = projects.find(root)
  -- A stray file is no reason to take a plain working directory, such as the home folder, for a project.
  local is_stray = root == directory and directory == last_directory and not vim.fs.root(root, ".git")
  last_directory = directory
  if project or not is_stray then
    project = project or projects.add(root)
    conversation.show(project.shown)
  end
end

--- Follows `:cd`, and stops the server of a project that was never used.
local function follow_directory()
  local left = projects.shown().project
  M.follow()
  local was_used = vim.iter(left.conversations):any(function(state)
    return state.title ~= "" or session.is_active(state)
  end)
  if left ~= projects.current and not was_used then
    projects.remove(left)
    if left.server then
      left.server:stop()
    end
  end
  if left ~= projects.current then
    M.start()
  end
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
    group = group,
    callback = function(event)
      attach(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost" }, {
    group = group,
    desc = "Tell the servers which file was written",
    callback = function(event)
      report_save(event.match)
    end,
  })
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    desc = "Close the document under its old name",
    callback = function(event)
      for _, project in ipairs(projects.all) do
        if project.server and project.server.attached_buffers[event.buf] then
          vim.lsp.buf_detach_client(event.buf, project.server.id)
        end
      end
    end,
  })
  vim.api.nvim_create_autocmd("DirChanged", {
    group = group,
    pattern = "global",
    callback = vim.schedule_wrap(follow_directory),
  })
  last_directory = vim.fn.getcwd(-1, 0)
  projects.current = projects.current or projects.add(config.options.root())
  M.start()
end

return M
