local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local FILES = {
  ["pair.sh"] = "\nleft=0\n" .. ("\n"):rep(8) .. "right=0\n",
  ["same.sh"] = '. ./pair.sh; echo "# left is $left"; echo "right is $right"; [ $left = $right ]\n',
}

local function propose_both(editor)
  editor:open("pair.sh", FILES)
  editor:propose(
    calls.edit("pair.sh", "left=0", "left=1"),
    calls.edit("pair.sh", "right=0", "right=1"),
    calls.check("sh same.sh")
  )
  editor:expect_screen("✓ 1 check passed on this text")
end

tests["a check runs again after a rejection, and its failure outlasts the review"] = function(editor)
  propose_both(editor)
  editor:expect_chat("Proposed changes")
  assert(editor:chat():find("1 check passed.*Proposed changes"))
  editor:type("]h\\a")
  editor:expect_status("1 hunk to review")
  editor:type("]h\\r")
  editor:expect_screen("✗ 1 check failed on this text")
  expect.equal(editor:chat():match("Proposed changes"), nil)

  editor:command("Og chat")
  editor:type("/output\r")
  editor:expect_chat("\n\n    $ sh same.sh\n    # left is 1\n    right is 0\n    [Exit code 1.]")
  editor:escape()
  editor:command("wincmd k")
  editor:type("G?^sh same.sh\r\r")
  editor:expect_lua(
    "vim.fn.getline(1, '$')",
    { "$ sh same.sh", "# left is 1", "right is 0", "[Exit code 1.]" }
  )
  editor:expect_lua("{ vim.bo.modifiable, vim.bo.filetype }", { false, "text" })
  editor:type("q")

  editor:command("wall")
  editor:command("Og restart")
  editor:expect_chat("Not checked on this text")
  editor:type("gc")
  editor:expect_screen("✗ 1 check failed on this text")
end

tests["with the chat closed, a check's verdict is in the review and in a message"] = function(editor)
  propose_both(editor)
  editor:command("Og toggle")
  editor:command("Og diff")
  editor:expect_lua("vim.fn.getline(1)", "✓ 1 check passed on this text")
  editor:type("q]h\\r")
  editor:expect_screen("og: ✗ 1 check failed on this text")
  editor:command("Og review")
  editor:expect_screen("og: proposed changes  ✗ 1 check failed")
end

tests["a check is added during a turn, and removed"] = function(editor)
  editor:open("pair.sh", FILES)
  editor.model:script({ text = "Thinking it over.", hold = true })
  editor:command("Og ask think")
  editor:expect_chat("Thinking it over.")
  editor:command("Og check sh same.sh | cat")
  editor:expect_screen("✓ 1 check passed on this text")
  editor.model:release()
  editor:expect_idle()
  editor:expect_lua("vim.fn.getcompletion('Og output ', 'cmdline')", { "sh same.sh | cat" })
  editor:command("Og uncheck sh sa\t")
  editor:expect_chat("Removed the check sh same.sh | cat.")
  editor:expect_lua("vim.fn.getcompletion('Og uncheck ', 'cmdline')", {})
  expect.equal(editor:chat():match("check passed"), nil)
end

tests["the wait for a project's check is named, and can be skipped"] = function(editor)
  editor:write({ ["../.config/og/config.toml"] = '[checks]\nslow = "sleep 604"\n' })
  editor:open("pair.sh", FILES)
  editor.model:script({ calls = { calls.edit("pair.sh", "left=0", "left=1") } }, { text = "Raised." })
  editor:command("Og ask raise it")
  editor:expect_screen("… 1 check running")
  editor:expect_chat("running the checks")
  editor:command("Og cancel")
  editor:expect_status("1 hunk to review")
  editor:expect_screen("… slow  running")
  expect.equal(editor:chat():match("Cancelled"), nil)
end

return tests
