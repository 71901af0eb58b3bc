local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local GAP = ("\n"):rep(8)
local VALUES = table.concat({ "\none=0\n", "two=0\n", "three=0\n" }, GAP)
--- Exits with the number of values that are wrong.
local TEST = [[
. ./values.sh
wrong=$(((one != 1) + (two != 2) + (three != 3)))
echo "$wrong wrong, with $(grep -c mine values.sh) typed"
exit $wrong
]]
local QUICKFIX = [[vim.tbl_map(function(entry)
  return entry.module ~= "" and entry.module or vim.fs.basename(vim.fn.bufname(entry.bufnr))
end, vim.fn.getqflist())]]

tests["three rounds of edit and test need no question, while the user types"] = function(editor)
  editor:open("values.sh", { ["values.sh"] = VALUES, ["test.sh"] = TEST })
  local before = editor:snapshot()
  for round, name in ipairs({ "one", "two", "three" }) do
    local steps = { calls.edit("values.sh", name .. "=0", name .. "=" .. round), calls.check("sh test.sh") }
    editor.model:script({ text = "Round " .. round, hold = round > 1, calls = steps })
  end
  editor.model:script({ text = "All pass." })
  editor:type("i: mine\r")
  editor:escape()
  editor:command("Og ask fix the values")
  editor:type("i")
  for round = 2, 3 do
    editor:expect_chat("Round " .. round)
    editor:type(": mine\r")
    editor:expect_lua("vim.fn.getline(1, vim.fn.line('.') - 1)", vim.fn["repeat"]({ ": mine" }, round))
    -- An answer shows that the server has heard all that was typed before the request.
    expect.equal(
      editor:lua("require('og.client').fetch(require('og.projects').shown(), 'og/session').approvals"),
      {}
    )
    editor.model:release()
  end
  editor:expect_chat("All pass.")
  editor.model:expect_told("2 wrong, with 1 typed")
  editor.model:expect_told("1 wrong, with 2 typed")
  editor.model:expect_told("0 wrong, with 3 typed")
  editor:expect_screen("✓ 1 check passed on this text")
  editor:expect_status("3 hunks to review")
  editor:expect_lua("{ vim.fn.mode(), vim.bo.modified }", { "i", true })
  editor:escape()

  editor:type("]h]h\\r")
  editor:expect_screen("✗ 1 check failed on this text")
  editor:expect_chat("sh test.sh  1 wrong, with 3 typed")
  editor:command("Og chat")
  editor:escape()
  editor:expect_status("2 hunks to review")
  expect.equal(#editor.model:requests(), 4)
  expect.equal(editor:snapshot(), before)

  editor:type("ga")
  editor:expect_chat("Applied")
  editor:command("wall")
  local fixed = (": mine\n"):rep(3) .. VALUES:gsub("one=0", "one=1"):gsub("three=0", "three=3")
  editor:expect_disk({ ["values.sh"] = fixed, ["test.sh"] = TEST })
end

tests["a command's binary file, mode and link are hunks, and its ignored folder is named"] = function(editor)
  local files = { ["a.txt"] = "one\n", ["run.sh"] = "old\n", [".gitignore"] = "out/\n" }
  editor:open("a.txt", files)
  local before = editor:snapshot()
  editor:propose(calls.bash([[
    printf 'a\0b' > logo.bin; ln -s a.txt shortcut; echo new > run.sh; chmod +x run.sh
    mkdir out; echo built > out/app]]))
  editor:expect_chat("logo.bin  1 hunk, binary\n  run.sh  2 hunks, mode\n  shortcut  1 hunk, link")
  editor:expect_chat("never applied: out/")
  expect.equal(editor:snapshot(), before)

  editor:type("]h")
  editor:expect_drawn({ "-1", "+new" })
  editor:type("\\r")
  editor:expect_lua(QUICKFIX, { "logo.bin", "run.sh", "shortcut" })
  editor:type("]h")
  editor:expect_lua("{ vim.bo.buftype, vim.fn.line('.') }", { "quickfix", 1 })
  editor:type("]h]h\\a")
  editor:expect_lua(QUICKFIX, { "logo.bin", "run.sh" })
  expect.eventually(function()
    return vim.uv.fs_readlink(editor.project .. "/shortcut")
  end, "a.txt")
  editor:expect_disk(files)
  editor:command("Og accept all")
  editor:expect_disk(vim.tbl_extend("error", files, { ["logo.bin"] = "a\0b" }))
  editor:expect_lua("vim.fn.executable('./run.sh')", 1)
  editor:expect_lua("vim.fn.bufexists('logo.bin')", 0)
end

tests["a command's output streams from the draft, and its exit code is shown"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  local steps =
    { calls.bash("echo built $((6 * 7)); exit 3"), calls.bash("echo testing $((6 * 8)); sleep 600") }
  editor.model:script({ calls = steps })
  editor:command("Og ask build it")
  editor:expect_screen("✗ bash echo built")
  editor:expect_chat("exit 3  (exit 3)\n  │ built 42")
  editor:expect_chat("│ testing 48")
  editor:command("Og cancel")
  editor:expect_lua("require('og.status').activity()", "")
end

tests["a command on the real files asks, and accepts the proposal first"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  local copy = { "bash", { command = "cp a.txt seen.txt", real = true } }
  editor.model:script({ calls = { calls.edit("a.txt", "one", "ONE"), copy } }, { text = "Copied." })
  editor:command("Og ask go")
  editor:expect_status("command waits")
  editor:expect_disk({ ["a.txt"] = "one\n" })
  editor:command("Og allow")
  editor:expect_chat("Copied.")
  editor:expect_disk({ ["a.txt"] = "ONE\n", ["seen.txt"] = "ONE\n" })
end

tests["of thousands of hunks, deletions are listed first"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["z.bin"] = "a\0b", ["z.txt"] = "last\n" })
  editor:propose(calls.bash("mkdir made; for n in $(seq 5000); do echo $n > made/$n; done; rm z.*"))
  editor:expect_status("5002 hunks to review")
  editor:expect_chat("Proposed changes\n  z.bin  1 hunk, binary\n  z.txt  1 hunk, delete\n  made/1 ")
  editor:expect_chat("and 4990 more files")
  editor:command("Og review")
  editor:expect_lua(QUICKFIX .. "[2]", "z.txt")
  editor:expect_lua("vim.fn.getline('$')", "|| and 4502 more hunks. :Og diff shows all")
  editor:type("j\\a")
  editor:expect_disk({ ["a.txt"] = "one\n", ["z.bin"] = "a\0b" })
  editor:expect_status("5001 hunks to review")
  editor:command("Og reject all")
  editor:expect_lua(QUICKFIX, {})
end

tests["of two hunks that were applied unasked, one is reverted"] = function(editor)
  editor.env.OG_APPROVE = "all"
  local function numbers(first, last)
    return first .. "\n" .. GAP .. last .. "\n"
  end
  editor:open("a.txt", { ["a.txt"] = numbers("one", "two") })
  editor.model:script(
    { calls = { calls.edit("a.txt", "one", "ONE"), calls.bash("touch a.txt") } },
    { calls = { calls.edit("a.txt", "two", "TWO"), calls.bash("touch -c a.txt") } },
    { text = "Done." }
  )
  editor:command("Og")
  editor:type("go\r")
  editor:expect_chat("gC show")
  editor:escape()
  editor:expect_disk({ ["a.txt"] = numbers("ONE", "TWO") })

  editor:type("gC")
  editor:expect_screen("Each hunk stays unless you revert it")
  editor:type("gagx")
  editor:expect_screen("a.txt:1  (kept)")
  editor:expect_screen("a.txt:10  (reverted)")
  editor:expect_buffer("a.txt", vim.split(numbers("ONE", "two"), "\n", { trimempty = true }))
  editor:expect_disk({ ["a.txt"] = numbers("ONE", "two") })
end

tests["an accepted hunk of an earlier turn is reverted"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n", ["b.txt"] = "left\n", ["c.txt"] = "up\n" })
  editor:command("Og changes")
  editor:expect_screen("has changed no file yet")
  editor:propose(calls.edit("b.txt", "left", "right"))
  editor:command("Og accept all")
  editor:expect_chat("Applied the edit to b.txt")
  editor:propose(calls.edit("c.txt", "up", "down"))
  editor:command("Og accept all")
  editor:expect_chat("Applied the edit to c.txt")
  editor:command("Og changes")
  editor:type("Ggx")
  editor:expect_disk({ ["a.txt"] = "one\n", ["b.txt"] = "left\n", ["c.txt"] = "down\n" })
  editor:expect_screen("b.txt:1  (reverted)")
end

tests["jobs are listed during a turn, and stopped"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  local serve = { "bash", { command = "sleep $((600 + 1))", background = true } }
  editor.model:script({ calls = { serve } }, { text = "Serving.", hold = true })
  editor:command("Og ask serve it")
  editor:expect_chat("Serving.")
  editor:command("Og jobs")
  editor:expect_chat("Job 1 is running, in the draft: sleep $((600 + 1))")
  expect.equal(editor:chat():match("Queued"), nil)
  editor:expect_status("answering")
  editor.model:release()
  editor:expect_lua("require('og.status').activity()", "")
  editor:command("Og chat")
  editor:type("/jobs stop 1\r")
  editor:expect_chat("Job 1 was stopped")
  expect.equal(#editor.model:requests(), 2)
end

return tests
