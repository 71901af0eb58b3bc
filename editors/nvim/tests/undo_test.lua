local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local WARNING = "These changed while a command ran: made.txt. Undo"

--- Allows a command that makes a real file, and runs until `finish_command`.
local function start_command(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\ntwo\n", log = "old\n" })
  local command = "echo made > made.txt; echo began $((6 * 7)); until [ -e .git/go ]; do sleep 0.05; done"
  editor.model:script({ calls = { calls.bash(command) } }, { text = "Ran it." })
  editor:command("Og ask go")
  editor:expect_status("command waits")
  editor:command("Og allow")
  editor:expect_chat("began 42")
end

local function expect_idle(editor)
  editor:expect_lua("require('og.status').activity()", "")
end

--- The disk changes a moment before the server is ready for another undo or redo.
local function expect_notices(editor, word, count)
  expect.eventually(function()
    return select(2, editor:chat():gsub(word, ""))
  end, count)
end

local function finish_command(editor)
  editor:write({ [".git/go"] = "" })
  editor:expect_chat("Ran it.")
  expect_idle(editor)
  vim.fn.delete(editor.project .. "/.git/go")
end

tests["an undo is redone, by command and by prompt"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  expect.equal(editor:lua("vim.fn.getcompletion('Og red', 'cmdline')"), { "redo" })
  editor:propose(calls.write("new.txt", "new\n"))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  for round, redo in ipairs({ "Og redo", "Og ask /redo" }) do
    editor:command("Og undo")
    editor:expect_disk({ ["a.txt"] = "one\n" })
    expect_notices(editor, "Undid", round)
    editor:command(redo)
    editor:expect_disk({ ["a.txt"] = "one\n", ["new.txt"] = "new\n" })
    expect_notices(editor, "Redid", round)
    expect_idle(editor)
  end
end

tests["a change has the number that /undo takes"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  for _, path in ipairs({ "first.txt", "second.txt" }) do
    editor:propose(calls.write(path, "new\n"))
    editor:command("Og accept all")
    editor:expect_chat("Last change: " .. path)
  end
  editor:command("Og changes")
  editor:expect_screen(": first.txt:1")
  editor:command("Og ask /undo " .. editor:screen():match("Change (%d+): first.txt"))
  editor:expect_disk({ ["a.txt"] = "one\n", ["second.txt"] = "new\n" })
end

tests["the undo of a command's work asks first, and opens the chat to do so"] = function(editor)
  start_command(editor)
  finish_command(editor)
  for undo, refusal in pairs({ ["Og undo"] = "Og deny", ["Og ask /undo"] = "Og reject all" }) do
    editor:command("Og toggle")
    editor:expect_lua("vim.fn.bufwinid('og://chat')", -1)
    editor:command(undo)
    editor:expect_screen("These changed while a command ran")
    editor:expect_chat(WARNING)
    editor:command(refusal)
    expect_idle(editor)
    editor:expect_chat("Nothing was undone.")
  end
  editor:expect_disk({ ["a.txt"] = "one\ntwo\n", log = "old\n", ["made.txt"] = "made\n" })
  editor:command("Og undo")
  editor:expect_chat(WARNING)
  editor:command("Og undo")
  editor:expect_chat("an undo is waiting for your answer")
  editor:command("Og allow")
  editor:expect_disk({ ["a.txt"] = "one\ntwo\n", log = "old\n" })
  expect_idle(editor)
end

tests["the rewind of a command's work asks first"] = function(editor)
  start_command(editor)
  finish_command(editor)
  editor:command("Og rewind 1")
  editor:expect_chat("These changed while a command ran: made.txt")
  editor:command("Og allow")
  editor:expect_buffer("og://prompt", { "go" })
  editor:expect_disk({ ["a.txt"] = "one\ntwo\n", log = "old\n" })
end

tests["undo leaves every file that the user wrote during a command"] = function(editor)
  start_command(editor)
  editor:command("write other.md | write >> log | 1write part.txt | saveas renamed.txt")
  editor:command("enew | setlocal buftype=nofile | call setline(1, 'scratch') | write scratch.txt")
  editor:command("enew | call setline(1, 'unnamed') | write named.txt")
  editor:command("edit a.txt | 1delete | write")
  editor:expect_buffer("a.txt", { "two" })
  finish_command(editor)
  editor:command("Og undo")
  editor:expect_chat(WARNING)
  editor:command("Og allow")
  editor:expect_disk({
    ["a.txt"] = "two\n",
    ["other.md"] = "one\ntwo\n",
    log = "old\none\ntwo\n",
    ["part.txt"] = "one\n",
    ["renamed.txt"] = "one\ntwo\n",
    ["scratch.txt"] = "scratch\n",
    ["named.txt"] = "unnamed\n",
  })
end

tests["a write to another file is no save of the buffer's own, for undo"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:lua([[vim.api.nvim_create_autocmd("LspNotify", { callback = function(event)
    if event.data.method == "textDocument/didSave" then
      vim.g.saved = (vim.g.saved or "") .. vim.fs.basename(event.data.params.textDocument.uri) .. " "
    end
  end })]])
  editor:command("write other.md | write")
  editor:expect_lua("vim.g.saved", "other.md a.txt ")
end

return tests
