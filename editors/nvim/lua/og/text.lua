--- Text from a model or a file, made fit to show.
local M = {}

--- Code points that move, reorder or hide text. Tab and line feed are not among them.
local HIDDEN = {
  { 0x0000, 0x0008 },
  { 0x000B, 0x001F },
  { 0x007F, 0x00A0 },
  { 0x00AD, 0x00AD },
  { 0x061C, 0x061C },
  { 0x180E, 0x180E },
  { 0x200B, 0x200F },
  { 0x2028, 0x202F },
  { 0x2060, 0x206F },
  { 0xFEFF, 0xFEFF },
  { 0xE0000, 0xE007F },
}

---@param character string
---@return string?
local function spell_out(character)
  local code = character == "\0" and 0 or vim.fn.char2nr(character)
  for _, range in ipairs(HIDDEN) do
    if code >= range[1] and code <= range[2] then
      return ("<U+%04X>"):format(code)
    end
  end
end

---@param text string
---@return string
function M.visible(text)
  return (text:gsub("[%z\1-\8\11-\31\127\194-\244][\128-\191]*", spell_out))
end

--- The visible lines of prose or code, whichever ending they have.
---@param text string
---@return string[]
function M.lines(text)
  return vim.split(M.visible(text:gsub("\r\n", "\n"):gsub("\n$", "")), "\n")
end

---@param text string
---@param width? integer In screen cells.
---@return string
function M.one_line(text, width)
  local line = M.visible(vim.trim(text):gsub("%s+", " "))
  if not width or vim.api.nvim_strwidth(line) <= width then
    return line
  end
  line = vim.fn.strcharpart(line, 0, width)
  while line ~= "" and vim.api.nvim_strwidth(line) >= width do
    line = vim.fn.slice(line, 0, -1)
  end
  return line .. "…"
end

--- Joins the parts that are not empty.
---@param parts string[]
---@param separator string
---@return string
function M.join(parts, separator)
  local present = vim.tbl_filter(function(part)
    return part ~= ""
  end, parts)
  return table.concat(present, separator)
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

return M
