--- Tool calls for the scripted model.
local M = {}

function M.edit(path, old, new)
  return { "edit", { path = path, oldText = old, newText = new } }
end

function M.write(path, content)
  return { "write", { path = path, content = content } }
end

function M.move(path, to)
  return { "move", { path = path, to = to } }
end

function M.bash(command)
  return { "bash", { command = command } }
end

function M.check(command)
  return { "bash", { command = command, check = true } }
end

return M
