--- The images that go with the next prompt.
local notify = require("og.notify")
local redraw = require("og.redraw")

local M = {}

local MOST_BYTES = 16 * 1024 * 1024
local PASTE_MS = 3000
--- Each prints the clipboard's image.
local PASTERS = {
  { "pngpaste", "-" },
  { "wl-paste", "--type", "image/png" },
  { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" },
}

---@alias og.Image { name: string, data: string }

---@type og.Image[]
local attached = {}

---@return string? bytes, string? failure
local function paste()
  local failure = "pasting an image needs wl-paste, xclip or pngpaste. Or give :Og image a file"
  for _, command in ipairs(PASTERS) do
    if vim.fn.executable(command[1]) == 1 then
      local result = vim.system(command):wait(PASTE_MS)
      if result.code == 0 and result.stdout ~= "" then
        return result.stdout
      end
      failure = "the clipboard holds no image"
    end
  end
  return nil, failure
end

---@param path string
---@return string? bytes, string? failure
local function read(path)
  local stat = vim.uv.fs_stat(path)
  local file = stat and stat.type == "file" and stat.size <= MOST_BYTES and io.open(path, "rb")
  if not file then
    return nil, ("cannot read %s as an image of up to 16 MiB"):format(path)
  end
  local bytes = file:read("*a")
  file:close()
  return bytes
end

---@param path string Empty for the clipboard.
---@return boolean is_attached
function M.attach(path)
  local bytes, failure
  if path == "" then
    bytes, failure = paste()
  else
    -- Completion, and a terminal that a file is dragged to, escape spaces or add quotes.
    path = vim.fs.normalize(path:match("^'(.*)'$") or path:gsub("\\ ", " "), { expand_env = false })
    bytes, failure = read(path)
  end
  if not bytes then
    notify.warn(failure --[[@as string]])
    return false
  end
  M.put_back({
    { name = path == "" and "clipboard" or vim.fs.basename(path), data = vim.base64.encode(bytes) },
  })
  return true
end

---@param images og.Image[]
function M.put_back(images)
  vim.list_extend(attached, images)
  redraw.chat()
end

---@return og.Image[]
function M.take()
  local taken = attached
  attached = {}
  redraw.chat()
  return taken
end

---@return string
function M.label()
  return vim.iter(attached):fold("", function(label, image)
    return ("%s[%s] "):format(label, image.name)
  end)
end

--- The server tells the kind of image from its data.
---@param image og.Image
---@return og.ImageParams
function M.as_params(image)
  return { mimeType = image.name, data = image.data }
end

return M
