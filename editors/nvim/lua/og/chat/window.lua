--- The chat's two windows, which open and close together.
local config = require("og.config")
local status = require("og.status")
local text = require("og.text")

local M = {}

local PROMPT_HEIGHT = { least = 3, most = 10 }
local LEAST_TITLE_WIDTH = 20
local PROMPT_KEYS = { "Enter send", "g? help", "@ file", "/ command", "^J new line" }
local OPTIONS = {
  breakindent = true,
  colorcolumn = "",
  conceallevel = 0,
  cursorline = false,
  fillchars = "eob: ",
  foldcolumn = "0",
  foldenable = false,
  linebreak = true,
  list = false,
  number = false,
  relativenumber = false,
  scrolloff = 0,
  signcolumn = "yes:1",
  smoothscroll = true,
  spell = false,
  statuscolumn = "",
  winfixbuf = true,
  winfixwidth = true,
  wrap = true,
}

---@alias og.Pane "chat"|"prompt"

---@type table<og.Pane, integer?>
local buffers = {}

---@param pane og.Pane
---@return integer
local function buffer_of(pane)
  local buffer = buffers[pane]
  if buffer and vim.api.nvim_buf_is_loaded(buffer) then
    return buffer
  elseif buffer and vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_delete(buffer, { force = true })
  end
  buffer = vim.api.nvim_create_buf(false, true)
  buffers[pane] = buffer
  vim.api.nvim_buf_set_name(buffer, "og://" .. pane)
  vim.bo[buffer].filetype = "og-" .. pane
  return buffer
end

--- The pane's window in this tab page.
---@param pane og.Pane
---@return integer?
local function window_of(pane)
  local window = buffers[pane] and vim.fn.bufwinid(buffers[pane]) or -1
  return window ~= -1 and window or nil
end

---@param window integer
---@return boolean
local function is_pane(window)
  return vim.tbl_contains(buffers, vim.api.nvim_win_get_buf(window))
end

---@param pane og.Pane
---@param placement vim.api.keyset.win_config
---@return integer window
local function open(pane, placement)
  local window = vim.api.nvim_open_win(buffer_of(pane), false, placement)
  for name, value in pairs(OPTIONS) do
    vim.wo[window][0][name] = value
  end
  return window
end

--- Joins as many of the parts as have room in `width`, from the first on.
---@param parts string[]
---@param separator string
---@param width integer
---@return string
local function fitting(parts, separator, width)
  for count = #parts, 1, -1 do
    local joined = text.join(vim.list_slice(parts, 1, count), separator)
    if vim.api.nvim_strwidth(joined) <= width then
      return joined
    end
  end
  return ""
end

--- The cost, and the room in the model's window, beside the chat's activity.
---@return string
function M.budget()
  local room = vim.api.nvim_win_get_width(0) - vim.api.nvim_strwidth(status.activity()) - 4
  return fitting({ status.cost(), status.tokens_left() }, " · ", room)
end

---@return string
function M.prompt_keys()
  return fitting(PROMPT_KEYS, "  ", vim.api.nvim_win_get_width(0) - 2)
end

--- The mode, the title and the model. The title is cut to the room that the others leave.
---@return string
function M.winbar()
  local mode, model = status.mode():gsub(".+", "%0 · "), status.model()
  local room = vim.api.nvim_win_get_width(0) - vim.api.nvim_strwidth(mode) - #" og  " - 1
  if room - #model < LEAST_TITLE_WIDTH then
    model = ""
  end
  local title = text.one_line(status.title(), math.max(1, room - #model - 1))
  title, model = title:gsub("%%", "%%%%"), model:gsub("%%", "%%%%")
  return (" og  %%#OgWarning#%s%%*%s%%=%%#OgMuted#%s "):format(mode, title, model)
end

---@return boolean
function M.is_visible()
  return window_of("chat") ~= nil
end

--- Leaves the cursor where it is.
function M.show()
  local chat = window_of("chat")
  if not chat then
    local width = config.options.width
    width = math.floor(width > 1 and width or width * vim.o.columns)
    chat = open("chat", { split = "right", win = -1, width = width })
    vim.wo[chat][0].winbar = "%{%v:lua.require'og.chat.window'.winbar()%}"
    vim.wo[chat][0].statusline =
      " %{v:lua.require'og.status'.activity()}%<%=%{v:lua.require'og.chat.window'.budget()} "
    vim.api.nvim_win_set_cursor(chat, { vim.api.nvim_buf_line_count(buffer_of("chat")), 0 })
  end
  if not window_of("prompt") then
    local prompt = open("prompt", { split = "below", win = chat, height = PROMPT_HEIGHT.least })
    vim.wo[prompt][0].winfixheight = true
    vim.wo[prompt][0].statusline = " %{v:lua.require'og.chat.window'.prompt_keys()}"
  end
end

function M.focus()
  M.show()
  vim.api.nvim_set_current_win(assert(window_of("prompt")))
  vim.cmd.startinsert({ bang = true })
end

function M.close()
  for pane in pairs(buffers) do
    -- The last window cannot close.
    pcall(vim.api.nvim_win_close, window_of(pane) or -1, true)
  end
end

function M.toggle()
  if M.is_visible() then
    M.close()
  else
    M.focus()
  end
end

--- The window in this tab page that the user last edited a file in.
---@return integer?
function M.source_window()
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(candidates, vim.api.nvim_tabpage_list_wins(0))):find(function(window)
    return window ~= 0 and vim.fn.win_gettype(window) == "" and vim.bo[vim.fn.winbufnr(window)].buftype == ""
  end)
end

--- The prompt is as tall as its text, whatever other windows come and go.
local function fit_prompt()
  local prompt = window_of("prompt")
  if prompt and window_of("chat") then
    local needed = math.max(PROMPT_HEIGHT.least, vim.api.nvim_win_text_height(prompt, {}).all)
    vim.api.nvim_win_set_height(prompt, math.min(needed, PROMPT_HEIGHT.most))
  end
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("WinResized", { group = group, callback = fit_prompt })
  vim.api.nvim_create_autocmd(
    { "TextChanged", "TextChangedI" },
    { group = group, pattern = "og://prompt", callback = fit_prompt }
  )
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    desc = "The chat alone does not keep Neovim open",
    callback = function()
      local others = vim.tbl_filter(function(window)
        return not is_pane(window) and vim.fn.win_gettype(window) ~= "popup"
      end, vim.api.nvim_tabpage_list_wins(0))
      if #others == 1 and others[1] == vim.api.nvim_get_current_win() then
        M.close()
      end
    end,
  })
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    callback = vim.schedule_wrap(function()
      if not (window_of("chat") and window_of("prompt")) then
        M.close()
      end
    end),
  })
end

return M
