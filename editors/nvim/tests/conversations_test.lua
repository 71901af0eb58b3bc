local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local GAP = ("\n"):rep(8)
local VALUES = "one=0\n" .. GAP .. "two=0\n"

--- Has a new conversation propose an edit to a.txt, and waits for the end of its turn.
local function propose_beside(editor, title, old, new)
  editor.model:script({ calls = { calls.edit("a.txt", old, new) } }, { text = "Did " .. title })
  editor:command("Og new")
  editor:command("Og ask " .. title)
  editor:expect_chat("Did " .. title)
  editor:expect_idle()
  editor:expect_status("1 hunk to review")
end

local function shown_id(editor)
  return editor:lua("require('og.projects').shown().id")
end

--- `og/proposal` names a conversation only if it is open, and opens none.
local function expect_open(editor, id, is_open)
  local ask =
    "vim.lsp.get_clients({ name = 'og' })[1]:request_sync('og/proposal', { sessionId = ... }, 20000)"
  expect.eventually(function()
    -- A request that crosses the close fails, and is made again.
    local answer = editor:lua(ask, id)
    return answer.result and answer.result.sessionId == id
  end, is_open)
end

tests["an idle conversation is closed when it is left, and comes back whole"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor.model:script({ reasoning = "Hm.", text = "Hi." })
  editor:command("Og ask hello")
  editor:expect_chat("In all")
  local first = shown_id(editor)
  expect_open(editor, first, true)
  editor:command("Og new")
  expect_open(editor, first, false)
  editor:talk("other", "Other.")
  local second = shown_id(editor)
  editor:command("Og resume " .. first)
  expect_open(editor, second, false)
  editor:talk("again", "Back.")
  editor:expect_chat("hello\n\nHi.\n\nagain\n\nBack.")
end

tests["a hidden conversation is closed once its hunks are decided"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  local first = shown_id(editor)
  editor:command("Og new")
  editor:talk("other", "Other.")
  expect_open(editor, first, true)
  editor:type("\\a")
  editor:expect_buffer("a.txt", { "ONE" })
  expect_open(editor, first, false)
end

tests["a conversation that is left at once is closed only after its answer was seen"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("hello", "Hi.")
  local first = shown_id(editor)
  editor.model:script({ text = "Unseen." })
  editor:command("lua vim.cmd.Og('ask more') vim.cmd.Og('new')")
  editor:expect_screen("“hello”: finished")
  editor:talk("other", "Other.")
  expect_open(editor, first, true)
  editor:command("Og resume " .. first)
  editor:expect_chat("more\n\nUnseen.")
  editor:command("Og new")
  expect_open(editor, first, false)
end

tests["a conversation with a background job is not closed"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor.model:script({ calls = { { "bash", { command = "sleep 600", background = true } } } })
  editor:talk("serve it", "Serving.")
  local first = shown_id(editor)
  editor:command("Og new")
  editor:talk("other", "Other.")
  editor:command("Og resume " .. first)
  editor:command("Og jobs")
  editor:expect_chat("Job 1 is running")
end

tests["a conversation is not closed under the list of its changes"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:command("Og accept all")
  editor:expect_chat("Last change")
  local first = shown_id(editor)
  editor:command("Og changes")
  editor:command("Og new")
  editor:type("gx")
  editor:expect_screen("a.txt:1  (reverted)")
  editor:type("q")
  expect_open(editor, first, false)
end

tests["two tasks edit and test one file at once, apart, and both are accepted"] = function(editor)
  editor:set_price()
  editor:open("values.sh", { ["values.sh"] = VALUES, ["test.sh"] = '. ./values.sh; echo "saw $one$two"\n' })
  for value, name in ipairs({ "one", "two" }) do
    local task = "set " .. name
    editor.model:script(
      { when = task, calls = { calls.edit("values.sh", name .. "=0", name .. "=" .. value) } },
      { when = task, text = "Testing " .. name, hold = true, calls = { calls.check("sh test.sh") } },
      { when = task, text = "Tested " .. name }
    )
  end
  editor:command("Og ask set one")
  editor:expect_chat("Testing one")
  editor:command("Og new")
  editor:expect_screen("“set one” stays open")
  editor:command("Og ask set two")
  editor:expect_chat("Testing two")
  editor:expect_chat("“set one”  running")
  editor:expect_status("1 other running")
  editor.model:release()
  editor.model:release()
  editor:expect_chat("│ saw 02")
  editor:expect_chat("1 check passed on this text")
  editor:expect_status("1 hunk to review · 1 other waiting")
  editor:expect_drawn({ "-1", "-10", "+one=1", "+two=2" })
  editor:expect_screen("1/1 of “set one”")
  editor:expect_screen("1/1 of “set two”")

  editor:command("Og resume")
  editor:expect_screen("set two (in view, 1 hunk pending, $0.0")
  editor:choose("set one (1 hunk pending, $0.0")
  editor:expect_chat("│ saw 10")
  editor:command("Og accept all")
  editor:expect_drawn({ "-10", "+two=2" })
  editor:type("]h\\a")
  editor:expect_drawn({})
  editor:expect_buffer("values.sh", vim.split("one=1\n" .. GAP .. "two=2", "\n"))
  for _, request in ipairs(editor.model:requests()) do
    local body = vim.json.encode(request)
    assert(not (body:find("one=1") and body:find("two=2")), body)
  end
end

tests["hunks on one line ask whose is meant, and the conflict is redone"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  propose_beside(editor, "shout", "one", "ONE")
  propose_beside(editor, "number", "one", "one 1")
  editor:type("\\a")
  editor:choose("“number”")
  editor:expect_buffer("a.txt", { "one 1" })
  editor:expect_screen("of “shout” in conflict: its lines have changed")
  editor:expect_screen(":Og rebase to redo it")
  editor.model:script(
    { calls = { { "read", { path = "a.txt" } } } },
    { calls = { calls.edit("a.txt", "one 1", "ONE 1") } },
    { text = "Redone." }
  )
  editor:command("Og rebase")
  editor:expect_chat("Did shout")
  editor:expect_chat("Redone.")
  editor:expect_idle()
  editor:expect_drawn({ "-1", "+ONE 1" })
  editor:command("Og accept all")
  editor:expect_buffer("a.txt", { "ONE 1" })
end

tests["a conversation out of view says when it waits and when it ends"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor.model:script(
    { text = "Hm.", hold = true, calls = { calls.bash("touch made") } },
    { text = "Made it.", hold = true }
  )
  editor:command("Og ask make it")
  editor:expect_chat("Hm.")
  editor:command("Og new")
  editor:expect_screen("stays open")
  editor.model:release()
  editor:expect_screen("og: “make it”: a command waits for you")
  editor:command("Og allow")
  editor:expect_screen("no command waits for you")
  editor:command("Og resume")
  editor:choose("make it (waiting for you, cost unknown)")
  editor:expect_chat("Run this command?")
  editor:command("Og allow")
  editor:expect_chat("Made it.")
  editor:command("Og new")
  editor:expect_screen("stays open")
  editor.model:release()
  editor:expect_screen("og: “make it”: finished")
end

tests["a terminal's conversation appears, and its hunk is accepted in the editor"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("mine", "Yours.")
  editor.model:script({ calls = { calls.edit("a.txt", "one", "ONE") } }, { text = "From afar." })
  local result = editor:run({ "og", "-p", "shout it", "--attach", "--approve", "draft" })
  expect.equal({ result.code, result.stderr:match("^og: .*") }, { 0 })
  editor:expect_drawn({ "-1", "+ONE" })
  editor:expect_screen("1/1 of “shout it”")
  editor:expect_chat("Yours.")
  editor:command("Og accept all")
  editor:choose("“shout it”")
  editor:expect_buffer("a.txt", { "ONE" })
  editor:expect_screen("“shout it”: Applied the edit")
  editor:command("Og resume")
  editor:choose("shout it")
  editor:expect_chat("From afar.")
end

tests["a terminal's turn is followed while it runs"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("mine", "Yours.")
  editor.model:script({ text = "Under way.", hold = true })
  local terminal = editor:start({ "og", "-p", "take long", "--attach" })
  editor:expect_chat("“take long”  running")
  editor:command("Og resume")
  editor:choose("take long (running")
  editor:expect_chat("take long\n\nUnder way.")
  editor.model:release()
  expect.equal(terminal:wait().code, 0)
  editor:expect_idle()
  editor:talk("and on", "Taken over.")
  editor.model:expect_told("take long")
end

tests["the reviews of two conversations outlive a restart and the editor"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = VALUES })
  propose_beside(editor, "first", "one=0", "one=1")
  propose_beside(editor, "second", "two=0", "two=2")
  editor:lua("vim.cmd('Og restart')")
  editor:expect_drawn({ "-1", "-10", "+one=1", "+two=2" })
  editor:expect_chat("Did second")
  editor:quit("qa")
  editor:open("a.txt")
  editor:expect_screen("1/1 of “first”")
  editor:expect_screen("1/1 of “second”")
  editor:type("\\a]h\\a")
  editor:expect_buffer("a.txt", vim.split("one=1\n" .. GAP .. "two=2", "\n"))
end

tests["an id that names no conversation leaves the chat as it was"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("hello", "Hi.")
  editor:command("Og resume nonsense")
  editor:expect_chat("Hi.\n\n")
  editor:expect_chat("nonsense")
  editor:talk("again", "Still here.")
  editor.model:expect_told("hello")
end

tests["two projects each have their own conversation and hunks"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "here\n", ["../other/.git/HEAD"] = "", ["../other/a.txt"] = "there\n" })
  editor:propose(calls.edit("a.txt", "here", "HERE"))
  editor:command("edit ../other/a.txt")
  editor:propose(calls.edit("a.txt", "there", "THERE"))
  editor:expect_screen("og  other: change it")
  editor:expect_chat("project: “change it”  1 hunk pending")
  editor:expect_lua("#vim.lsp.get_clients({ bufnr = 0 })", 1)
  editor:expect_drawn({ "-1", "+THERE" })
  editor:type("\\a")
  editor:expect_buffer("../other/a.txt", { "THERE" })
  editor:type("]h")
  editor:expect_drawn({ "-1", "+HERE" })
  editor:type("\\a")
  editor:expect_buffer("a.txt", { "HERE" })
  editor:talk("and now", "Back home.")
  editor:expect_chat("Proposal 1.")
  editor:command("Og resume")
  editor:choose("other: change it")
  editor:expect_chat("Proposal 2.")
end

return tests
