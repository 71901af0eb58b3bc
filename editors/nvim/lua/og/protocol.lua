---@meta
--- The shapes that the server sends. docs/protocol.md is their reference.

---@class og.Hunk
---@field id integer
---@field operation "edit"|"create"|"delete"|"rename"
---@field to? string
---@field state "pending"|"conflict"|"held"
---@field line integer From 0.
---@field lineCount integer
---@field newText string
---@field diff string

---@class og.File
---@field path string
---@field uri string
---@field hunks og.Hunk[]

--- The fields after `kind` each belong to some kinds only.
---@class og.Approval
---@field id integer
---@field revision integer
---@field kind "edits"|"command"|"save"
---@field files og.File[]
---@field command string
---@field acceptsHunks integer
---@field rules string[]
---@field warning? string
---@field paths string[]
---@field uris string[]

---@class og.Usage
---@field model string
---@field input integer
---@field cached integer
---@field output integer
---@field left integer

--- The fields after `sessionId` each belong to some types only.
---@class og.Event: og.Usage
---@field type string
---@field sessionId string
---@field text string
---@field kind string
---@field id string
---@field name string
---@field summary string
---@field status string
---@field output any A tool's text, or a count of tokens.
---@field approval og.Approval
---@field approvalId integer
---@field reason string
---@field error? string

---@class og.Snapshot
---@field sessionId string
---@field busy boolean
---@field events og.Event[]
---@field approvals og.Approval[]

---@class og.Prompt
---@field text string
---@field uri? string
---@field range? lsp.Range
---@field intent? string
