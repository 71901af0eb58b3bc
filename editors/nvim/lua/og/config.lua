local M = {}

--- The Git work tree of the working directory, unless the current file is in a separate one.
---@return string
local function find_root()
  local directory = vim.fn.getcwd(-1, 0)
  local of_directory, of_file = vim.fs.root(directory, ".git"), vim.fs.root(0, ".git")
  if of_directory and of_file then
    local is_nested = vim.fs.relpath(of_directory, of_file) or vim.fs.relpath(of_file, of_directory)
    return is_nested and of_directory or of_file
  end
  return of_directory or of_file or directory
end

local defaults = {
  cmd = { "og", "lsp" },
  width = 0.4,
  root = find_root,
  complete_while_typing = false,
  accept_key = "<Tab>",
}

M.options = defaults

---@param options og.Options
function M.set(options)
  vim.validate("cmd", options.cmd, vim.islist, true, 'a list such as { "og", "lsp" }')
  vim.validate("root", options.root, "function", true)
  vim.validate("width", options.width, "number", true)
  vim.validate("complete_while_typing", options.complete_while_typing, "boolean", true)
  vim.validate("accept_key", options.accept_key, "string", true)
  for name in pairs(options) do
    if defaults[name] == nil then
      error(("og: there is no option %q. See :help og-options"):format(name), 0)
    end
  end
  M.options = vim.tbl_extend("force", defaults, options)
end

return M
