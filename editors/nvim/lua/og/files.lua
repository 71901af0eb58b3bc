--- Edits, saves and reloads that the server asks for. None prompts, and none touches what the
--- user has typed and not saved.
local cursor = require("og.cursor")
local notify = require("og.notify")
local text = require("og.text")

local M = {}

--- Each buffer's changedtick after og's last edit, if only og has changed it since it was saved.
---@type table<integer, integer?>
local edited_at = {}
--- Each file's modification time as its buffer last knew it.
---@type table<integer, table?>
local known_mtime = {}
--- Buffers whose file has a newer time than Neovim knows of, and the same text.
---@type table<integer, true?>
local touched = {}
--- Buffers that og loaded for an edit, and that the user has not looked at since.
---@type table<integer, boolean?>
local unseen = {}
--- Buffers whose changes by the user the server has heard of. It saves those only on the user's word.
---@type table<integer, boolean?>
local reported = {}

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  return vim.api.nvim_buf_is_loaded(buffer)
    and vim.bo[buffer].buftype == ""
    and vim.api.nvim_buf_get_name(buffer) ~= ""
    and vim.startswith(vim.uri_from_bufnr(buffer), "file:")
end

---@param buffer integer
---@return table?
local function mtime(buffer)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
  return stat and stat.mtime
end

---@param buffer integer
local function note_mtime(buffer)
  known_mtime[buffer] = mtime(buffer)
  touched[buffer], reported[buffer] = nil, nil
end

---@param buffer integer
---@return boolean
local function has_text_of_file(buffer)
  local is_read, lines = pcall(vim.fn.readfile, vim.api.nvim_buf_get_name(buffer))
  return is_read and vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buffer, 0, -1, false))
end

--- A command may write a file's text back as it was. That is no change that a save could lose.
---@param buffer integer
local function note_touch(buffer)
  local now = mtime(buffer)
  if vim.bo[buffer].modified or not now or vim.deep_equal(now, known_mtime[buffer]) then
    return
  end
  if has_text_of_file(buffer) then
    known_mtime[buffer] = now
    touched[buffer] = true
  end
end

---@param buffer integer
---@return boolean
local function has_user_changes(buffer)
  return vim.bo[buffer].modified and edited_at[buffer] ~= vim.b[buffer].changedtick
end

--- Runs `action` without what a write does unasked: formatters, trimming, a final newline and
--- a message.
---@param buffer integer
---@param action fun()
---@return boolean succeeded, string? cause
local function verbatim(buffer, action)
  local eventignore, shortmess, fixeol = vim.o.eventignore, vim.o.shortmess, vim.bo[buffer].fixeol
  vim.opt.eventignore:append("BufWritePre")
  vim.opt.shortmess:append("W")
  vim.bo[buffer].fixeol = false
  local succeeded, cause = pcall(action)
  vim.o.eventignore, vim.o.shortmess = eventignore, shortmess
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.bo[buffer].fixeol = fixeol
  end
  return succeeded, cause
end

---@param buffer integer
function M.save(buffer)
  local name = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ":.")
  -- Neovim would put a question in either case.
  if vim.bo[buffer].readonly then
    return notify.warn(("%s is read-only. Save it with :w!"):format(name))
  elseif not vim.deep_equal(mtime(buffer), known_mtime[buffer]) then
    return notify.warn(("%s changed on disk too. Check it, then :w"):format(name))
  end
  local saved, cause = verbatim(buffer, function()
    vim.api.nvim_buf_call(buffer, function()
      vim.cmd(touched[buffer] and "silent update! ++p" or "silent update ++p")
    end)
  end)
  if not saved then
    notify.warn(("cannot save %s: %s"):format(name, tostring(cause):match("E%d+.*") or cause))
  end
end

--- Until this, a request to save may have crossed the user's typing.
function M.note_reported()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    reported[buffer] = has_user_changes(buffer)
  end
end

--- Buffers with the user's own changes stay unsaved. The server then opens a `save` approval,
--- which asks in the chat.
---@param uris string[]
---@param confirm string[]
function M.save_edits(uris, confirm)
  for _, uri in ipairs(uris) do
    local buffer = vim.uri_to_bufnr(uri)
    local may_save = not has_user_changes(buffer) or reported[buffer]
    if vim.bo[buffer].modified and may_save and not vim.list_contains(confirm, uri) then
      M.save(buffer)
    end
  end
end

--- Runs `read`, and keeps the format that it finds. An .editorconfig would set another, and og's
--- save would then convert a file that nobody is looking at.
---@param buffer integer
---@param read fun()
local function keeping_format(buffer, read)
  local eventignore, options = vim.o.eventignore, vim.bo[buffer]
  vim.opt.eventignore:append("BufReadPost")
  read()
  vim.o.eventignore = eventignore
  local found = { ff = options.ff, bomb = options.bomb, fenc = options.fenc, eol = options.eol }
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("silent! doautocmd BufReadPost")
  end)
  for name, value in pairs(options.modifiable and found or {}) do
    options[name] = value
  end
  options.modified = false
end

---@param buffer integer
function M.reload(buffer)
  if vim.bo[buffer].modified or not mtime(buffer) then
    return
  end
  -- Answers the question that Neovim asks when 'autoread' is off.
  local answer = vim.api.nvim_create_autocmd("FileChangedShell", {
    buffer = buffer,
    command = "let v:fcs_choice = 'edit'",
  })
  local function read()
    vim.cmd("silent! checktime " .. buffer)
  end
  if unseen[buffer] then
    keeping_format(buffer, read)
  else
    read()
  end
  vim.api.nvim_del_autocmd(answer)
end

--- Goes by the text, since `:checktime` misses a change that keeps the file's time and size.
function M.reload_all()
  local count = 0
  for _, buffer in ipairs(vim.tbl_filter(M.is_file, vim.api.nvim_list_bufs())) do
    if not vim.bo[buffer].modified and mtime(buffer) and not has_text_of_file(buffer) then
      count = count + 1
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("silent edit")
      end)
    end
  end
  notify.info("reloaded " .. text.count(count, "file"))
end

--- Another editor's swap file would stop this one at "Press ENTER".
---@param buffer integer
local function load_quietly(buffer)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("A")
  keeping_format(buffer, function()
    vim.cmd(("silent! call bufload(%d)"):format(buffer))
  end)
  vim.o.shortmess = shortmess
end

---@param buffer integer
---@param change table
---@return string? refusal
local function refusal_of(buffer, change)
  local version = vim.tbl_get(change, "textDocument", "version")
  if type(version) == "number" then
    -- Neovim would skip the edit, print a long message, and answer that it was applied.
    return vim.lsp.util.buf_versions[buffer] > version and "the buffer is newer than the edit" or nil
  elseif has_user_changes(buffer) then
    -- Neovim's rename saves the buffer, and its delete discards it.
    notify.warn("that file has unsaved changes. Save it, then accept again")
    return "the buffer has unsaved changes"
  end
end

--- Neovim turns a final newline that an edit adds into a blank line, which a later :write doubles.
--- It also leaves a blank line in a file that an edit empties.
---@param buffer integer
local function settle_final_newline(buffer)
  local tail = vim.api.nvim_buf_get_lines(buffer, -3, -1, false)
  if not vim.bo[buffer].eol and tail[2] == "" then
    vim.api.nvim_buf_set_lines(buffer, -2, -1, true, {})
    vim.bo[buffer].eol = true
  elseif vim.deep_equal(tail, { "" }) then
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, {})
  end
end

--- The server sends one change to one file at a time.
---@param edit lsp.WorkspaceEdit
---@return lsp.ApplyWorkspaceEditResult
function M.apply(edit)
  local change = edit.documentChanges[1] --[[@as table]]
  local buffer = vim.uri_to_bufnr(change.oldUri or change.uri or change.textDocument.uri)
  local refusal = refusal_of(buffer, change)
  if refusal then
    return { applied = false, failureReason = refusal }
  end
  local is_ours_alone = not has_user_changes(buffer)
  local was_unseen, was_loaded = unseen[buffer], vim.api.nvim_buf_is_loaded(buffer)
  if not was_loaded then
    load_quietly(buffer)
  end
  note_touch(buffer)
  local applied, cause = verbatim(buffer, function()
    -- So that a plain :write works for a new file in a new folder.
    vim.fn.mkdir(vim.fs.dirname(vim.api.nvim_buf_get_name(buffer)), "p")
    if change.kind == "delete" then
      -- Its windows would close with the buffer.
      for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
        vim.fn.win_execute(window, "hide enew")
      end
    end
    local restore_cursor = cursor.remember(buffer, change.edits or {})
    vim.lsp.util.apply_workspace_edit(edit, "utf-16")
    if change.edits then
      settle_final_newline(buffer)
      restore_cursor()
    end
  end)
  if is_ours_alone and vim.api.nvim_buf_is_valid(buffer) then
    edited_at[buffer] = vim.b[buffer].changedtick
    unseen[buffer] = was_unseen or not was_loaded
    -- The server takes it for an open file, but nobody would think to save it.
    if was_unseen and applied and change.edits then
      M.save(buffer)
    end
  end
  return { applied = applied, failureReason = cause }
end

---@param group integer
function M.setup(group)
  vim.iter(vim.api.nvim_list_bufs()):each(note_mtime)
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufWritePost" }, {
    group = group,
    callback = function(event)
      -- `:write other` says nothing of the buffer's own file.
      if event.event ~= "BufWritePost" or event.match == vim.api.nvim_buf_get_name(event.buf) then
        note_mtime(event.buf)
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufWinEnter", {
    group = group,
    callback = function(event)
      unseen[event.buf] = nil
    end,
  })
end

return M
