local M = {}

local LIMIT_MS = 20000

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s\n but got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

--- Polls until `read` gives `expected`.
function M.eventually(read, expected)
  local deadline = vim.uv.hrtime() + LIMIT_MS * 1e6
  local actual = read()
  while not vim.deep_equal(actual, expected) and vim.uv.hrtime() < deadline do
    vim.wait(20)
    actual = read()
  end
  M.equal(actual, expected)
end

--- Polls until what `read` gives holds `part`.
function M.contains(read, part)
  M.eventually(function()
    local whole = read()
    return whole:find(part, 1, true) and part or whole
  end, part)
end

return M
