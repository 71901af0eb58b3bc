--- The <Plug> maps, and the hints that name the user's own keys for them.
local M = {}

--- These have a map of their own: `<Plug>(og-accept-file)` runs `:Og accept file`.
local WITH_ARGUMENT = { "accept file", "accept all", "reject file", "reject all", "allow always" }
local TAKE_A_SELECTION = { "ask", "explain", "fix", "quick", "accept", "reject" }

---@param command string
---@return string
local function plug(command)
  return ("<Plug>(og-%s)"):format((command:gsub(" ", "-")))
end

--- The key that the user has mapped to a subcommand, or else the subcommand.
---@param command string
---@return string
function M.hint(command)
  for _, map in ipairs(vim.api.nvim_get_keymap("n")) do
    if map.rhs == plug(command) and map.lhs then
      return (map.lhs:gsub(" ", "<Space>"))
    end
  end
  return ":Og " .. command
end

---@param subcommands string[]
function M.setup(subcommands)
  for _, command in ipairs(vim.list_extend(subcommands, WITH_ARGUMENT)) do
    vim.keymap.set("n", plug(command), ("<Cmd>Og %s<CR>"):format(command), { desc = "og: " .. command })
  end
  for _, command in ipairs(TAKE_A_SELECTION) do
    vim.keymap.set(
      "x",
      plug(command),
      (":Og %s<CR>"):format(command),
      { desc = "og: " .. command, silent = true }
    )
  end
  vim.keymap.set("i", plug("complete"), "<Cmd>Og complete<CR>", { desc = "og: complete" })
end

return M
