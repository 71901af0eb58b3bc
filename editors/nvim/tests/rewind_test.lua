local calls = require("support.calls")
local expect = require("support.expect")

local tests = {}

--- Two turns, of which the second has changed a.txt.
local function open_with_history(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("hello", "Hi.")
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:command("Og accept all")
  editor:expect_chat("Last change: a.txt +1 -1")
end

local function expect_rewound(editor)
  editor:expect_buffer("og://prompt", { "change it" })
  expect.eventually(function()
    local chat = editor:chat()
    return { chat:match("Hi%."), chat:match("Proposal 1") }
  end, { "Hi." })
end

local function last_request(editor)
  return vim.json.encode(table.remove(editor.model:requests()))
end

tests["a rewind takes back a turn and its changes, offers its prompt, and is redone"] = function(editor)
  open_with_history(editor)
  editor:command("Og rewind")
  editor:choose("Before turn 2: change it")
  editor:choose("Take back")
  expect_rewound(editor)
  editor:expect_buffer("a.txt", { "one" })
  editor:command("Og redo")
  editor:expect_chat("Proposal 1.")
  editor:expect_buffer("a.txt", { "ONE" })
  editor:expect_buffer("og://prompt", { "" })
end

for _, command in ipairs({ "Og rewind 2 keep", "Og ask /rewind keep" }) do
  tests["the files stay and the prompt is edited, after :" .. command] = function(editor)
    open_with_history(editor)
    editor:command(command)
    expect_rewound(editor)
    editor.model:script({ text = "Gently." })
    editor:command("Og chat")
    editor:type(" gently\r")
    editor:expect_chat("change it gently\n\nGently.")
    expect.equal(last_request(editor):match("Proposal 1"), nil)
    editor:expect_buffer("a.txt", { "ONE" })
  end
end

tests["a fork tries another way, and the first conversation stays"] = function(editor)
  open_with_history(editor)
  editor:command("Og fork")
  editor:choose("Before turn 2")
  expect_rewound(editor)
  editor:talk("another way", "Forked.")
  expect.equal(last_request(editor):match("Proposal 1"), nil)
  editor:command("Og ask /fork")
  expect.eventually(function()
    return select(2, editor:chat():gsub("This is a fork", ""))
  end, 2)
  editor:expect_chat("Forked.")
  editor:command("Og resume")
  editor:choose("  hello (cost unknown)")
  editor:expect_chat("Proposal 1.")
end

tests["a rewind is refused during a turn, and is not left queued"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor.model:script({ text = "Busy.", hold = true })
  editor:command("Og ask go")
  editor:expect_chat("Busy.")
  editor:command("Og ask /rewind")
  editor:expect_chat("a turn is running")
  expect.equal(editor:chat():match("Queued"), nil)
end

tests["a short conversation is in view whole, after a long one"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:talk("hello", "Hi.")
  editor:talk("more", ("Line.\n"):rep(80) .. "End.")
  editor:expect_screen("End.")
  editor:command("Og rewind 2")
  editor:expect_screen("❯ hello")
end

tests["plan mode before the first prompt stays with its own conversation"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:command("Og plan")
  editor:expect_status("plan mode")
  editor:talk("think", "Thought.")
  editor:command("Og new")
  editor:propose(calls.edit("a.txt", "one", "ONE"))
  editor:expect_lua("require('og').status().mode", "work")
  editor:command("Og resume")
  editor:choose("think")
  editor:expect_chat("Thought.")
  editor:expect_status("plan mode")
end

tests["plan mode before the first prompt outlasts a restart"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  editor:command("Og plan on")
  editor:expect_status("plan mode")
  editor:lua("vim.cmd('Og restart')")
  editor:talk("think", "A plan.")
  editor:expect_chat("go go ahead")
end

tests["plan mode refuses an edit, and one key goes ahead"] = function(editor)
  editor:open("a.txt", { ["a.txt"] = "one\n" })
  local edit = { calls = { calls.edit("a.txt", "one", "ONE") } }
  editor.model:script(edit, { text = "I would shout." }, edit, { text = "Shouted." })
  editor:command("Og plan")
  editor:expect_status("og: plan mode")
  editor:command("Og")
  editor:type("think\r")
  editor:expect_chat("go go ahead")
  editor:expect_chat("I would shout.")
  editor:expect_drawn({})
  expect.equal(editor:lua("require('og').status().hunks"), 0)
  editor:escape()
  editor:type("go")
  editor:expect_chat("Shouted.")
  editor:expect_lua(
    "require('og').status()",
    { state = "idle", mode = "work", hunks = 1, title = "think", others = 0 }
  )
  editor:type("gp")
  editor:expect_screen("og  plan mode · think")
  editor:type("gp")
  editor:expect_screen("og  think")
end

return tests
