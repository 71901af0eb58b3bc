--- The one server process of this editor, and the buffers attached to it.
local client = require("og.client")
local config = require("og.config")
local conversation = require("og.conversation")
local diagnostics = require("og.diagnostics")
local files = require("og.files")
local notify = require("og.notify")
local session = require("og.session")

local M = {}

local STOP_MS = 3000
local SIGTERM = 15

---@type vim.lsp.Client?
local running

---@param buffer integer
local function attach(buffer)
  if running and files.is_file(buffer) then
    vim.lsp.buf_attach_client(buffer, running.id)
  end
end

--- The server takes a write that it does not hear of for the work of a running command.
---@param path string
local function report_save(path)
  local connected = client.get()
  if connected and vim.uv.fs_stat(path) then
    connected:notify("textDocument/didSave", { textDocument = { uri = vim.uri_from_fname(path) } })
  end
end

---@param dispatchers vim.lsp.rpc.Dispatchers
---@return vim.lsp.rpc.PublicClient
local function spawn(dispatchers)
  local function on_exit(code, signal)
    if code ~= 0 or (signal ~= 0 and signal ~= SIGTERM) then
      vim.schedule(function()
        client.report("the server died. Run :Og restart, and see :checkhealth og")
      end)
    end
    -- Neovim's own report of a crash is long enough to stop at "Press ENTER".
    dispatchers.on_exit(0, 0)
  end
  return vim.lsp.rpc.start(config.options.cmd, vim.tbl_extend("force", dispatchers, { on_exit = on_exit }))
end

---@param started vim.lsp.Client
local function on_init(started)
  -- Hunks are drawn inline, and a hover provider would take K from every file.
  started.server_capabilities.hoverProvider = false
  -- Neovim would name the buffer's own file, whichever it wrote. `report_save` stands in.
  started.server_capabilities.textDocumentSync.save = false
  running = started
  -- Neovim opens the attached buffers after this returns, and requests must follow them.
  vim.schedule(function()
    client.set(started)
    diagnostics.forward_all()
  end)
end

---@param id integer
local function on_exit(id)
  if running and running.id == id then
    running = nil
    client.set(nil)
    session.interrupt()
  end
end

local handlers = {
  ---@param event og.Event
  ["og/event"] = function(_, event)
    conversation.receive(event)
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
    session.note(params.type <= vim.lsp.protocol.MessageType.Warning and "warning" or "info", message)
    notify.warn(message)
  end,
}

--- Starts the server unless it runs, and takes up the conversation that the last one had.
---@return boolean is_running
function M.start()
  if running then
    return true
  end
  local program = config.options.cmd[1]
  if vim.fn.executable(program) == 0 then
    notify.warn(("cannot find %s. Put it on PATH, or see :help og-options"):format(program))
    return false
  end
  local id = vim.lsp.start({
    name = "og",
    cmd = spawn,
    root_dir = config.options.root(),
    capabilities = { experimental = { og = { diagnostics = false, drafts = true } } },
    handlers = handlers,
    on_init = on_init,
    on_exit = vim.schedule_wrap(function(_, _, exited)
      on_exit(exited)
    end),
  }, { attach = false })
  running = id and vim.lsp.get_client_by_id(id)
  if running then
    client.await_server()
    vim.iter(vim.api.nvim_list_bufs()):each(attach)
    conversation.reconnect()
  end
  return running ~= nil
end

--- The old server must let go of the conversation before the new one resumes it.
function M.restart()
  local old = running
  if old then
    old:stop()
    local has_stopped = vim.wait(STOP_MS, function()
      return not running
    end, 10)
    if not has_stopped then
      old.rpc.terminate()
      on_exit(old.id)
    end
    if old.root_dir ~= config.options.root() then
      session.reset()
    end
  end
  M.start()
end

local function follow_directory()
  if not running or running.root_dir == config.options.root() then
    return
  elseif session.state.activity or session.state.edits then
    notify.info("still at work in the last project. :Og restart moves here")
  else
    M.restart()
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
    desc = "Tell the server which file was written",
    callback = function(event)
      report_save(event.match)
    end,
  })
  vim.api.nvim_create_autocmd("BufFilePre", {
    group = group,
    desc = "Close the document under its old name",
    callback = function(event)
      if running and running.attached_buffers[event.buf] then
        vim.lsp.buf_detach_client(event.buf, running.id)
      end
    end,
  })
  vim.api.nvim_create_autocmd("DirChanged", {
    group = group,
    pattern = "global",
    callback = vim.schedule_wrap(follow_directory),
  })
  M.start()
end

return M
