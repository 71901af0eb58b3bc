--- Runs each test in *_test.lua with its own project, model and editor. `../check` calls this.
local folder = vim.fs.dirname(vim.fs.abspath(arg[0]))
package.path = folder .. "/?.lua;" .. package.path

local Editor = require("support.editor")

local passed, failed = 0, 0

local function run(name, test)
  local editor = Editor.new(vim.fs.dirname(folder))
  local succeeded, cause = xpcall(function()
    test(editor)
    editor:expect_no_errors()
  end, debug.traceback)
  if succeeded then
    passed = passed + 1
    io.write("ok    ", name, "\n")
  else
    failed = failed + 1
    io.write("FAIL  ", name, "\n", cause, "\n", editor:screen(), "\n")
  end
  io.flush()
  editor:close()
end

for _, file in ipairs(vim.fn.glob(folder .. "/*_test.lua", false, true)) do
  for name, test in vim.spairs(dofile(file)) do
    if name:find(arg[1] or "", 1, true) then
      run(name, test)
    end
  end
end

io.write(("%d passed, %d failed\n"):format(passed, failed))
os.exit(failed == 0 and passed > 0 and 0 or 1)
