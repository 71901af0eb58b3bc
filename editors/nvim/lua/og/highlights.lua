local M = {}

local LINKS = {
  OgAdded = "DiffAdd",
  OgRemoved = "DiffDelete",
  OgConflict = "DiagnosticWarn",
  OgMuted = "Comment",
  OgGhost = "Comment",
  OgPrompt = "Title",
  OgQuestion = "DiagnosticWarn",
  OgCommand = "Normal",
  OgStep = "Normal",
  OgKey = "Special",
  OgOk = "DiagnosticOk",
  OgWarning = "DiagnosticWarn",
  OgError = "DiagnosticError",
}

local function link()
  for name, target in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = target, default = true })
  end
end

---@param group integer
function M.setup(group)
  link()
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = link })
end

return M
