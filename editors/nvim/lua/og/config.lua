local M = {}

local defaults = {
  cmd = { "og", "lsp" },
  width = 0.4,
  ---@return string
  root = function()
    local cwd = vim.fn.getcwd(-1, -1)
    return vim.fs.root(cwd, ".git") or vim.fs.root(0, ".git") or cwd
  end,
}

M.options = defaults

---@param options og.Options
function M.set(options)
  vim.validate("cmd", options.cmd, vim.islist, true, 'a list such as { "og", "lsp" }')
  vim.validate("root", options.root, "function", true)
  vim.validate("width", options.width, "number", true)
  for name in pairs(options) do
    if defaults[name] == nil then
      error(("og: there is no option %q. See :help og-options"):format(name), 0)
    end
  end
  M.options = vim.tbl_extend("force", defaults, options)
end

return M
