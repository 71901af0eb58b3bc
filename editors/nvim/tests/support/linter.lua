--- A second language server, in the editor's own process. Each BROKEN in a file is an error.
local function serve(dispatchers)
  local function lint(uri, text)
    local diagnostics = {}
    for index, line in ipairs(vim.split(text, "\n")) do
      if line:find("BROKEN") then
        local at = { line = index - 1, character = 0 }
        local range = { start = at, ["end"] = at }
        table.insert(
          diagnostics,
          { range = range, severity = 1, source = "mock", message = "cannot parse " .. line }
        )
      end
    end
    dispatchers.notification("textDocument/publishDiagnostics", { uri = uri, diagnostics = diagnostics })
  end
  local is_closing = false
  return {
    request = function(method, _, respond)
      vim.schedule(function()
        respond(nil, method == "initialize" and { capabilities = { textDocumentSync = 1 } } or nil)
      end)
      return true, 1
    end,
    notify = function(method, params)
      if method == "textDocument/didOpen" or method == "textDocument/didChange" then
        local document = params.textDocument
        vim.schedule_wrap(lint)(document.uri, document.text or params.contentChanges[1].text)
      end
      return true
    end,
    is_closing = function()
      return is_closing
    end,
    terminate = function()
      is_closing = true
    end,
  }
end

vim.lsp.start({ name = "mock", cmd = serve })
