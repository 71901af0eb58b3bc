local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local FILES = { ["a.txt"] = "one\ntwo\nthree\n", ["src/parser.txt"] = "inside the parser\n" }

local chunk = calls.chunk

tests["an answer streams, with its tools and token use"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script(
    { text = "Looking.", calls = { { "read", { path = "a.txt" } } }, inputTokens = 1000 },
    { text = "It counts\nto three.", hold = true, inputTokens = 2000 }
  )
  editor:command("Og")
  editor:type("/what is\nthis?\r")
  editor:expect_screen("to three")
  editor:expect_status("answering")
  editor.model:release()
  editor:expect_status("og: 2.0k used, 3 cached, 126k left")
  editor:expect_buffer("og://chat", {
    "/what is",
    "this?",
    "",
    "There is no command /what, so the model gets it as text.",
    "",
    "Looking.",
    "",
    "read a.txt",
    "",
    "It counts",
    "to three.",
    "",
    "In all: 3.0k tokens, cost unknown",
  })
  editor:expect_screen("✓ read a.txt")
  editor:expect_screen("126k left")
  editor:expect_buffer("og://prompt", { "" })
end

tests["typing loses no key while an answer streams and approvals open"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\n", ["b.txt"] = "left\n" })
  editor.model:script({
    text = ("A long answer.\n"):rep(60),
    paceMs = 5,
    hold = true,
    calls = { calls.edit("b.txt", "left", "right"), calls.bash("touch " .. ("x"):rep(200)) },
  })
  editor:command("Og ask go")
  editor:type("o")
  local typed, window = { "one" }, editor:lua("vim.api.nvim_get_current_win()")
  local function type_until(status)
    expect.contains(function()
      table.insert(typed, "gy 1 y q " .. #typed)
      editor:type(typed[#typed] .. "\r")
      return editor:lua("require('og').statusline()")
    end, status)
  end
  type_until("answering")
  editor.model:release()
  type_until("command waits")
  editor:type("end")
  editor:expect_buffer("a.txt", vim.list_extend(typed, { "end" }))
  editor:expect_lua("{ vim.fn.mode(), vim.api.nvim_get_current_win() }", { "i", window })
  editor:expect_screen("gy run once")
  editor:expect_disk({ ["a.txt"] = "one\n", ["b.txt"] = "left\n" })
end

local BUSY_MODES = {
  { name = "Visual mode", before = "vl", after = "d", line = "e" },
  { name = "a pending operator", before = "d", after = "l", line = "ne" },
  { name = "the completion menu", before = "A t\14", after = "\14!", line = "one three!" },
  { name = "the command-line window", before = "q:is/o", after = "/O\r", line = "One" },
}
for _, mode in ipairs(BUSY_MODES) do
  tests["an answer and its approvals do not disturb " .. mode.name] = function(editor)
    editor.env.OG_APPROVE = "none"
    editor:open("a.txt", FILES)
    editor:command("set cmdheight=0")
    local steps = { calls.edit("a.txt", "three", "THREE"), calls.bash("touch made") }
    editor.model:script({ text = "Wait.", hold = true }, { text = "Here.", calls = steps })
    editor:command("Og ask go")
    editor:expect_chat("Wait.")
    editor:command("Og ask on")
    editor:type(mode.before)
    editor.model:release()
    editor:expect_status("command waits")
    editor:type(mode.after)
    editor:expect_buffer("a.txt", { mode.line, "two", "three" })
    editor:escape()
    editor:expect_screen("gy run once")
  end
end

tests["messages wait for Normal mode, and need no ENTER"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", FILES)
  editor:command("set cmdheight=0")
  editor.model:script({ text = "Hm.", hold = true, calls = { calls.bash("touch made") } })
  editor:command("Og ask go")
  editor:expect_chat("Hm.")
  editor:command("Og toggle")
  editor:type(":let g:typed = 'be")
  editor.model:release()
  editor:expect_status("command waits")
  editor:type("fore'\r")
  editor:expect_screen("og: a command waits for you")
  editor:expect_lua("vim.g.typed", "before")

  editor:command("Og allow")
  editor:expect_screen("read it in the chat first")
  editor:expect_disk(FILES)
  editor:lua("vim.cmd.Og(...)", ("long"):rep(80))
  editor:expect_screen("og: there is no :Og longlong")
  editor:expect_status("command waits")
end

tests["a command is shown exactly, and denied with a reason"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", FILES)
  editor.model:script(
    { calls = { calls.bash("touch a\27[2K\226\128\174b\r\nrm a.txt") } },
    { text = "Fine." }
  )
  editor:command("Og ask go")
  editor:expect_chat("Run this command?\n  touch a<U+001B>[2K<U+202E>b<U+000D>\n  rm a.txt\n")
  editor:command("Og deny too odd")
  editor.model:expect_told("Their reason: too odd")
  editor:expect_disk(FILES)
end

tests["a command's output is shown while it runs"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", FILES)
  local command = "echo built $((6 * 7)); until [ -e go ]; do sleep 0.05; done; echo tested $((6 * 8))"
  editor.model:script({ calls = { calls.bash(command) } }, { text = "Passed." })
  editor:command("Og ask go")
  editor:expect_chat("Run this command?")
  editor:command("Og allow")
  editor:expect_chat("│ built 42")
  editor:command("call writefile([], 'go')")
  editor:expect_chat("│ built 42\n  │ tested 48")
end

tests["always shows its rules, and is not asked again"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  local command = { calls = { calls.bash("cp a.txt b.txt") } }
  editor.model:script(command, command, { text = "Twice." })
  editor:command("Og")
  editor:type("go\r")
  editor:expect_chat("from now on\n  cp ")
  editor:escape()
  editor:type("gY")
  editor:expect_chat("Twice.")
  editor:expect_disk({ ["a.txt"] = "one\n", ["b.txt"] = "one\n" })
end

tests["reject all covers a waiting command"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", FILES)
  editor.model:script(
    { calls = { calls.edit("a.txt", "one", "ONE"), calls.bash("touch made") } },
    { text = "Fine." }
  )
  editor:command("Og ask go")
  editor:expect_chat("Accept 1 hunk and run this command?")
  editor:command("Og reject all")
  editor.model:expect_told("declined this command")
  editor:expect_drawn({})
  editor:expect_disk(FILES)
end

tests["a prompt is queued until the model hears it, and a cancel takes it back"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script({ text = "First.", hold = true }, { text = "Second.", hold = true })
  editor:command("Og ask go")
  editor:expect_chat("First.")
  editor:command("Og ask use tabs")
  editor:expect_chat("First.\n\nQueued: use tabs")
  editor.model:release()
  editor.model:expect_told("use tabs")
  editor:expect_chat("First.\n\nuse tabs\n")
  editor:expect_chat("Second.")
  editor:command("Og ask too late")
  editor:expect_chat("Queued: too late")
  editor:command("Og cancel")
  editor:expect_chat("Not sent: too late")
  editor:expect_chat("\n\nCancelled.")
end

tests["a retried reply replaces the one that broke off"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script(
    { raw = { chunk({ content = "Dead words" }), { 10 } }, hold = true },
    { reasoning = "Once more.", text = "Living words." }
  )
  editor:command("Og ask go")
  editor:expect_chat("Dead words")
  editor.model:release()
  editor:expect_chat("Once more.\n\nLiving words.")
  expect.equal(editor:chat():match("Dead"), nil)
end

tests["a stream that is dropped inside a code block leaves one clean block"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script(
    { raw = { chunk({ content = "```lua\nlocal ans" }) } },
    { text = "```lua\nlocal answer\n```" }
  )
  editor:command("Og ask go")
  editor:expect_chat("\n\n```lua\nlocal answer\n```\n\nIn all")
  expect.equal(select(2, editor:chat():gsub("```", "")), 2)
end

tests["a restart in mid-stream is told as an interruption, and keeps the edits"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script({ calls = { calls.edit("a.txt", "one", "ONE") } }, { text = "Half way.", hold = true })
  editor:command("Og ask go")
  editor:expect_chat("Half way.")
  editor:command("Og restart")
  editor:expect_chat("interrupted")
  editor:expect_drawn({ "-1", "+ONE" })
  expect.equal(editor:chat():match("Cancelled"), nil)
  editor:talk("go on", "Went on.")
  editor.model:expect_told("interrupted")
end

tests["a characterwise selection is sent to the character, and a typed range is not"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "é😀 one two\nthree é four\n" })
  editor:lua([[(function(client, request)
    client.request = function(state, method, params, ...)
      vim.g.sent = method == "og/prompt" and params or vim.g.sent
      request(state, method, params, ...)
    end
  end)(require("og.client"), require("og.client").request)]])
  editor.model:script({ text = "First." }, { text = "Second." }, { text = "Third." })
  editor:type("ftvj0fé:Og ask why?\r")
  editor:expect_chat("First.")
  editor:expect_lua("{ vim.g.sent.selection, vim.g.sent.range }", {
    "two\nthree é",
    { start = { line = 0, character = 8 }, ["end"] = { line = 1, character = 7 } },
  })
  editor.model:expect_told("two\nthree é\n")
  editor:command("1,2Og ask and these?")
  editor:expect_chat("Second.")
  editor:expect_lua("vim.g.sent.selection", "é😀 one two\nthree é four")
  editor:type("gg0foviw:Og\r")
  editor:expect_screen("a.txt:1-1 “one”")
  editor:type("this?\r")
  editor:expect_lua("vim.g.sent.selection", "one")
end

tests["an image is attached from a file or the clipboard, and stays if it cannot be sent"] = function(editor)
  local png =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
  editor:write({ ["my shot.png"] = vim.base64.decode(png), ["../bin/pngpaste"] = "#!/bin/sh\ncat my*.png\n" })
  editor:run({ "chmod", "+x", "../bin/pngpaste" })
  editor:open("a.txt", FILES)
  editor:command("Og image a.txt")
  editor:type("what?\r")
  editor:expect_chat("cannot send the attached a.txt")
  editor:expect_screen("[a.txt] what?")
  editor:escape()
  editor:command("Og image clear")
  editor:command("Og image my\\ shot.png")
  editor:escape()
  editor:command("Og image")
  editor:expect_screen("[my shot.png] [clipboard] what?")
  editor.model:script({ text = "A dot." })
  editor:type("\r")
  editor:expect_chat("A dot.")
  expect.equal(select(2, vim.inspect(editor.model:requests()):gsub("data:image/png;base64", "")), 2)
  expect.equal(editor:screen():match("%[clipboard%]"), nil)
end

tests["a reply that is continued after the output limit is one text"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script(
    { raw = { chunk({ content = "```lua\nlocal ans" }, "length") } },
    { text = "wer = 42\n```\nDone." }
  )
  editor:command("Og ask go")
  editor:expect_chat("go\n\n```lua\nlocal answer = 42\n```\nDone.")
  expect.equal(#editor.model:requests(), 2)
end

tests["a selection and a diagnostic join the prompt"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\nchosen\nBROKEN\n" })
  editor.model:script({ text = "First." }, { text = "Second." })
  editor:type("jV:Og\r")
  editor:expect_screen("a.txt:2-2")
  editor:type("why?\r")
  editor.model:expect_told("\nchosen\n")
  editor:expect_chat("First.")
  editor:escape()
  editor:type("\23pG")
  editor:expect_lua("vim.fn.line('.')", 3)
  editor:lua("dofile(...)", editor.plugin .. "/tests/support/linter.lua")
  editor:expect_lua("#vim.diagnostic.get(0)", 1)
  editor:command("Og fix")
  editor.model:expect_told("Line 3: cannot parse BROKEN")
end

tests["a mention completes as it is typed, and attaches its file"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script({ text = "Seen." })
  editor:command("Og")
  editor:type("read @")
  editor:expect_screen("src/parser.txt")
  editor:type("pars")
  editor:expect_lua(
    "vim.tbl_map(function(item) return item.word end, vim.fn.complete_info().items)",
    { "src/parser.txt" }
  )
  editor:type("\t\r")
  editor:expect_buffer("og://prompt", { "read @src/parser.txt" })
  editor:type("\r")
  editor.model:expect_told("inside the parser")
  editor:expect_lua("vim.fn.getcompletion('Og ask see @pars', 'cmdline')", { "@src/parser.txt" })
end

tests["a conversation is left, and resumed from a list"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script({ text = "Old answer." }, { text = "Again." })
  editor:command("Og ask old question")
  editor:expect_status("used")
  editor:command("Og new")
  editor:expect_chat("Ask about this project")
  editor:command("Og resume")
  editor:expect_screen("old question")
  editor:type("1\r")
  editor:expect_chat("old question\n\nOld answer.")
  editor:command("Og ask more")
  editor:expect_chat("Again.")
  editor.model:expect_told("old question")
end

tests["a plan replaces the last one, stays text, and is resumed"] = function(editor)
  local function plan(...)
    local texts, steps = { "``` **Read**", "Mend it", "Test it" }, {}
    for index, state in ipairs({ ... }) do
      steps[index] = { text = texts[index], state = state }
    end
    return { calls = { { "plan", { steps = steps } } } }
  end
  local function expect_plan()
    editor:expect_chat("\n\n    [x] ``` **Read**\n    [>] Mend it\n    [ ] Test it\n\n")
    assert(select(2, editor:chat():gsub("%*%*Read", "")) == 1, editor:chat())
  end
  editor:open("a.txt", FILES)
  editor.model:script(plan("doing", "todo"), plan("done", "doing", "todo"), { text = "Under way." })
  editor:command("Og ask make a list")
  editor:expect_chat("Under way.")
  expect_plan()
  editor:command("Og new")
  editor:expect_chat("Ask about this project")
  editor:command("Og resume")
  editor:expect_screen("Resume a conversation")
  editor:type("1\r")
  expect_plan()
end

tests["a resumed conversation shows what became of its hunks and its turns"] = function(editor)
  editor:open("a.txt", FILES)
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  editor:propose(calls.edit("a.txt", "three", "THREE"))
  editor:command("Og reject all")
  editor:expect_chat("Rejected")
  editor.model:script({ status = 400 }, { text = "Endless.", hold = true })
  editor:command("Og ask fail")
  editor:expect_chat("400")
  editor:command("Og ask go on")
  editor:expect_chat("Endless.")
  editor:command("Og cancel")
  editor:expect_chat("Cancelled.")
  local transcript = editor:chat()

  editor:command("Og new")
  editor:expect_chat("Ask about this project")
  editor:command("Og resume")
  editor:expect_screen("Resume a conversation")
  editor:type("1\r")
  editor:expect_buffer("og://chat", vim.split(transcript, "\n"))
  editor:expect_screen("· Applied the edit to a.txt:1.")
  editor:expect_screen("· Rejected the edit to a.txt:3.")
  editor:expect_screen("· Cancelled.")
  editor:expect_idle()
end

tests["a turn with no prompt shows as running before the model answers"] = function(editor)
  editor:open("a.txt", FILES)
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor.model:script({ hold = true })
  editor:command("Og ask /compact")
  editor:expect_status("thinking")
end

tests["a model is picked, with its verdict"] = function(editor)
  editor:open("a.txt", FILES)
  editor:expect_lua("vim.fn.sort(vim.fn.getcompletion('Og model ', 'cmdline'))", { "other", "scripted" })
  editor.model:script({ text = "I would rather not call that tool." })
  editor:command("Og model")
  editor:expect_screen("scripted (current, not probed)")
  editor:type(editor:screen():match("(%d): other") .. "\r")
  editor:expect_screen("The model is now other (tools are unreliable)")
end

tests["each conversation shows the model that answers it"] = function(editor)
  local function expect_model_is_shown()
    local shown = editor:lua("require('og.status').model()")
    editor:talk("who are you", ("Answer %d."):format(#editor.model:requests()))
    expect.equal(shown, table.remove(editor.model:requests()).model)
  end
  editor:open("a.txt", FILES)
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:command("Og new")
  editor:talk("hello", "Hi.")
  editor.model:script({ text = "I would rather not call that tool." })
  editor:command("Og model other")
  editor:expect_chat("The model is now other")
  expect_model_is_shown()
  editor:command("Og resume")
  editor:choose("change it")
  editor:expect_chat("Proposal 1.")
  expect_model_is_shown()
end

tests["a server of another version is named, with what to update"] = function(editor)
  editor:open("a.txt", FILES)
  editor:command("Og chat")
  editor:escape()
  local own = editor:lua("require('og.server').VERSION")
  local function restart_as(version)
    editor:command(("lua require('og.server').VERSION = %q"):format(version))
    editor:command("Og restart")
  end
  restart_as("0.1")
  editor:expect_chat("but the plugin is 0.1. Update the plugin, then restart Neovim")
  restart_as("99.0")
  editor:expect_chat("but the plugin is 99.0. Update og, then run :Og restart")
  editor:expect_screen("og: The server is " .. own)
  restart_as(own)
  editor:talk("hello", "Hi.")
  expect.equal(editor:chat():match("Update"), nil)
end

tests["completion, help and health are there, and no other server's keys are taken"] = function(editor)
  editor:open("a.txt", FILES)
  editor:expect_lua("vim.fn.getcompletion('1,2Og a', 'cmdline')", { "accept", "allow", "ask", "attempt" })
  editor:expect_lua("vim.fn.getcompletion('Og reject ', 'cmdline')", { "hunk", "file", "all" })
  editor:expect_lua("{ vim.fn.maparg('K', 'n'), vim.bo.omnifunc }", { "", "" })
  local help = table.concat(vim.fn.readfile(editor.plugin .. "/doc/og.txt"), "\n")
  for _, name in ipairs(editor:lua("vim.fn.getcompletion('Og ', 'cmdline')")) do
    assert(help:find(("*:Og-%s*"):format(name), 1, true), "the help lacks :Og " .. name)
  end
  editor:command("silent checkhealth og")
  editor:expect_screen("the server is running")
  editor:expect_screen("found no error")
end

tests["a prompt that cannot be sent stays in its buffer"] = function(editor)
  editor:open("a.txt", FILES)
  editor:command("Og")
  editor:type("keep me")
  editor:lua("vim.lsp.get_clients()[1]:stop()")
  editor:expect_lua("require('og.projects').current.server == nil", true)
  editor:type("\r")
  editor:expect_chat("the server is not running")
  editor:expect_buffer("og://prompt", { "keep me" })
end

tests["the project follows :cd"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "outer\n", ["inner/.git/HEAD"] = "", ["inner/a.txt"] = "inner text\n" })
  editor:command("cd inner")
  editor:expect_lua(
    "vim.tbl_map(function(c) return vim.fs.basename(c.root_dir) end, vim.lsp.get_clients())",
    { "inner" }
  )
  editor.model:script({ calls = { { "read", { path = "a.txt" } } } }, { text = "Read." })
  editor:command("Og ask go")
  editor.model:expect_told("inner text")
end

return tests
