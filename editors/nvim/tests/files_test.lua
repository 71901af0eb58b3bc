local calls = require("support.calls")

local tests = {}

--- Has the model make the calls, the last a command, and allows it.
local function allow(editor, ...)
  editor.model:script({ calls = { ... } }, { text = "Ran it." })
  editor:command("Og ask go")
  editor:expect_status("command waits")
  editor:command("Og allow")
end

tests["a command sees the edit that was accepted with it"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  allow(editor, calls.edit("a.txt", "one", "ONE"), calls.bash("cp a.txt seen.txt"))
  editor:expect_chat("Ran it.")
  editor:expect_disk({ ["a.txt"] = "ONE\n", ["seen.txt"] = "ONE\n" })
  editor:expect_lua("vim.bo.modified", false)
end

tests["the model reads an unsaved buffer, which is saved only on the user's word"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("notes", { notes = "one\n" })
  editor:expect_lua("vim.bo.filetype", "")
  editor:type("ounsaved\rmine")
  editor:escape()
  allow(editor, calls.edit("notes", "unsaved", "UNSAVED"), calls.bash("cp notes seen"))
  editor:expect_chat("Save these, with your own changes?\n  notes")
  editor:expect_buffer("notes", { "one", "UNSAVED", "mine" })
  editor:expect_disk({ notes = "one\n" })
  editor:command("Og save")
  editor:expect_chat("Ran it.")
  editor:expect_disk({ notes = "one\nUNSAVED\nmine\n", seen = "one\nUNSAVED\nmine\n" })
end

tests["a save changes no byte outside the edit"] = function(editor)
  editor.env.OG_APPROVE = "none"
  local function project(word)
    return {
      [".editorconfig"] = "[*]\ntrim_trailing_whitespace = true\ninsert_final_newline = true\n",
      ["open.txt"] = "trailing  \n" .. word .. "\nno final newline",
      ["crlf.txt"] = "é😀\r\n" .. word .. "\r\nend \r\n",
      ["closed crlf [1].txt"] = "start \r\n" .. word .. "\r\n",
      ["bom.txt"] = "\239\187\191start \n" .. word .. "\n",
      ["mixed.txt"] = "dos\r\n" .. word .. "\nend\r\n",
    }
  end
  editor:open("open.txt", project("old"))
  editor:command("split crlf.txt | split mixed.txt")
  local steps = {}
  for path, content in pairs(project("old")) do
    if content:find("old") then
      table.insert(steps, calls.edit(path, "old", "new"))
    end
  end
  table.insert(steps, calls.bash("touch open.txt"))
  allow(editor, unpack(steps))
  editor:expect_chat("Ran it.")
  editor:expect_buffer("crlf.txt", { "é😀", "new", "end " })
  editor:expect_disk(project("new"))
end

tests["an edit that adds a final newline adds no blank line"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\ntwo" })
  editor:propose(calls.write("a.txt", "one\nTWO\n"))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  editor:expect_buffer("a.txt", { "one", "TWO" })
  editor:command("write")
  editor:expect_disk({ ["a.txt"] = "one\nTWO\n" })
  editor:propose(calls.write("a.txt", "one\nTWO\nthree\n"))
  editor:command("Og accept all")
  editor:expect_buffer("a.txt", { "one", "TWO", "three" })
end

tests["a save does not overwrite a file that changed on disk"] = function(editor)
  editor.env.OG_APPROVE = "none"
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:type("omine")
  editor:escape()
  editor:command("Og accept all")
  editor:expect_chat(":Og save")
  editor:write({ ["a.txt"] = "theirs\n" })
  allow(editor, calls.bash("cp a.txt seen.txt"))
  editor:expect_status("save to go on")
  editor:command("Og save")
  editor:expect_screen("a.txt changed on disk too")
  editor:expect_disk({ ["a.txt"] = "theirs\n" })
end

tests["a swap file does not stop an edit to a closed file"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["b.txt"] = "left\n" })
  local crash = "+call setline(1, 'lost') | preserve | lua vim.uv.kill(vim.fn.getpid(), 'sigkill')"
  editor:run({ vim.v.progpath, "--clean", "--headless", "b.txt", crash })
  editor:command("set swapfile")
  editor:expect_lua("#vim.fn.swapfilelist()", 2)
  editor:propose(calls.edit("b.txt", "left", "right"))
  editor:command("Og accept all")
  editor:expect_disk({ ["a.txt"] = "one\n", ["b.txt"] = "right\n" })
end

tests["an .editorconfig does not convert a closed file"] = function(editor)
  local settings = "root = true\n[*]\nend_of_line = lf\ncharset = utf-8\nindent_size = 3\n"
  local function files(line)
    return {
      [".editorconfig"] = settings,
      ["a.txt"] = "",
      ["b.cs"] = ("\239\187\191one\r\n%s\r\n"):format(line),
    }
  end
  editor:open("a.txt", files("two"))
  editor:propose(calls.edit("b.cs", "two", "TWO"))
  editor:command("Og accept all")
  editor:expect_disk(files("TWO"))
  editor:expect_lua("{ vim.bo[vim.fn.bufnr('b.cs')].filetype, vim.bo[vim.fn.bufnr('b.cs')].sw }", { "cs", 3 })

  -- As a git checkout would, under the buffer that og loaded.
  editor:write(files("three"))
  editor:propose(calls.edit("b.cs", "three", "THREE"))
  editor:command("Og accept all")
  editor:expect_disk(files("THREE"))
end

tests["an emptied file is empty, and comes back without a blank line"] = function(editor)
  editor:open("a.sh", { ["a.sh"] = "#!/bin/sh\nb\n" })
  editor:propose(calls.write("a.sh", ""))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  editor:command("write")
  editor:expect_disk({ ["a.sh"] = "" })
  editor:command("Og undo")
  editor:expect_disk({ ["a.sh"] = "#!/bin/sh\nb\n" })
end

tests["an edit that is formatted on an auto-save counts as applied"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:command("autocmd TextChanged a.txt silent! keeppatterns %s/ *$// | silent update")
  editor:propose(calls.edit("a.txt", "one", "two  "))
  editor:command("Og accept all")
  editor:expect_disk({ ["a.txt"] = "two\n" })
  editor:expect_chat("Applied the edit")
end

tests["a closed file that may not change says so"] = function(editor)
  local files = { ["a.txt"] = "", ["b.txt"] = "one\n" }
  editor:open("a.txt", files)
  editor:run({ "chmod", "444", "b.txt" })
  editor:propose(calls.edit("b.txt", "one", "two"))
  editor:command("Og accept all")
  editor:expect_chat("b.txt is read-only. Make it writable")
  editor:expect_disk(files)
end

tests["a carriage return inside a line moves no hunk, and is kept"] = function(editor)
  local text = "a\rb\n1\n2\n3\n4\ntwo\nkeep\n"
  editor:open("a.txt", { ["a.txt"] = text, ["closed.txt"] = text })
  editor:propose(calls.edit("a.txt", "two", "TWO"), calls.edit("closed.txt", "b\n", "B\n"))
  editor:command("Og accept all")
  editor:expect_chat("Applied")
  editor:command("write")
  local edited = { ["a.txt"] = text:gsub("two", "TWO"), ["closed.txt"] = (text:gsub("b", "B")) }
  editor:expect_disk(edited)
  editor:propose(calls.edit("a.txt", "b\n", "B\n"))
  editor:command("Og accept all")
  editor:expect_chat("carriage return inside a line")
  editor:expect_lua("vim.bo.modified", false)
end

tests["a file that is open through a link is not renamed under it"] = function(editor)
  editor:write({ ["a.txt"] = "one\n" })
  editor:run({ "ln", "-s", "a.txt", "link" })
  editor:open("link", {})
  editor:propose(calls.move("a.txt", "b.txt"))
  editor:command("Og accept all")
  editor:expect_chat("Close it there")
  editor:expect_lua("vim.fn.glob('*.txt')", "a.txt")
end

tests["new files land, looked at or not"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.write("deep/seen.txt", "first\n\nsecond\n"), calls.write("unseen.txt", "third\n"))
  editor:type("]h")
  editor:expect_drawn({ "+first", "+", "+second" })
  editor:expect_screen("new file")
  editor:expect_disk({ ["a.txt"] = "one\n" })
  editor:command("Og accept all")
  editor:expect_buffer("deep/seen.txt", { "first", "", "second" })
  editor:command("write")
  editor:expect_disk({
    ["a.txt"] = "one\n",
    ["deep/seen.txt"] = "first\n\nsecond\n",
    ["unseen.txt"] = "third\n",
  })
end

tests["an open file is renamed, but not over unsaved changes"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:propose(calls.move("a.txt", "sub/b.txt"))
  editor:expect_screen("rename to sub/b.txt")
  editor:type("omine")
  editor:escape()
  editor:command("Og accept all")
  editor:expect_screen("has unsaved changes")
  editor:expect_disk({ ["a.txt"] = "one\n" })
  editor:command("write | Og accept all")
  editor:expect_disk({ ["sub/b.txt"] = "one\nmine\n" })
  editor:expect_chat("Applied")
  editor:propose(calls.edit("sub/b.txt", "one", "ONE"))
  editor:command("Og accept all")
  editor:expect_lua("{ vim.fn.expand('%:.'), vim.fn.getline(1, '$') }", { "sub/b.txt", { "ONE", "mine" } })
end

tests["an open file is deleted"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\ntwo\n", ["b.txt"] = "left\n" })
  editor:propose(calls.move("a.txt"))
  editor:expect_screen("delete this file")
  editor:type("\\a")
  editor:expect_disk({ ["b.txt"] = "left\n" })
  editor:expect_screen("Applied the deletion of a.txt")
  editor:expect_lua("{ vim.fn.winnr('$'), vim.bo.buftype }", { 3, "" })
end

for _, setting in ipairs({ "autoread", "noautoread" }) do
  tests["an edit follows a formatter run under an open buffer, with " .. setting] = function(editor)
    editor.env.OG_APPROVE = "none"
    editor:open("a.txt", { ["a.txt"] = "one\ntwo\n" })
    editor:command("set " .. setting)
    allow(editor, calls.bash([[printf '// formatted\n  one\n  two\n' > a.txt]]))
    editor:expect_chat("Ran it.")
    editor:expect_buffer("a.txt", { "// formatted", "  one", "  two" })
    allow(editor, calls.edit("a.txt", "  two", "  TWO"), calls.bash("cp a.txt seen.txt"))
    local formatted = "// formatted\n  one\n  TWO\n"
    editor:expect_disk({ ["a.txt"] = formatted, ["seen.txt"] = formatted })
    editor:expect_buffer("a.txt", { "// formatted", "  one", "  TWO" })
  end
end

tests["another server's new error reaches the model"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:lua("dofile(...)", editor.plugin .. "/tests/support/linter.lua")
  editor:propose(calls.edit("a.txt", "one", "BROKEN one"))
  editor:command("Og accept all")
  editor:expect_lua("#vim.diagnostic.get(0)", 1)
  editor.model:script({ text = "I see." })
  editor:command("Og ask and now?")
  editor.model:expect_told("cannot parse BROKEN one")
end

return tests
