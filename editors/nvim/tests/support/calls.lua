--- Tool calls and streams for the scripted model.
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

--- The bytes of one event of a streamed reply.
function M.chunk(delta, finish_reason)
  local event = vim.json.encode({ choices = { { index = 0, delta = delta, finish_reason = finish_reason } } })
  return { ("data: %s\n\n"):format(event):byte(1, -1) }
end

return M
