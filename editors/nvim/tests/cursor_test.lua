local expect = require("support.expect")

local tests = {}

local CODE = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
local GHOST =
  [[vim.iter(vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_get_namespaces()["og.completion"], 0, -1, {
  details = true,
})):map(function(mark)
  return mark[4].virt_text[1][2] == "OgGhost" and mark[4].virt_text[1][1] or nil
end):totable()]]

local function code_block(code)
  return { text = ("```\n%s\n```"):format(code) }
end

local function expect_requests(editor, count)
  expect.eventually(function()
    return #editor.model:requests()
  end, count)
end

tests["a quick edit rewrites the selection with one request"] = function(editor)
  editor:open("a.py", { ["a.py"] = CODE })
  editor.model:script(code_block("return 10"))
  editor:type("jV\\e")
  editor:expect_screen("Quick edit:")
  editor:type("ten times\r")
  editor:expect_drawn({ "-2", "+return 10" })
  editor:expect_screen("1 hunk to review")
  editor:expect_lua("vim.fn.winnr('$')", 1)
  editor:type("\\a")
  editor:expect_lua("vim.fn.getline(1, 3)", { "def one():", "    return 10", "" })
  expect.equal(#editor.model:requests(), 1)
  expect.equal(editor.model:requests()[1].tools, nil)
end

tests["a quick edit takes the definition at the cursor, beside a running turn"] = function(editor)
  editor:open("a.py", { ["a.py"] = CODE })
  editor.model:script({ text = "Busy.", hold = true }, code_block("def second():\n    return 2"))
  editor:command("Og ask think long")
  editor:expect_chat("Busy.")
  editor:type("G")
  editor:command("Og quick call it second")
  editor:expect_drawn({ "-5", "+def second():" })
  editor:expect_chat("“think long”  running")
end

tests["a completion is ghost text until its key accepts it"] = function(editor)
  editor:open("a.py", { ["a.py"] = "é = (1)\n" })
  editor:command("inoremap <buffer> <Tab> mine")
  editor.model:script(code_block(" + 2,\n  3"))
  editor:type("$i\12")
  editor:expect_screen("é = (1 + 2,)  <Tab> accepts")
  editor.model:expect_told("é = (1<CURSOR>)")
  editor:expect_buffer("a.py", { "é = (1)" })
  editor:type("\t!\t")
  editor:expect_buffer("a.py", { "é = (1 + 2,", "  3!mine)" })
  editor:expect_lua(GHOST, {})
end

tests["typing cancels a completion, asked for or shown"] = function(editor)
  editor:open("a.py", { ["a.py"] = "x =\n" })
  editor:command("setlocal noexpandtab softtabstop=0")
  editor.model:script({ text = "late", hold = true }, code_block("shown"), code_block("left"))
  editor:type("$")
  editor:command("Og complete")
  editor:expect_screen("completing…")
  expect_requests(editor, 1)
  editor:type("a")
  editor:expect_lua("vim.tbl_count(vim.lsp.get_clients()[1].requests)", 0)
  editor:type("\12")
  editor:expect_lua(GHOST, { "shown" })
  editor:type("b\t")
  editor:expect_buffer("a.py", { "x =ab\t" })
  editor:type("\12")
  editor:expect_lua(GHOST, { "left" })
  editor:escape()
  editor:expect_lua(GHOST, {})
  editor:expect_lua("vim.fn.maparg('<Tab>', 'i', false, true).buffer ~= 1", true)
  expect.equal(#editor.model:requests(), 3)
end

tests["a completion comes while typing if that is turned on"] = function(editor)
  editor.env.COMPLETE_WHILE_TYPING, editor.env.OG_COMPLETION_MODEL = "1", "other"
  editor:open("a.py", { ["a.py"] = "x \n" })
  editor.model:script(code_block(" 42"))
  editor:type("A=")
  editor:expect_lua(GHOST, { " 42" })
  expect.equal(editor.model:requests()[1].model, "other")
  editor:type("\t")
  editor:expect_buffer("a.py", { "x = 42" })
end

tests["a secret file gets no completion, and the line says why"] = function(editor)
  editor:open(".env", { [".env"] = "TOKEN=\n" })
  editor:type("A\12")
  editor:expect_screen("og: .env holds secrets")
  expect.equal(#editor.model:requests(), 0)
end

tests["a selection is sent as it was, after its lines have changed"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\nchosen\n" })
  editor.model:script({ text = "Seen." })
  editor:type("jV:Og\r")
  editor:expect_screen("a.txt:2-2")
  editor:lua("vim.fn.setbufline('a.txt', 2, 'replaced')")
  editor:type("why?\r")
  editor.model:expect_told("\nchosen\n")
end

return tests
