local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local FILES = {
  ["code.sh"] = "limit=3\n" .. ("\n"):rep(8) .. "colour=red\n",
  ["tests/limit.sh"] = ". ./code.sh; [ $limit = 3 ]\n",
}

local function open(editor, check)
  editor:set_price(("[checks]\ntests = %q\n"):format(check))
  editor:open("code.sh", FILES)
end

tests["evidence is drawn as it comes, and marks the hunk that no check notices"] = function(editor)
  open(editor, "sh tests/limit.sh")
  editor:propose(
    calls.edit("code.sh", "limit=3", "limit=4"),
    calls.edit("code.sh", "red", "blue"),
    calls.edit("tests/limit.sh", "3", "4")
  )
  editor:expect_chat("1 of 2 hunks is noticed by a check. None notices code.sh:10.")
  editor:expect_chat("fails without the fix")
  editor:expect_screen("! 1 check passed, but only with changed tests")
  editor:expect_screen("1/3 \\a")
  editor:expect_screen("2/3 no check notices this \\a")
  editor:expect_lua("vim.fn.getqflist()[2].text", "(no check notices this) + colour=blue")
end

tests["attempts are listed with their cost, and another is picked"] = function(editor)
  open(editor, "sh tests/limit.sh")
  local done = { when = "tool_call_id", text = "Done." }
  editor.model:script(done, done)
  editor.model:script(
    { calls = { calls.write("good", "a\n") } },
    { calls = { calls.edit("code.sh", "3", "0") } }
  )
  editor:command("Og try soon")
  editor:expect_screen("say how often and what")
  editor:command("Og try 2 change it")
  editor:expect_chat("Proposed changes\n  good")
  editor:expect_chat("gA switch to another attempt")
  assert(editor:chat():find("Attempt %d: [^\n]*%(%$[%d.]+, the proposal%)"), editor:chat())
  local failed = editor:screen():match("✗ (Attempt %d)")
  editor:command("Og chat")
  editor:escape()
  editor:type("gA")
  editor:choose(failed)
  editor:expect_chat("Proposed changes\n  code.sh")
  editor:expect_screen("✗ 1 check failed on this text")
  expect.equal(editor:chat():match("(Attempt %d): [^\n]*the proposal%)"), failed)
end

tests["the cost of a cancelled reply is an estimate"] = function(editor)
  open(editor, "true")
  editor.model:script({ raw = { calls.chunk({ content = "Endless." }), { 10 } }, hold = true })
  editor:command("Og ask go")
  editor:expect_chat("Endless.")
  editor:command("Og cancel")
  editor:expect_chat("In all: about ")
  editor:expect_status("· about $0.0")
end

return tests
