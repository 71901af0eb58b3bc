local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local LONG = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n"
local QUICKFIX = [[vim.tbl_map(function(entry)
  return ("%s:%d %s"):format(vim.fn.fnamemodify(vim.fn.bufname(entry.bufnr), ":."), entry.lnum, entry.text)
end, vim.fn.getqflist())]]

tests["a two-file proposal follows typing, and is decided hunk by hunk"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\ntwo\nthree\n", ["b.txt"] = "left\n" })
  editor:propose(calls.edit("a.txt", "three", "THREE"), calls.edit("b.txt", "left", "right"))
  editor:expect_drawn({ "-3", "+THREE" })
  editor:expect_screen("1/2 \\a · \\r")
  editor:expect_lua(QUICKFIX, { "a.txt:3 + THREE", "b.txt:1 + right" })
  editor:expect_buffer("a.txt", { "one", "two", "three" })

  editor:type("ggOmine")
  editor:escape()
  editor:expect_drawn({ "-4", "+THREE" })
  editor:expect_lua(QUICKFIX, { "a.txt:4 + THREE", "b.txt:1 + right" })
  editor:type("\\a")
  editor:expect_screen("there is no hunk here")

  editor:type("]h\\a")
  editor:expect_buffer("a.txt", { "mine", "one", "two", "THREE" })
  editor:expect_drawn({})
  editor:type("]h")
  editor:expect_drawn({ "-1", "+right" })
  editor:type("\\r")
  editor:expect_lua(QUICKFIX, {})
  editor:expect_buffer("b.txt", { "left" })
  editor:expect_disk({ ["a.txt"] = "one\ntwo\nthree\n", ["b.txt"] = "left\n" })
  editor:command("wall")
  editor:expect_disk({ ["a.txt"] = "mine\none\ntwo\nTHREE\n", ["b.txt"] = "left\n" })
end

tests["a hunk is accepted in the same breath as typing above it"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = LONG })
  editor:propose(calls.edit("a.txt", "two", "TWO"), calls.edit("a.txt", "ten", "TEN"))
  editor:expect_drawn({ "-2", "-10", "+TWO", "+TEN" })
  editor:type("yy8Pj9G]h\\a")
  editor:expect_drawn({ "-18", "+TEN" })
  editor:expect_lua("vim.fn.getline(9, 11)", { "one", "TWO", "three" })
end

tests["the editor's undo of one hunk leaves the next in its place"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = LONG })
  editor:propose(calls.edit("a.txt", "two", "TWO"), calls.edit("a.txt", "ten", "TEN"))
  editor:type("]h\\a")
  editor:expect_drawn({ "-10", "+TEN" })
  editor:type("u")
  editor:expect_lua("vim.fn.getline(2)", "two")
  editor:expect_drawn({ "-10", "+TEN" })
end

tests["a hunk that lands leaves the selection and the cursor on their text"] = function(editor)
  local accept = "vim.cmd('Og accept all')"
  editor:open("a.txt", { ["a.txt"] = LONG })
  editor:propose(calls.edit("a.txt", "one\n", "one\nX\nY\n"))
  editor:type("7GVj")
  editor:expect_lua("{ vim.fn.mode(), vim.fn.line('.') }", { "V", 8 })
  editor:lua(accept)
  editor:expect_drawn({})
  editor:type("d")
  editor:expect_lua("vim.fn.getline(8, 9)", { "six", "nine" })

  editor:propose(calls.edit("a.txt", "two\nthree\nfour\n", "two\nZ\nthree\nFOUR\n"))
  editor:type("5GI")
  editor:expect_lua("{ vim.fn.mode(), vim.fn.getline('.') }", { "i", "three" })
  editor:expect_drawn({ "-6", "+Z", "+FOUR" })
  editor:lua(accept)
  editor:expect_drawn({})
  editor:type("mine ")
  editor:expect_lua("vim.fn.getline(5, 7)", { "Z", "mine three", "FOUR" })
end

tests["the unchanged lines inside a hunk are left plain"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = LONG })
  editor:propose(calls.edit("a.txt", "two\nthree\nfour\n", "TWO\nthree\nhalf\nfour\n"))
  editor:expect_status("1 hunk")
  editor:expect_drawn({ "-2", "+TWO", "+half" })
  expect.contains(function()
    return (editor:screen():gsub(" *│[^\n]*", ""):gsub("\n *", "|"))
  end, "one|- two|TWO|three|half|1/1 \\a · \\r|four")
end

tests["a file is accepted whole, and the rest rejected with a reason"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = LONG, ["b.txt"] = "left\n" })
  editor:propose(
    calls.edit("a.txt", "one\n", "zero\none\n"),
    calls.edit("a.txt", "ten\n", ""),
    calls.edit("b.txt", "left", "right")
  )
  editor:expect_drawn({ "-10", "+zero" })
  editor:expect_screen("zero")
  editor:command("Og accept file")
  editor:expect_buffer("a.txt", vim.split("zero one two three four five six seven eight nine", " "))
  editor.model:script({ text = "Understood." })
  editor:command('Og reject all keep "left" | 100%')
  editor.model:expect_told('Their reason: keep "left" | 100%')
  editor:expect_chat("Understood.")
  editor:expect_disk({ ["a.txt"] = "zero\n" .. LONG:gsub("ten\n", ""), ["b.txt"] = "left\n" })
end

tests["the user's quickfix list stays until the review is asked for"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["b.txt"] = "left\n" })
  editor:lua("vim.fn.setqflist({ { filename = 'a.txt', lnum = 1, text = 'mine' } })")
  editor:propose(calls.edit("a.txt", "one", "ONE"), calls.edit("b.txt", "left", "right"))
  editor:expect_lua(QUICKFIX, { "a.txt:1 mine" })
  editor:command("Og diff")
  editor:expect_screen("+++ b/b.txt")
  editor:type("q")
  editor:command("Og review")
  editor:type("j\\a")
  editor:expect_lua(QUICKFIX, { "a.txt:1 + ONE" })
  editor:expect_disk({ ["a.txt"] = "one\n", ["b.txt"] = "right\n" })
end

tests["a conflict is shown, never applied, and outlasts accept all"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\ntwo\n" })
  editor:propose(calls.edit("a.txt", "two", "TWO"), calls.write("b.txt", "new\n"))
  editor:type("GA, mine")
  editor:escape()
  editor:expect_screen("in conflict: its lines have changed")
  editor:command("Og accept all")
  editor:expect_chat("Not applied")
  editor:expect_status("1 hunk to review")
  editor:command("Og accept all")
  editor:expect_screen("og: that is in conflict")
  editor:expect_screen("TWO")
  editor:expect_chat("gr have the model redo")
  editor:expect_buffer("a.txt", { "one", "two, mine" })
  editor:expect_disk({ ["a.txt"] = "one\ntwo\n", ["b.txt"] = "new\n" })
end

tests["a review outlives a restart, a crash and the editor"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["b.txt"] = "left\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"), calls.edit("b.txt", "left", "right"))
  local server = "vim.api.nvim_get_proc_children(vim.fn.getpid())"
  local first = editor:lua(server)
  editor:lua("vim.cmd('Og restart')")
  editor:expect_drawn({ "-1", "+ONE" })
  local second = editor:lua(server)
  assert(#second == 1 and second[1] ~= first[1], "expected one new server")

  vim.uv.kill(second[1], "sigkill")
  editor:expect_screen("og: the server died")
  editor:expect_drawn({})
  editor:command("Og restart")
  editor:expect_drawn({ "-1", "+ONE" })
  editor:type("\\a")
  editor:expect_buffer("a.txt", { "ONE" })
  editor:expect_status("1 hunk to review")
  -- The next server then tells of the picked model before it tells of the review.
  editor.model:script({ text = "I ignore tools." })
  editor:command("Og model other")
  editor:expect_screen("The model is now other")
  editor:quit("wq")

  editor:open("b.txt")
  editor:expect_drawn({ "-1", "+right" })
  editor:command("Og accept all")
  editor:expect_buffer("b.txt", { "right" })
  editor:command("write | Og")
  editor:expect_chat("Proposal 1.")
  editor:expect_disk({ ["a.txt"] = "ONE\n", ["b.txt"] = "right\n" })
end

tests["a turn is undone"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"), calls.write("new.txt", "new\n"))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  editor:expect_buffer("a.txt", { "ONE" })
  editor:expect_disk({ ["a.txt"] = "ONE\n", ["new.txt"] = "new\n" })
  editor:command("Og undo")
  editor:expect_buffer("a.txt", { "one" })
  editor:expect_disk({ ["a.txt"] = "one\n" })
end

tests["undo reaches the disk where the edit did"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["closed.txt"] = "one\n" })
  editor:propose(calls.edit("a.txt", "one", "two"), calls.edit("closed.txt", "one", "two"))
  editor:command("Og accept all")
  editor:expect_buffer("a.txt", { "two" })
  editor:expect_disk({ ["a.txt"] = "two\n", ["closed.txt"] = "two\n" })
  editor:expect_chat("Last change")
  editor:command("Og undo")
  editor:expect_disk({ ["a.txt"] = "one\n", ["closed.txt"] = "one\n" })
  editor:propose(calls.edit("closed.txt", "one", "three"))
  editor:command("Og accept all")
  editor:expect_disk({ ["a.txt"] = "one\n", ["closed.txt"] = "three\n" })
end

tests["undo reaches the disk after a rename too"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.move("a.txt", "b.txt"), calls.edit("b.txt", "one", "two"))
  editor:command("Og accept all")
  editor:expect_disk({ ["b.txt"] = "two\n" })
  editor:expect_chat("Applied")
  editor:command("Og undo")
  editor:expect_disk({ ["a.txt"] = "one\n" })
end

tests["ask, reject all and accept all work headless"] = function(editor)
  editor:write({ ["a.txt"] = "one\n" })
  for _, word in ipairs({ "first", "second" }) do
    editor.model:script({ calls = { calls.edit("a.txt", "one", word) } }, { text = "Done." })
  end
  local function wait(condition)
    return ("+lua vim.wait(20000, function() return %s end)"):format(condition)
  end
  local in_review = "require('og').statusline():find('to review') ~= nil"
  local result = editor:run({
    vim.v.progpath,
    "--clean",
    "--headless",
    "-u",
    editor.plugin .. "/tests/support/init.lua",
    "a.txt",
    "+Og ask go",
    wait(in_review),
    "+Og reject all",
    wait(("not (%s)"):format(in_review)),
    "+Og ask again",
    wait(in_review),
    "+Og accept all",
    wait("vim.fn.getline(1) == 'second'"),
    "+wqall",
  })
  expect.equal(result.code, 0)
  editor:expect_disk({ ["a.txt"] = "second\n" })
end

return tests
