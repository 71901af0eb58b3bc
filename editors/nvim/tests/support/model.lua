--- The scripted model, on a port that the system picks.
local expect = require("support.expect")

local Model = {}
Model.__index = Model

function Model.start()
  local output = ""
  local process = vim.system({ vim.env.SCRIPTED_MODEL_BIN }, {
    stdin = true,
    stdout = function(_, chunk)
      output = output .. (chunk or "")
    end,
  })
  expect.contains(function()
    return output
  end, "\n")
  return setmetatable({ process = process, url = vim.trim(output) }, Model)
end

function Model:call(method, path, body)
  local response, is_complete = "", false
  local channel = vim.fn.sockconnect("tcp", self.url:match("//([^/]+)"), {
    data_buffered = true,
    on_data = function(_, lines)
      response, is_complete = table.concat(lines, "\n"), true
    end,
  })
  vim.fn.chansend(
    channel,
    ("%s %s HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s"):format(method, path, #body, body)
  )
  expect.eventually(function()
    return is_complete
  end, true)
  return vim.json.decode(response:match("\r\n\r\n(.*)"))
end

function Model:script(...)
  self:call("POST", "/script", vim.json.encode({ ... }))
end

function Model:release()
  self:call("POST", "/release", "")
end

function Model:requests()
  return self:call("GET", "/requests", "")
end

--- Waits until the latest request has `part` in a message that is not the model's own.
function Model:expect_told(part)
  expect.contains(function()
    local told = {}
    for _, message in ipairs((table.remove(self:requests()) or {}).messages or {}) do
      if message.role == "user" or message.role == "tool" then
        table.insert(told, message.content)
      end
    end
    return table.concat(told, "\n")
  end, part)
end

function Model:stop()
  self.process:write(nil)
  self.process:wait()
end

return Model
