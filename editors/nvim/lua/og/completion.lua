--- Completion at the cursor, drawn as ghost text. Neovim 0.11 has no inline completion of its own.
local client = require("og.client")
local config = require("og.config")
local notify = require("og.notify")
local projects = require("og.projects")
local text = require("og.text")

local M = {}

local PAUSE_MS = 250
--- LSP's `InlineCompletionTriggerKind`.
local INVOKED, AUTOMATIC = 1, 2

local namespace = vim.api.nvim_create_namespace("og.completion")

---@class og.Place
---@field buffer integer
---@field tick integer
---@field cursor [integer, integer]
---@field is_inserting boolean

---@class og.Completion
---@field place og.Place It holds only while all of this does.
---@field cancel? fun() Set while the request is under way.
---@field lines? string[]
---@field hidden_map? table The buffer's own mapping of the key that accepts.

---@type og.Completion?
local current

---@return og.Place
local function here()
  return {
    buffer = vim.api.nvim_get_current_buf(),
    tick = vim.b.changedtick,
    cursor = vim.api.nvim_win_get_cursor(0),
    is_inserting = vim.startswith(vim.api.nvim_get_mode().mode, "i"),
  }
end

---@return boolean
local function is_valid()
  return current ~= nil and vim.deep_equal(current.place, here())
end

local function dismiss()
  local dismissed = current
  current = nil
  if dismissed and dismissed.cancel then
    dismissed.cancel()
  end
  if not dismissed or not vim.api.nvim_buf_is_loaded(dismissed.place.buffer) then
    return
  end
  local buffer = dismissed.place.buffer
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if dismissed.lines then
    vim.keymap.del("i", config.options.accept_key, { buffer = buffer })
  end
  if dismissed.hidden_map then
    vim.api.nvim_buf_call(buffer, function()
      vim.fn.mapset(dismissed.hidden_map)
    end)
  end
end

---@param place og.Place
---@param mark vim.api.keyset.set_extmark
local function draw(place, mark)
  vim.api.nvim_buf_clear_namespace(place.buffer, namespace, 0, -1)
  vim.api.nvim_buf_set_extmark(place.buffer, namespace, place.cursor[1] - 1, place.cursor[2], mark)
end

--- A message would not be seen in Insert mode, so this goes at the end of the line.
---@param place og.Place
---@param remark string
local function draw_remark(place, remark)
  draw(place, { virt_text = { { "og: " .. text.one_line(remark), "OgMuted" } } })
end

--- Inserts the ghost text. If there is none, the key does what it usually does.
local function accept()
  local lines = is_valid() and current and current.lines
  dismiss()
  if not lines then
    return vim.api.nvim_feedkeys(vim.keycode(config.options.accept_key), "i", false)
  end
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines - 1, (#lines == 1 and column or 0) + #lines[#lines] })
end

--- Scrolls until this many lines below the cursor are in the window, or the cursor is at its top.
---@param count integer
local function make_room(count)
  local view = vim.fn.winsaveview()
  local lacking = vim.fn.winline() + count - vim.fn.winheight(0)
  if lacking > 0 then
    vim.fn.winrestview({ topline = math.min(view.topline + lacking, view.lnum) })
  end
end

--- Draws the text, and borrows the key that accepts it for as long as it shows.
---@param completion og.Completion
---@param inserted string
local function offer(completion, inserted)
  local key = config.options.accept_key
  completion.lines = vim.split(inserted:gsub("\r\n", "\n"), "\n")
  local rows = vim.tbl_map(function(line)
    return { { text.visible(line), "OgGhost" } }
  end, completion.lines)
  draw(completion.place, { virt_text = table.remove(rows, 1), virt_text_pos = "inline", virt_lines = rows })
  make_room(#rows)
  local hint = { virt_text = { { " " .. key, "OgKey" }, { " accepts", "OgMuted" } } }
  vim.api.nvim_buf_set_extmark(0, namespace, completion.place.cursor[1] - 1, 0, hint)
  local map = vim.fn.maparg(key, "i", false, true)
  completion.hidden_map = map.buffer == 1 and map or nil
  vim.keymap.set("i", key, accept, { buffer = true, nowait = true, desc = "og: accept the completion" })
end

--- The server that has the current buffer. That of the current project comes first.
---@return vim.lsp.Client?
local function server_of_buffer()
  for _, project in ipairs(vim.list_extend({ projects.current }, projects.all)) do
    local server = client.get(project)
    if server and server.attached_buffers[vim.api.nvim_get_current_buf()] then
      return server
    end
  end
end

---@param trigger integer
local function request(trigger)
  dismiss()
  local server, is_invoked = server_of_buffer(), trigger == INVOKED
  ---@type og.Completion
  local completion = { place = here() }
  current = completion
  if is_invoked then
    draw_remark(completion.place, server and "completing…" or "no server has this buffer yet")
  end
  if not server then
    return
  end
  local params = vim.lsp.util.make_position_params(0, "utf-16") --[[@as table]]
  params.context = { triggerKind = trigger }
  local _, id = server:request("textDocument/inlineCompletion", params, function(failure, result)
    completion.cancel = nil
    if current ~= completion or not is_valid() then
      return
    elseif failure then
      draw_remark(completion.place, failure.message)
      notify.warn(failure.message)
    elseif result.items[1] then
      offer(completion, result.items[1].insertText)
    elseif is_invoked then
      draw_remark(completion.place, "nothing to add here")
    end
  end, 0)
  function completion.cancel()
    if id and not server:is_stopped() then
      server:cancel_request(id)
    end
  end
end

--- Asks for a completion at the cursor, in Insert mode.
function M.request()
  request(INVOKED)
end

--- Starts Insert mode after the cursor, and asks there.
function M.append()
  local keys = vim.startswith(vim.fn.mode(), "i") and "" or "a"
  vim.api.nvim_feedkeys(vim.keycode(keys .. "<Cmd>lua require('og.completion').request()<CR>"), "in", false)
end

local function request_after_pause()
  local place = here()
  vim.defer_fn(function()
    if not current and vim.deep_equal(place, here()) and vim.fn.pumvisible() == 0 then
      request(AUTOMATIC)
    end
  end, PAUSE_MS)
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd({ "InsertCharPre", "BufLeave" }, { group = group, callback = dismiss })
  vim.api.nvim_create_autocmd({ "CursorMovedI", "TextChangedI", "TextChangedP", "ModeChanged" }, {
    group = group,
    callback = function()
      if current and not is_valid() then
        dismiss()
      end
    end,
  })
  if config.options.complete_while_typing then
    vim.api.nvim_create_autocmd("TextChangedI", { group = group, callback = request_after_pause })
  end
end

return M
