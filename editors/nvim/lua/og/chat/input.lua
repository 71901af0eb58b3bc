--- The buffer that prompts are typed in.
local context = require("og.context")
local conversation = require("og.conversation")
local mentions = require("og.chat.mentions")
local window = require("og.chat.window")

local M = {}

local namespace = vim.api.nvim_create_namespace("og.prompt")

--- The lines that the next prompt is about.
---@type { buffer: integer, lines: og.Lines }?
local selection

---@param buffer integer
local function draw_selection(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local mark = { sign_text = "❯", sign_hl_group = "OgPrompt", right_gravity = false }
  if selection then
    local name = vim.fs.basename(vim.api.nvim_buf_get_name(selection.buffer))
    local label = ("%s:%d-%d "):format(name, selection.lines.first, selection.lines.last)
    mark.virt_text, mark.virt_text_pos = { { label, "OgKey" } }, "inline"
  end
  vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, mark)
end

---@param text string
---@return og.PromptParams
local function prompt_of(text)
  if selection and vim.api.nvim_buf_is_loaded(selection.buffer) then
    return context.prompt(selection.buffer, text, selection.lines)
  end
  return context.prompt(vim.api.nvim_win_get_buf(window.source_window() or 0), text)
end

local function send()
  local buffer = vim.api.nvim_get_current_buf()
  local draft = vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
  local text = vim.trim(table.concat(draft, "\n"))
  if text == "" then
    return
  end
  local prompt = prompt_of(text)
  selection = nil
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, {})
  draw_selection(buffer)
  conversation.ask(prompt, function()
    local is_empty = vim.deep_equal(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), { "" })
    vim.api.nvim_buf_set_lines(buffer, 0, is_empty and 1 or 0, false, draft)
  end)
end

--- Moves to the prompt, to ask about `lines` of `source`.
---@param source integer
---@param lines? og.Lines
function M.compose(source, lines)
  selection = lines and { buffer = source, lines = lines }
  window.focus()
  draw_selection(vim.api.nvim_get_current_buf())
end

---@param buffer integer
function M.prepare(buffer)
  vim.keymap.set("n", "<CR>", send, { buffer = buffer, desc = "og: send" })
  vim.keymap.set("i", "<Plug>(og-send)", send, { buffer = buffer })
  vim.keymap.set("i", "<CR>", function()
    return mentions.is_choosing() and "<C-y>" or "<Plug>(og-send)"
  end, { buffer = buffer, expr = true, desc = "og: send" })
  vim.keymap.set("i", "<C-j>", "<C-j>", { buffer = buffer, desc = "og: new line" })
  mentions.prepare(buffer)
  draw_selection(buffer)
end

return M
