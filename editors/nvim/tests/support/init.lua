--- The config of the editor under test.
vim.opt.runtimepath:prepend(vim.env.PLUGIN)
vim.o.swapfile = false
require("og").setup({ complete_while_typing = vim.env.COMPLETE_WHILE_TYPING ~= nil })
vim.keymap.set("n", "]h", "<Plug>(og-next)")
vim.keymap.set("n", "[h", "<Plug>(og-prev)")
vim.keymap.set({ "n", "x" }, "\\a", "<Plug>(og-accept)")
vim.keymap.set({ "n", "x" }, "\\r", "<Plug>(og-reject)")
vim.keymap.set({ "n", "x" }, "\\e", "<Plug>(og-quick)")
vim.keymap.set("i", "<C-l>", "<Plug>(og-complete)")
