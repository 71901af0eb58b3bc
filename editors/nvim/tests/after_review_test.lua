local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

local FILES = { ["a.txt"] = "one\n\n\n\nend\n", ["b.txt"] = "left\n" }

local function propose_both(editor)
  editor:open("a.txt", FILES)
  editor:propose(calls.edit("a.txt", "one", "ONE"), calls.edit("b.txt", "left", "right"))
end

--- The second is as if from a terminal, which the plugin does not hear.
local SAVES = {
  [":Og save"] = "Og save",
  ["another client"] = "lua vim.lsp.get_clients()[1]:request('og/prompt', { text = '/save' }, function() end)",
}
for name, save in pairs(SAVES) do
  tests["accepting saves what was only looked at, and the rest is saved by " .. name] = function(editor)
    propose_both(editor)
    editor:type("GIthe ")
    editor:escape()
    editor:type("]h")
    editor:expect_drawn({ "-1", "+right" })
    editor:command("Og accept all")
    editor:expect_chat("on disk: a.txt.\n:Og save saves, with your own changes")
    editor:expect_disk({ ["a.txt"] = FILES["a.txt"], ["b.txt"] = "right\n" })
    editor:command(save)
    editor:expect_disk({ ["a.txt"] = "ONE\n\n\n\nthe end\n", ["b.txt"] = "right\n" })
  end
end

tests["the last hunk is rejected, the accepted one is saved, and the rejection is restored"] = function(
  editor
)
  editor:open("a.txt", { ["a.txt"] = "one\n" .. ("\n"):rep(8) .. "two\n" })
  editor:propose(calls.edit("a.txt", "one", "ONE"), calls.edit("a.txt", "two", "TWO"))
  editor:type("\\a")
  editor:expect_status("1 hunk to review")
  editor:type("]h\\r")
  editor:expect_disk({ ["a.txt"] = "ONE\n" .. ("\n"):rep(8) .. "two\n" })
  editor:expect_chat("gR restore what you rejected")
  editor:command("Og restore")
  editor:expect_drawn({ "-10", "+TWO" })
  editor:type("\\a")
  editor:expect_disk({ ["a.txt"] = "ONE\n" .. ("\n"):rep(8) .. "TWO\n" })
  expect.equal(editor:chat():match("gR restore"), nil)
end

for _, last in ipairs({ "Og send", "Og accept all", "Og reject all" }) do
  tests["held reasons go together on :" .. last] = function(editor)
    editor:open("a.txt", FILES)
    editor:propose(
      calls.edit("a.txt", "one", "ONE"),
      calls.edit("b.txt", "left", "right"),
      calls.write("c", "c\n")
    )
    editor:command("Og hold too loud")
    editor:expect_status("2 hunks to review")
    editor:type("]h")
    editor:command("Og hold file wrong side")
    editor:expect_status("1 hunk to review")
    editor:expect_chat("gS send your reasons now")
    expect.equal(#editor.model:requests(), 2)
    editor.model:script({ text = "Understood." })
    editor:command(last)
    editor:expect_chat("Understood.")
    editor.model:expect_told("too loud")
    editor.model:expect_told("wrong side")
    expect.equal(editor:chat():match("gS send"), nil)
  end
end

tests["an install is offered for real, and its lock file is folded at the end"] = function(editor)
  editor:write({ ["../.config/og/config.toml"] = "[permissions]\nallow = ['network:sh install.sh']\n" })
  local files = {
    [".gitignore"] = "node_modules\n",
    ["install.sh"] = "mkdir -p node_modules; echo 1 > node_modules/x; seq 30 > a.lock.tmp; mv a.lock.tmp Cargo.lock\n",
    ["Cargo.lock"] = "old\n",
    ["main.txt"] = "one\n",
  }
  editor:open("main.txt", files)
  editor:propose(
    { "bash", { command = "sh install.sh", network = true } },
    calls.edit("main.txt", "one", "ONE")
  )
  editor:expect_chat("main.txt  1 hunk\n  Cargo.lock  generated")
  editor:command("Og diff")
  editor:expect_screen("lines: Cargo.lock (generated)")
  editor:expect_lua("vim.fn.foldclosed('$') > vim.fn.search('^+ONE')", true)
  editor:type("q]h")
  editor:expect_lua(
    "{ vim.bo.buftype, vim.fn.getline('.') }",
    { "quickfix", "Cargo.lock|1| generated: Enter shows it" }
  )
  editor:type("\r")
  editor:expect_lua("vim.fn.bufname()", "Cargo.lock")
  editor:expect_screen("2/2 \\a")

  editor:command("Og accept all")
  editor:expect_chat("Run this on your real files?\n  sh install.sh")
  editor:expect_lua("vim.fn.isdirectory('node_modules')", 0)
  editor:command("Og allow")
  editor:expect_lua("vim.fn.filereadable('node_modules/x')", 1)
  editor:expect_idle()
  expect.equal(#editor.model:requests(), 2)
end

tests["a job's server opens in the browser once, and not with the transcript"] = function(editor)
  editor:open("a.txt", FILES)
  editor:command("lua opened = {}; vim.ui.open = function(url) table.insert(opened, url); return {} end")
  local serve =
    [[node -e "http.createServer((_, out) => out.end(fs.readFileSync('b.txt'))).listen(8379, '127.0.0.1')"]]
  editor:propose(
    calls.edit("b.txt", "left", "right"),
    { "bash", { command = serve, background = true } },
    calls.bash("until (: < /dev/tcp/127.0.0.1/8379) 2>/dev/null; do sleep 0.05; done")
  )
  editor:expect_chat(":Og jobs open 1 shows it in your browser")
  editor:command("Og jobs open 1")
  editor:expect_chat("unreviewed code")
  local get = "fetch(process.argv[1]).then((page) => page.text()).then(console.log)"
  expect.equal(editor:run({ "node", "-e", get, editor:lua("opened[1]") }).stdout, "right\n\n")

  editor:command("Og new")
  editor:expect_chat("Ask about this project")
  editor:command("Og resume")
  editor:choose("change it")
  editor:expect_chat("unreviewed code")
  editor:talk("more", "More.")
  editor:expect_lua("#opened", 1)
end

tests["a change that Neovim cannot see is reloaded by a command, which keeps unsaved text"] = function(editor)
  editor.env.OG_APPROVE = "all"
  editor:open("b.txt", FILES)
  local command = "touch -r b.txt $TMPDIR/time; echo LEFT > b.txt; touch -r $TMPDIR/time b.txt"
  editor.model:script({ calls = { calls.bash(command) } }, { text = "Ran it." })
  editor:command("Og ask go")
  editor:expect_chat("Changed on disk: b.txt.\n:Og reload")
  editor:command("split a.txt | call setline(1, 'mine')")
  editor:command("Og reload")
  editor:expect_buffer("b.txt", { "LEFT" })
  editor:expect_lua("vim.fn.getline(1)", "mine")
end

return tests
