--- The projects that og works on in this editor, their conversations, and which one the chat shows.
local redraw = require("og.redraw")
local session = require("og.session")

local M = {}

---@class og.Project
---@field root string
---@field server? vim.lsp.Client Set from its start to its exit.
---@field waiting? fun()[] Requests made while the server starts. At any other time it is nil.
---@field mismatch? string Says that the server is of another version than the plugin, and what to do.
---@field conversations og.State[]
---@field shown og.State The one that the chat shows for this project.

---@type og.Project[]
M.all = {}

---@type og.Project?
M.current = nil

---@param project og.Project
---@param id? string
---@return og.State
function M.add_conversation(project, id)
  local state = session.new(project, id)
  table.insert(project.conversations, state)
  return state
end

---@param project og.Project
---@param id string
---@return og.State?
function M.find_conversation(project, id)
  return vim.iter(project.conversations):find(function(state)
    return state.id == id
  end)
end

---@param state og.State
function M.remove_conversation(state)
  state.project.conversations = vim.tbl_filter(function(other)
    return other ~= state
  end, state.project.conversations)
end

---@param root string
---@return og.Project?
function M.find(root)
  return vim.iter(M.all):find(function(project)
    return project.root == root
  end)
end

---@param root string
---@return og.Project
function M.add(root)
  local project = { root = root, conversations = {} }
  project.shown = M.add_conversation(project)
  table.insert(M.all, project)
  return project
end

---@param project og.Project
function M.remove(project)
  M.all = vim.tbl_filter(function(other)
    return other ~= project
  end, M.all)
end

--- The conversation that the chat shows, and that commands act on.
---@return og.State
function M.shown()
  return assert(M.current, "setup() opens a project").shown
end

---@param state og.State
function M.show(state)
  M.current, state.project.shown, state.has_news = state.project, state, nil
  redraw.review()
end

--- The conversations of every project.
---@return og.State[]
function M.conversations()
  local all = {}
  for _, project in ipairs(M.all) do
    vim.list_extend(all, project.conversations)
  end
  return all
end

--- Those out of view that are at work, or have something to decide.
---@return og.State[]
function M.active_others()
  return vim.tbl_filter(function(state)
    return state ~= M.shown() and session.is_active(state)
  end, M.conversations())
end

--- The project's name and a colon, if there are several to tell apart.
---@param project og.Project
---@return string
function M.prefix(project)
  return #M.all > 1 and vim.fs.basename(project.root) .. ": " or ""
end

return M
