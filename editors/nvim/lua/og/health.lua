--- `:checkhealth og`
local client = require("og.client")
local config = require("og.config")
local projects = require("og.projects")

local M = {}

local DOCTOR_LIMIT_MS = 30000

---@param program string
---@param root string
local function run_doctor(program, root)
  vim.health.start("og doctor")
  local doctor = vim.system({ program, "doctor" }, { cwd = root, text = true }):wait(DOCTOR_LIMIT_MS)
  local report = vim.trim(doctor.stdout .. doctor.stderr)
  if doctor.code == 0 then
    vim.health.ok("found no error\n" .. report)
  else
    vim.health.error(report, "Mend that, then run :checkhealth og again")
  end
end

function M.check()
  vim.health.start("og.nvim")
  local program = vim.fn.exepath(config.options.cmd[1])
  if program == "" then
    return vim.health.error(
      ("cannot find %s"):format(config.options.cmd[1]),
      "Put it on PATH, or set `cmd`: see :help og-options"
    )
  end
  vim.health.ok(("%s at %s"):format(vim.trim(vim.fn.system({ program, "--version" })), program))
  local server = projects.current and client.get(projects.current)
  if vim.fn.exists(":Og") ~= 2 then
    vim.health.error("the plugin is not set up", 'Call require("og").setup() in your config')
  elseif server and projects.current.mismatch then
    vim.health.error(projects.current.mismatch)
  elseif server then
    vim.health.ok("the server is running in " .. server.root_dir)
  else
    vim.health.warn("the server is not running", { "Run :Og restart", "Read :help og-troubleshooting" })
  end
  run_doctor(program, server and server.root_dir or config.options.root())
end

return M
