--- The buffer that prompts are typed in.
local context = require("og.context")
local conversation = require("og.conversation")
local images = require("og.images")
local menu = require("og.chat.menu")
local one_line = require("og.text").one_line
local projects = require("og.projects")
local window = require("og.chat.window")

local M = {}

local PART_WIDTH = 20

local namespace = vim.api.nvim_create_namespace("og.prompt")

local prompt_buffer = -1
--- The lines that the next prompt is about.
---@type { about: og.PromptParams, label: string }?
local selection
--- The rewound prompt that was last put in the buffer.
---@type string?
local offered

---@param buffer integer
local function draw_selection(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local mark = { sign_text = "❯", sign_hl_group = "OgPrompt", right_gravity = false }
  local label = (selection and selection.label or "") .. images.label()
  if label ~= "" then
    mark.virt_text, mark.virt_text_pos = { { label, "OgKey" } }, "inline"
  end
  vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, mark)
end

---@param text string
---@return og.PromptParams
local function prompt_of(text)
  if selection then
    return vim.tbl_extend("error", selection.about, { text = text })
  end
  return context.prompt(vim.api.nvim_win_get_buf(window.source_window() or 0), text)
end

---@return string
local function typed()
  return table.concat(vim.api.nvim_buf_get_lines(prompt_buffer, 0, -1, false), "\n")
end

---@param text string
local function set_text(text)
  vim.api.nvim_buf_set_lines(prompt_buffer, 0, -1, false, vim.split(text, "\n"))
  draw_selection(prompt_buffer)
  for _, shown_in in ipairs(vim.fn.win_findbuf(prompt_buffer)) do
    vim.api.nvim_win_set_cursor(shown_in, { vim.api.nvim_buf_line_count(prompt_buffer), vim.v.maxcol })
  end
end

--- Puts a prompt back, above whatever the user has typed since.
---@param text string
local function put_back(text)
  if vim.api.nvim_buf_is_loaded(prompt_buffer) then
    set_text(typed() == "" and text or text .. "\n" .. typed())
  end
end

local function send()
  local draft = typed()
  local text = vim.trim(draft)
  if text == "" and images.label() == "" then
    return
  end
  local prompt = prompt_of(text)
  selection = nil
  set_text("")
  conversation.ask(prompt, function()
    put_back(draft)
  end)
end

--- Offers the prompt that a rewind took back. If it stays unedited, it leaves with its conversation.
local function offer_rewound()
  local rewound = projects.shown().rewound_prompt
  if rewound == offered then
    return
  end
  if typed() == offered then
    set_text("")
  end
  offered = rewound
  if rewound then
    put_back(rewound)
  end
end

function M.draw()
  if vim.api.nvim_buf_is_loaded(prompt_buffer) then
    offer_rewound()
    draw_selection(prompt_buffer)
  end
end

--- Moves to the prompt, and adds a mention to its end.
---@param path string
function M.mention(path)
  window.show()
  set_text(("%s@%s "):format(typed():gsub("%S$", "%0 "), path))
  window.focus()
end

--- Moves to the prompt, to ask about `lines` of `source`.
---@param source integer
---@param lines? og.Lines
function M.compose(source, lines)
  local name = vim.fs.basename(vim.api.nvim_buf_get_name(source))
  local part = lines and lines.part and ("“%s” "):format(one_line(lines.part.text, PART_WIDTH)) or ""
  selection = lines
    and {
      about = context.about(source, lines),
      label = ("%s:%d-%d %s"):format(name, lines.first, lines.last, part),
    }
  window.focus()
  draw_selection(vim.api.nvim_get_current_buf())
end

---@param buffer integer
function M.prepare(buffer)
  prompt_buffer = buffer
  vim.keymap.set("n", "<CR>", send, { buffer = buffer, desc = "og: send" })
  vim.keymap.set("i", "<Plug>(og-send)", send, { buffer = buffer })
  vim.keymap.set("i", "<CR>", function()
    return menu.is_choosing() and "<C-y>" or "<Plug>(og-send)"
  end, { buffer = buffer, expr = true, desc = "og: send" })
  vim.keymap.set("i", "<C-j>", "<C-j>", { buffer = buffer, desc = "og: new line" })
  menu.prepare(buffer)
  draw_selection(buffer)
end

return M
