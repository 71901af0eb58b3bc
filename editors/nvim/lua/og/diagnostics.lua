--- Forwards what other servers and linters report, so that the model hears of errors it caused.
local client = require("og.client")

local M = {}

local DEBOUNCE_MS = 100

---@type table<integer, true>
local changed = {}

---@param buffer integer
---@param line integer
---@param byte integer
---@return lsp.Position
local function position(buffer, line, byte)
  local content = vim.api.nvim_buf_get_lines(buffer, line, line + 1, false)[1]
  return { line = line, character = content and vim.str_utfindex(content, "utf-16", byte, false) or byte }
end

---@param buffer integer
---@return lsp.Diagnostic[]
local function collect(buffer)
  local collected = {}
  for _, found in ipairs(vim.diagnostic.get(buffer)) do
    if found.source ~= "og" then
      table.insert(collected, {
        range = {
          start = position(buffer, found.lnum, found.col),
          ["end"] = position(buffer, found.end_lnum, found.end_col),
        },
        severity = found.severity,
        message = found.message,
        source = found.source,
        code = found.code,
      })
    end
  end
  return collected
end

--- Sends what the debounce holds back.
function M.flush()
  local buffers = vim.tbl_keys(changed)
  changed = {}
  for _, buffer in ipairs(buffers) do
    local uri = vim.api.nvim_buf_is_valid(buffer) and vim.uri_from_bufnr(buffer)
    if uri and vim.startswith(uri, "file:///") then
      client.broadcast("og/diagnostics", { uri = uri, diagnostics = collect(buffer) })
    end
  end
end

--- A new server must know the errors that were there before it, to tell which are new.
function M.forward_all()
  for _, found in ipairs(vim.diagnostic.get()) do
    changed[found.bufnr] = true
  end
  M.flush()
end

---@param group integer
function M.setup(group)
  vim.api.nvim_create_autocmd("DiagnosticChanged", {
    group = group,
    callback = function(event)
      if not next(changed) then
        vim.defer_fn(M.flush, DEBOUNCE_MS)
      end
      changed[event.buf] = true
    end,
  })
end

return M
