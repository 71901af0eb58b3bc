-- Generated from editors/protocol.json by `node editors/generate-types.mjs`. Do not edit.
---@meta

---@alias og.Method "og/prompt"|"og/decide"|"og/cancel"|"og/close"|"og/undo"|"og/redo"|"og/revert"|"og/check"|"og/removeCheck"|"og/checkOutput"|"og/session"|"og/new"|"og/rewind"|"og/fork"|"og/mode"|"og/sessions"|"og/proposal"|"og/changes"|"og/models"|"og/model"|"og/commands"|"og/files"|"og/map"

--- Picks the conversation, or else the project.
---@class og.PromptParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field text? string
--- An unknown one is ignored.
---@field intent? og.Intent
---@field range? any
---@field images? og.ImageParams[]
--- The text of `range`, as it was when it was selected.
---@field selection? string
---@field quick? boolean
--- Tries the task up to this often, and offers the best by the checks.
---@field attempts? integer
---@field mode? og.PromptMode

--- Also the name of the conversation's log file.
---@alias og.ConversationId string

--- A stock request about a selection.
---@alias og.Intent "explain"|"fix"|"refactor"|"test"|"document"

---@class og.ImageParams
--- Only for messages, since the data itself says what it is.
---@field mimeType string
--- In Base64.
---@field data string

---@alias og.PromptMode "plan"|"work"

---@class og.DecideParams
---@field sessionId og.ConversationId
--- Takes the reason from the conversation file.
---@field draftIsReason? boolean
---@field approvalId integer
--- The revision that the user saw.
---@field revision og.Revision
---@field verdict og.Verdict
--- Narrows a decision on edits. Absent means every hunk.
---@field hunks? og.HunkId[]
---@field reason? string
--- The reason is held back until the last hunk is decided, the user says more, or `/send`.
---@field later? boolean

--- Grows whenever the hunks on offer gain text that the user has not seen.
---@alias og.Revision integer

---@alias og.Verdict "accept"|"reject"|"always"

--- A hunk whose text changes gets a new id, so an id always means the text that was shown.
---@alias og.HunkId integer

--- Picks the conversation, or else the project.
---@class og.TargetParams
---@field sessionId? og.ConversationId
---@field uri? string

--- Picks the conversation, or else the project.
---@class og.RevertParams
---@field sessionId? og.ConversationId
---@field uri? string
--- The batch's `seq`.
---@field batch integer
---@field hunks og.AppliedHunkId[]

--- A hunk of a change that was made. It follows from the hunk's text, and so stays while that does.
---@alias og.AppliedHunkId integer

--- Picks the conversation, or else the project.
---@class og.CheckParams
---@field sessionId? og.ConversationId
---@field uri? string
--- A command to add as a check, and to run. Without it, all the checks run again.
---@field command? string

--- Picks the conversation, or else the project.
---@class og.CheckNameParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field name? string

--- Picks the conversation, or else the project.
---@class og.RewindParams
---@field sessionId? og.ConversationId
---@field uri? string
--- Without it, the last.
---@field turn? og.TurnId
--- Unless it is false, og's changes to files go back too.
---@field files? boolean

--- Counts from 1 in each conversation.
---@alias og.TurnId integer

--- Picks the conversation, or else the project.
---@class og.ForkParams
---@field sessionId? og.ConversationId
---@field uri? string
--- Without it, the fork has all that has ended.
---@field turn? og.TurnId

--- Picks the conversation, or else the project.
---@class og.ModeParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field mode og.PromptMode

--- Picks the conversation, or else the project.
---@class og.ModelParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field id? string

--- Picks the conversation, or else the project.
---@class og.FilesParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field query? string

--- Picks the conversation, or else the project.
---@class og.MapParams
---@field sessionId? og.ConversationId
---@field uri? string
---@field query? string
---@field tokens? integer

---@class og.PromptResult
---@field sessionId og.ConversationId

---@class og.CheckOutputResult
---@field output string

---@class og.SessionResult
---@field sessionId og.ConversationId
---@field busy boolean
--- The transcript, for a client that takes items.
---@field items og.Item[]
--- The same for any other.
---@field events og.Event[]
---@field approvals og.Approval[]
---@field checks og.CheckView[]
--- What the checks say, with the verdict first.
---@field checkReport og.CheckLine[]
--- Those at the latest task.
---@field attempts og.AttemptView[]
--- The model that the user has picked over the config's.
---@field model string|vim.NIL
--- That of the last request.
---@field usage og.UsageView|vim.NIL
---@field title string
---@field mode og.Mode
--- Those that a rewind or a fork can go back to, the oldest first.
---@field turns og.TurnView[]
--- After a rewind or a fork to before a turn, the prompt of that turn.
---@field prompt? string

---@alias og.Item og.PromptItem|og.ReplyItem|og.ReasoningItem|og.ToolItem|og.PlanItem|og.NoticeItem|og.EndingItem

---@class og.PromptItem
---@field kind "prompt"
---@field text string
--- A rewind or a fork to before `turn` leads back to this prompt.
---@field beginsTurn boolean
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

--- One Markdown document, even if it took several requests.
---@class og.ReplyItem
---@field kind "reply"
---@field text string
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

---@class og.ReasoningItem
---@field kind "reasoning"
---@field text string
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

---@class og.ToolItem
---@field kind "tool"
--- The id that the call has in events.
---@field call string
---@field name string
---@field summary string
---@field arguments any
---@field output string
--- The exit code, for a command that ran to its end.
---@field exit integer|vim.NIL
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

---@class og.PlanItem
---@field kind "plan"
---@field steps og.PlanStep[]
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

---@class og.NoticeItem
---@field kind "notice"
---@field level og.NoticeKind
---@field text string
---@field remedy? og.NoticeRemedy
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

--- A turn that did not end as `done`.
---@class og.EndingItem
---@field kind "ending"
---@field reason og.Ending
---@field error string|vim.NIL
---@field remedy og.Remedy|vim.NIL
---@field id og.ItemId
--- The turn that it belongs to or follows. It is 0 before the first.
---@field turn og.TurnId
---@field state og.ItemState
--- It is not saved, and so is gone once the conversation has been closed.
---@field transient boolean

--- An item of a transcript. It holds for as long as its conversation is open.
---@alias og.ItemId integer

---@alias og.ItemState "running"|"done"|"failed"|"declined"|"cancelled"|"queued"

---@class og.ToolCall
--- The id that the call has in events.
---@field call string
---@field name string
---@field summary string
---@field arguments any
---@field output string
--- The exit code, for a command that ran to its end.
---@field exit integer|vim.NIL

---@class og.PlanStep
---@field text string
---@field state og.StepState

---@alias og.StepState "todo"|"doing"|"done"

---@alias og.NoticeKind "info"|"warning"|"error"|"prompt"|"review"

--- What the user can do about a notice. Each front end words it for itself, or makes it a button.
---@alias og.NoticeRemedy og.SaveNoticeRemedy|og.ReloadNoticeRemedy|og.OpenJobNoticeRemedy|og.BrowseNoticeRemedy

--- Save the files that it names. The prompt `/save` has the editor do so.
---@class og.SaveNoticeRemedy
---@field kind "save"

--- Reload the files that it names.
---@class og.ReloadNoticeRemedy
---@field kind "reload"

--- Send the prompt `/jobs open JOB`.
---@class og.OpenJobNoticeRemedy
---@field kind "openJob"
---@field job og.JobId

--- Open this address, which the user has just asked for.
---@class og.BrowseNoticeRemedy
---@field kind "browse"
---@field url string

--- A background command. Counts from 1 in each conversation.
---@alias og.JobId integer

---@alias og.Ending "done"|"cancelled"|"failed"|"stepLimit"|"repeated"|"costLimit"

--- What mends an error, for a client that can offer it as a button.
---@alias og.Remedy "pickModel"|"login"|"settings"|"continue"

--- The object that `og/event` and each line of `--json` carry.
---@alias og.Event og.TurnStartedEvent|og.TextEvent|og.ReasoningEvent|og.ReplyDroppedEvent|og.ToolStartedEvent|og.ToolOutputEvent|og.ToolFinishedEvent|og.ApprovalOpenedEvent|og.ApprovalChangedEvent|og.ApprovalClosedEvent|og.ChecksEvent|og.AttemptsEvent|og.PlanEvent|og.ActivityEvent|og.HeardEvent|og.UsageEvent|og.NoticeEvent|og.TurnEndedEvent|og.ModeEvent|og.RewoundEvent|og.RedoneEvent|og.IdleEvent|og.ItemAddedEvent|og.ItemChangedEvent|og.ItemExtendedEvent|og.ItemRemovedEvent|og.ItemsReplacedEvent

---@class og.TurnStartedEvent
---@field type "turnStarted"
---@field turn og.TurnId
---@field sessionId og.ConversationId

--- The next piece of the model's answer.
---@class og.TextEvent
---@field type "text"
---@field text string
---@field sessionId og.ConversationId

---@class og.ReasoningEvent
---@field type "reasoning"
---@field text string
---@field sessionId og.ConversationId

--- The request broke off and is made again, so its text and reasoning are void.
---@class og.ReplyDroppedEvent
---@field type "replyDropped"
---@field sessionId og.ConversationId

---@class og.ToolStartedEvent
---@field type "toolStarted"
---@field id string
---@field name string
---@field summary string
---@field arguments any
---@field sessionId og.ConversationId

--- The next piece of a running command's output.
---@class og.ToolOutputEvent
---@field type "toolOutput"
---@field id string
---@field text string
---@field sessionId og.ConversationId

---@class og.ToolFinishedEvent
---@field type "toolFinished"
---@field id string
---@field name string
---@field status og.Status
---@field output string
--- The exit code, for a command that ran to its end.
---@field exit? integer
---@field sessionId og.ConversationId

---@class og.ApprovalOpenedEvent
---@field type "approvalOpened"
---@field approval og.Approval
---@field sessionId og.ConversationId

---@class og.ApprovalChangedEvent
---@field type "approvalChanged"
---@field approval og.Approval
---@field sessionId og.ConversationId

---@class og.ApprovalClosedEvent
---@field type "approvalClosed"
---@field approvalId integer
---@field sessionId og.ConversationId

--- All of the conversation's checks, whenever one has changed.
---@class og.ChecksEvent
---@field type "checks"
---@field checks og.CheckView[]
---@field report og.CheckLine[]
---@field sessionId og.ConversationId

--- All the attempts at the latest task, whenever one has changed.
---@class og.AttemptsEvent
---@field type "attempts"
---@field attempts og.AttemptView[]
---@field sessionId og.ConversationId

--- The model's checklist, in place of its last one.
---@class og.PlanEvent
---@field type "plan"
---@field steps og.PlanStep[]
---@field sessionId og.ConversationId

--- What og is waiting for, such as the time to the next try. It holds until the next event.
---@class og.ActivityEvent
---@field type "activity"
---@field text string
---@field sessionId og.ConversationId

--- The model has now heard the prompts that were sent during this turn.
---@class og.HeardEvent
---@field type "heard"
---@field sessionId og.ConversationId

---@class og.UsageEvent
---@field type "usage"
---@field model string
---@field purpose og.Purpose
--- The whole prompt, with what was read from the cache or written to it.
---@field input integer
---@field cached integer
---@field cacheWrite integer
---@field output integer
--- In dollars. Null if the price is unknown.
---@field cost number|vim.NIL
--- The server did not count all of it, as when a reply is cancelled.
---@field isEstimate boolean
---@field window integer
--- The room in the window after the conversation's last reply.
---@field left integer
---@field turn og.Totals
---@field total og.Totals
---@field sessionId og.ConversationId

---@class og.NoticeEvent
---@field type "notice"
---@field kind og.NoticeKind
---@field text string
---@field remedy? og.NoticeRemedy
---@field sessionId og.ConversationId

---@class og.TurnEndedEvent
---@field type "turnEnded"
---@field reason og.Ending
---@field error? string
---@field remedy? og.Remedy
---@field sessionId og.ConversationId

---@class og.ModeEvent
---@field type "mode"
---@field mode og.Mode
---@field sessionId og.ConversationId

--- The conversation is as it was before this turn, whose prompt is there to be edited.
---@class og.RewoundEvent
---@field type "rewound"
---@field turn og.TurnId
---@field prompt string
---@field sessionId og.ConversationId

--- The last rewind was taken back.
---@class og.RedoneEvent
---@field type "redone"
---@field sessionId og.ConversationId

--- No turn is running, and nothing is being applied.
---@class og.IdleEvent
---@field type "idle"
---@field sessionId og.ConversationId

--- It goes at the end of the transcript.
---@class og.ItemAddedEvent
---@field type "itemAdded"
---@field item og.Item
---@field sessionId og.ConversationId

--- It takes the place of the item with its id.
---@class og.ItemChangedEvent
---@field type "itemChanged"
---@field item og.Item
---@field sessionId og.ConversationId

--- The next piece of an item's `text`, or of a call's `output`.
---@class og.ItemExtendedEvent
---@field type "itemExtended"
---@field id og.ItemId
---@field kind og.StreamedKind
---@field text string
---@field sessionId og.ConversationId

---@class og.ItemRemovedEvent
---@field type "itemRemoved"
---@field id og.ItemId
---@field sessionId og.ConversationId

--- The whole transcript, after a rewind or its redo.
---@class og.ItemsReplacedEvent
---@field type "itemsReplaced"
---@field items og.Item[]
---@field sessionId og.ConversationId

---@alias og.Status "ok"|"failed"|"declined"|"cancelled"

--- A question for the user. It is data, so every front end answers it the same way.
---@alias og.Approval og.EditsApproval|og.CommandApproval|og.SaveApproval

---@class og.EditsApproval
---@field kind "edits"
---@field files og.FileView[]
---@field checks og.CheckView[]
--- The ignored folders and files that differ in the draft. Accepting does not bring them along.
---@field ignored? string[]
---@field id integer
---@field revision og.Revision

--- A shell command, a fetch, or a call to another program's tool.
---@class og.CommandApproval
---@field kind "command"
---@field command string
--- How many undecided hunks are accepted along with the action.
---@field acceptsHunks integer
--- What "always" would save. Empty if there is no safe rule.
---@field rules string[]
--- Why this action needs more care than usual. It must be shown.
---@field warning? string
--- What to ask, if that is not "Run this command?".
---@field question? string
---@field id integer
---@field revision og.Revision

--- A command waits for these files to be saved. It can only be rejected.
---@class og.SaveApproval
---@field kind "save"
---@field command string
---@field paths og.RelPath[]
--- The editor's spelling of each path. Only the LSP front end fills it in.
---@field uris string[]
---@field id integer
---@field revision og.Revision

---@class og.FileView
---@field path og.RelPath
---@field hunks og.HunkView[]
--- A program writes it, as with a lock file. It comes last, and is best shown folded.
---@field generated? boolean
--- The editor's spelling of the path. Only the LSP front end fills it in.
---@field uri string

--- Relative to the root, with `/` between names and no link or `..` left in it, so that one file has one spelling. The root itself is empty.
---@alias og.RelPath string

---@class og.HunkView
---@field id og.HunkId
---@field operation og.Operation
--- Where a rename goes.
---@field to? og.RelPath
---@field state og.HunkState
--- The first line, from zero, in the text as it is now.
---@field line integer
--- How many lines it replaces. Zero inserts above `line`.
---@field lineCount integer
---@field newText string
---@field diff string
--- Whether a check fails without it. Null if that was not tried, as for a test, a comment or a doc.
---@field noticed boolean|vim.NIL
--- og would have tried that, but ran out of time, or is on battery.
---@field untried? boolean

---@alias og.Operation "create"|"edit"|"delete"|"rename"|"mode"|"link"|"binary"

---@alias og.HunkState "pending"|"conflict"|"held"

---@class og.CheckView
--- Its key in `[checks]`, or else its command.
---@field name string
---@field command string
--- The user chose it, and not the model.
---@field project boolean
--- Null if it has not run, or not to its end.
---@field exit integer|vim.NIL
--- It ran on exactly the text that accepting every hunk would now give.
---@field current boolean
--- It is running, or is queued.
---@field running boolean
--- The telling line of its output, or why it did not run to its end.
---@field summary string
--- Its exit code on the user's code, with only the proposal's changes to tests. Null if not run.
---@field before integer|vim.NIL
---@field beforeSummary string
--- Its exit code on the proposal, with the user's tests as they are. Null if not run.
---@field oldTests integer|vim.NIL
---@field oldTestsSummary string
--- What `before` shows, in words that follow the summary. It is empty if that tells nothing.
---@field evidence string
--- og is finding out what it proves, or is about to.
---@field proving boolean
--- It has both passed and failed on one text, so it proves nothing.
---@field flaky boolean
--- The approved commands whose installs it had.
---@field installs string[]

--- One line of what the checks say. The first line is the verdict.
---@class og.CheckLine
---@field level og.CheckLevel
---@field text string
--- The check whose output belongs to this line.
---@field check? string

--- In the order in which they are listed.
---@alias og.CheckLevel "failed"|"warning"|"running"|"passed"|"unknown"|"info"

---@class og.AttemptView
---@field number og.AttemptId
---@field state og.AttemptState
--- What it is doing, or how it has ended.
---@field text string
--- In dollars. Null if the price is unknown.
---@field cost number|vim.NIL
--- Its changes are the proposal.
---@field chosen boolean
--- It has changes, which `/attempt N` makes the proposal.
---@field available boolean

--- Counts from 1 among the attempts at one task.
---@alias og.AttemptId integer

---@alias og.AttemptState "waiting"|"working"|"passed"|"failed"|"stopped"|"lost"

--- What a request to the model was for.
---@alias og.Purpose "reply"|"compaction"|"subagent"|"completion"

---@class og.Totals
---@field requests integer
---@field input integer
---@field cached integer
---@field cacheWrite integer
---@field output integer
--- In dollars. Null if the price of any request is unknown.
---@field cost number|vim.NIL
--- The dollars of those requests whose price is known.
---@field knownCost number
--- Some request is in these sums by an estimate, so they must not be shown as exact.
---@field isEstimate boolean

--- What one request used, and the sums with it.
---@class og.UsageView
---@field model string
---@field purpose og.Purpose
--- The whole prompt, with what was read from the cache or written to it.
---@field input integer
---@field cached integer
---@field cacheWrite integer
---@field output integer
--- In dollars. Null if the price is unknown.
---@field cost number|vim.NIL
--- The server did not count all of it, as when a reply is cancelled.
---@field isEstimate boolean
---@field window integer
--- The room in the window after the conversation's last reply.
---@field left integer
---@field turn og.Totals
---@field total og.Totals

---@alias og.Mode "work"|"plan"|"patch"

--- The kinds of item whose text comes in pieces.
---@alias og.StreamedKind "reply"|"reasoning"|"tool"

---@class og.TurnView
---@field turn og.TurnId
---@field prompt string

---@class og.SessionsResult
---@field sessions og.ConversationSummary[]

---@class og.ConversationSummary
---@field id og.ConversationId
---@field title string
---@field created string
---@field updated string
---@field state og.ConversationState
---@field pendingHunks integer
--- In dollars. Null if it is unknown.
---@field cost number|vim.NIL

---@alias og.ConversationState "running"|"idle"|"waiting"

---@class og.ProposalResult
---@field sessionId og.ConversationId|vim.NIL
---@field approvals og.Approval[]
--- For previews only.
---@field edit any
---@field files og.ProposedFile[]

---@class og.ProposedFile
---@field path og.RelPath
---@field uri string
---@field diff string
--- With every pending hunk. Null if the file is deleted, or is not text.
---@field text string|vim.NIL

---@class og.ChangesResult
---@field batches og.BatchView[]

--- What one turn changed.
---@class og.BatchView
--- From 0.
---@field seq integer
---@field time string
---@field undone boolean
---@field files og.FileDiff[]

---@class og.FileDiff
---@field path string
--- Where a rename went.
---@field to? og.RelPath
---@field diff string
---@field added integer
---@field removed integer
--- What can be reverted by itself.
---@field hunks og.AppliedHunk[]
--- The editor's spelling of the path. Only the LSP front end fills it in.
---@field uri string

---@class og.AppliedHunk
---@field id og.AppliedHunkId
--- The first line, from zero, in the text that the batch left.
---@field line integer
---@field diff string
---@field reverted boolean

---@class og.ModelsResult
---@field models og.ListedModel[]

---@class og.ListedModel
--- As `--model` takes it.
---@field id string
---@field current boolean
---@field tools og.ToolSupport|vim.NIL

---@alias og.ToolSupport "supported"|"unsupported"|"unreliable"

---@class og.ModelResult
---@field id string
---@field tools og.ToolSupport|vim.NIL

---@class og.CommandsResult
---@field commands og.SlashCommand[]

---@class og.SlashCommand
---@field name string
---@field description string

---@class og.FilesResult
---@field paths og.RelPath[]

---@class og.MapView
---@field tokens integer
--- Best first.
---@field files og.MapFile[]
---@field text string

---@class og.MapFile
---@field path og.RelPath
---@field symbols string[]

---@class og.SaveParams
---@field uris string[]
--- Those that hold the user's own changes too.
---@field confirm string[]

---@class og.ReloadParams
---@field uris string[]
