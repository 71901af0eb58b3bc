local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local FILES = { ["a.txt"] = "one\n", ["src/parser.txt"] = "inside the parser\n" }

tests["the cost of the turn and of the conversation is shown"] = function(editor)
  editor:set_price()
  editor:open("a.txt", FILES)
  editor.model:script({ text = "First.", inputTokens = 20000 }, { text = "Second.", inputTokens = 30000 })
  editor:command("Og ask one")
  editor:expect_chat("In all: 20k tokens, $0.20")
  editor:command("Og ask two")
  editor:expect_chat("Last turn: 30k tokens, $0.30\nIn all: 50k tokens, $0.50")
  editor:expect_status("left · $0.50")
  editor:expect_lua("('%.2f'):format(require('og').status().cost)", "0.50")
  editor:command("Og cost")
  editor:expect_chat("scripted, replies")
end

tests["a turn stops at the cost limit, and one key goes on"] = function(editor)
  editor:set_price("max_cost = 0.1\n")
  editor:open("a.txt", FILES)
  editor.model:script(
    { calls = { { "read", { path = "a.txt" } } }, inputTokens = 20000 },
    { text = "Went on." }
  )
  editor:command("Og")
  editor:type("go\r")
  editor:expect_chat("`max_cost` is $0.10")
  editor:expect_chat("gm continue")
  editor:escape()
  editor:type("gm")
  editor:expect_chat("Went on.")
  expect.equal(editor:chat():match("gm continue"), nil)
end

tests["a refused key leads through signing in, to a tested hunk"] = function(editor)
  editor:open("a.sh", { ["a.sh"] = "echo 1\n" })
  local steps = { calls.edit("a.sh", "1", "2"), calls.check("sh a.sh") }
  editor.model:script({ status = 401 }, { calls = steps }, { text = "Done." })
  editor:command("Og")
  editor:type("print 2\r")
  editor:expect_screen("gm sign in")
  editor:escape()
  editor:type("gm")
  editor:expect_screen("Number or name")
  editor:type(editor:screen():match("(%d+)  Another server") .. "\r")
  editor:expect_screen("Its key")
  editor:type("\r")
  editor:expect_screen("Process exited 0")
  editor:type("\r")
  editor:expect_screen("gm continue")
  editor:type("gm")
  editor:expect_screen("✓ 1 check passed on this text")
  editor:expect_screen("ga accept all")
  editor:type("ga")
  editor:expect_buffer("a.sh", { "echo 2" })
end

tests["the settings open in a home folder that has none"] = function(editor)
  editor:open("a.txt", FILES)
  editor:command("Og settings")
  editor:command("write")
  editor:expect_lua("vim.fn.filereadable(vim.fn.expand('~/.config/og/config.toml'))", 1)
end

tests["a config that is broken at the start is mended with no restart"] = function(editor)
  editor:write({ ["../.config/og/config.toml"] = "model = = 1\n" })
  editor:open("a.txt", FILES)
  editor.model:script({ text = "Here." })
  editor:command("Og")
  editor:expect_chat("config.toml")
  editor:write({ ["../.config/og/config.toml"] = "" })
  editor:type("hello\r")
  editor:expect_chat("Here.")
end

tests["the wait for another try is shown, and cancelled"] = function(editor)
  editor:open("a.txt", FILES)
  editor.model:script({ status = 503, headers = { { "retry-after", "50" } } })
  editor:command("Og ask go")
  editor:expect_chat("retry 1 in")
  editor:expect_status("retry 1 in")
  editor:command("Og cancel")
  editor:expect_chat("Cancelled.")
  expect.equal(editor:chat():match("retry 1 in"), nil)
end

tests["folded output opens, and folds again"] = function(editor)
  editor:open("a.txt", FILES)
  local steps = { calls.bash("seq 101 120"), { "read", { path = "src/parser.txt" } } }
  editor.model:script({ calls = steps }, { text = "Counted." })
  editor:command("Og ask count")
  editor:expect_chat("Counted.")
  editor:expect_chat("⋮ 15 lines  Enter opens\n  │ 116")
  editor:command("call win_gotoid(bufwinid('og://chat')) | call search('⋮')")
  editor:type("\r")
  editor:expect_chat("bash seq 101 120\n  │ 101\n")
  editor:type("\r")
  editor:expect_chat("⋮ 15 lines")
  editor:type("/^read\rza")
  editor:expect_chat("inside the parser")
end

tests["what was applied unasked is there to review"] = function(editor)
  editor.env.OG_APPROVE = "all"
  editor:open("a.txt", FILES)
  editor.model:script({ calls = { calls.edit("a.txt", "one", "ONE") } }, { text = "Done." })
  editor:command("Og ask go")
  editor:expect_chat("Last change: a.txt +1 -1  gC show")
  editor:command("Og next")
  editor:expect_screen(":Og changes shows what was applied")
  editor:command("Og review")
  editor:expect_screen("+ONE")
  editor:type("gx")
  editor:expect_buffer("a.txt", { "one" })
end

tests["a slash command completes, and a file is picked"] = function(editor)
  editor:open("a.txt", FILES)
  editor:expect_lua("vim.fn.getcompletion('Og ask /rew', 'cmdline')", { "/rewind" })
  editor:command("Og")
  editor:type("/tur")
  editor:expect_lua(
    "vim.tbl_map(function(item) return item.word end, vim.fn.complete_info().items)",
    { "turns" }
  )
  editor:type("\t\r\r")
  editor:expect_chat("There are no turns yet.")
  editor:type("see")
  editor:escape()
  editor:command("Og file pars")
  editor:choose("src/parser.txt")
  editor:type("now")
  editor:expect_buffer("og://prompt", { "see @src/parser.txt now" })
end

return tests
