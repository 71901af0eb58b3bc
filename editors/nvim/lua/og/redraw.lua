--- The User events on which views draw themselves again.
local M = {}

--- Text streams in faster than it is worth drawing.
local DELAY_MS = { OgChanged = 40, OgReviewChanged = 0, OgFilesChanged = 40 }

---@type table<string, true?>
local due = {}

--- A burst of changes makes one event.
---@param pattern "OgChanged"|"OgReviewChanged"|"OgFilesChanged"
local function fire(pattern)
  if due[pattern] then
    return
  end
  due[pattern] = true
  vim.defer_fn(function()
    due[pattern] = nil
    vim.api.nvim_exec_autocmds("User", { pattern = pattern, modeline = false })
  end, DELAY_MS[pattern])
end

--- The chat and the status lines.
function M.chat()
  fire("OgChanged")
end

--- The pending hunks, wherever they are shown.
function M.review()
  fire("OgChanged")
  fire("OgReviewChanged")
end

--- The list of applied changes.
function M.applied()
  fire("OgFilesChanged")
end

return M
