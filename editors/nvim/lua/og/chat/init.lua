--- The chat: a transcript above a prompt, and the keys that the two share.
local input = require("og.chat.input")
local transcript = require("og.chat.transcript")
local window = require("og.chat.window")

local M = {}

--- In Normal mode. None is a key that starts typing, so that habit approves nothing.
local KEYS = {
  ga = "<Cmd>Og accept all<CR>",
  gx = "<Cmd>Og reject all<CR>",
  gX = ":Og reject all ",
  gR = "<Cmd>Og restore<CR>",
  gS = "<Cmd>Og send<CR>",
  gA = "<Cmd>Og attempt<CR>",
  gd = "<Cmd>Og next<CR>",
  gD = "<Cmd>Og diff<CR>",
  gc = "<Cmd>Og check<CR>",
  gO = "<Cmd>Og output<CR>",
  gC = "<Cmd>Og changes<CR>",
  gy = "<Cmd>Og allow<CR>",
  gY = "<Cmd>Og allow always<CR>",
  gn = "<Cmd>Og deny<CR>",
  gN = ":Og deny ",
  gs = "<Cmd>Og save<CR>",
  gr = "<Cmd>Og rebase<CR>",
  gl = "<Cmd>Og resume<CR>",
  gL = "<Cmd>Og new<CR>",
  gb = "<Cmd>Og rewind<CR>",
  gB = "<Cmd>Og fork<CR>",
  gp = "<Cmd>Og plan<CR>",
  go = "<Cmd>Og go<CR>",
  gm = "<Cmd>Og mend<CR>",
  q = "<Cmd>Og toggle<CR>",
  ["<C-c>"] = "<Cmd>Og cancel<CR>",
  ["g?"] = "<Cmd>help og-chat<CR>",
}

---@param group integer
function M.setup(group)
  for filetype, pane in pairs({ ["og-chat"] = transcript, ["og-prompt"] = input }) do
    vim.api.nvim_create_autocmd("FileType", {
      group = group,
      pattern = filetype,
      callback = function(event)
        for key, action in pairs(KEYS) do
          vim.keymap.set("n", key, action, { buffer = event.buf, nowait = true })
        end
        pane.prepare(event.buf)
      end,
    })
  end
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgChanged", callback = transcript.draw })
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "OgChanged", callback = input.draw })
  window.setup(group)
end

return M
