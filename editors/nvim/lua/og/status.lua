--- The conversation's state in a few words. Each function gives "" if it has nothing to say.
local session = require("og.session")
local text = require("og.text")

local M = {}

---@param count integer
---@return string
local function tokens(count)
  if count < 1000 then
    return tostring(count)
  end
  return (count < 10000 and "%.1fk" or "%.0fk"):format(count / 1000)
end

---@return string
function M.proposal()
  local edits, hunks = session.state.edits, 0
  if not edits then
    return ""
  end
  for _, file in ipairs(edits.files) do
    hunks = hunks + #file.hunks
  end
  return text.count(hunks, "hunk") .. " to review"
end

---@return string
function M.activity()
  local question = session.state.question
  if question then
    return question.kind == "save" and "save to go on" or "command waits"
  end
  return session.state.activity and session.state.activity .. "…" or M.proposal()
end

---@return string
function M.usage()
  local usage = session.state.usage
  if not usage then
    return ""
  end
  local used = tokens(usage.input + usage.output)
  return ("%s used, %s cached, %s left"):format(used, tokens(usage.cached), tokens(usage.left))
end

---@return string
function M.model()
  return session.state.usage and text.one_line(session.state.usage.model) or ""
end

--- It holds no `%`, so any statusline can show it.
---@return string
function M.summary()
  local activity, usage = M.activity(), M.usage()
  return activity .. (activity ~= "" and usage ~= "" and " · " or "") .. usage
end

---@param group integer
function M.setup(group)
  local shown = ""
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "OgChanged",
    callback = function()
      if shown ~= M.summary() then
        shown = M.summary()
        vim.cmd.redrawstatus({ bang = true })
      end
    end,
  })
end

return M
