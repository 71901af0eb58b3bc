// Generated from editors/protocol.json by `node editors/generate-types.mjs`. Do not edit.

/** Each request's parameters and result. */
export interface Requests {
  "og/prompt": [PromptParams, PromptResult];
  "og/decide": [DecideParams, null];
  "og/cancel": [TargetParams, null];
  "og/close": [TargetParams, null];
  "og/undo": [TargetParams, null];
  "og/redo": [TargetParams, null];
  "og/revert": [RevertParams, null];
  "og/check": [CheckParams, null];
  "og/removeCheck": [CheckNameParams, null];
  "og/checkOutput": [CheckNameParams, CheckOutputResult];
  "og/session": [TargetParams, SessionResult];
  "og/new": [TargetParams, SessionResult];
  "og/rewind": [RewindParams, SessionResult];
  "og/fork": [ForkParams, SessionResult];
  "og/mode": [ModeParams, null];
  "og/sessions": [TargetParams, SessionsResult];
  "og/proposal": [TargetParams, ProposalResult];
  "og/changes": [TargetParams, ChangesResult];
  "og/models": [TargetParams, ModelsResult];
  "og/model": [ModelParams, ModelResult];
  "og/commands": [TargetParams, CommandsResult];
  "og/files": [FilesParams, FilesResult];
  "og/map": [MapParams, MapView];
}

/** Picks the conversation, or else the project. */
export interface PromptParams {
  sessionId?: ConversationId;
  uri?: string;
  text?: string;
  /** An unknown one is ignored. */
  intent?: Intent;
  range?: unknown;
  images?: ImageParams[];
  /** The text of `range`, as it was when it was selected. */
  selection?: string;
  quick?: boolean;
  /** Tries the task up to this often, and offers the best by the checks. */
  attempts?: number;
  mode?: PromptMode;
}

/** Also the name of the conversation's log file. */
export type ConversationId = string;

/** A stock request about a selection. */
export type Intent = "explain" | "fix" | "refactor" | "test" | "document";

export interface ImageParams {
  /** Only for messages, since the data itself says what it is. */
  mimeType: string;
  /** In Base64. */
  data: string;
}

export type PromptMode = "plan" | "work";

export interface DecideParams {
  sessionId: ConversationId;
  /** Takes the reason from the conversation file. */
  draftIsReason?: boolean;
  approvalId: number;
  /** The revision that the user saw. */
  revision: Revision;
  verdict: Verdict;
  /** Narrows a decision on edits. Absent means every hunk. */
  hunks?: HunkId[];
  reason?: string;
  /** The reason is held back until the last hunk is decided, the user says more, or `/send`. */
  later?: boolean;
}

/** Grows whenever the hunks on offer gain text that the user has not seen. */
export type Revision = number;

export type Verdict = "accept" | "reject" | "always";

/** A hunk whose text changes gets a new id, so an id always means the text that was shown. */
export type HunkId = number;

/** Picks the conversation, or else the project. */
export interface TargetParams {
  sessionId?: ConversationId;
  uri?: string;
}

/** Picks the conversation, or else the project. */
export interface RevertParams {
  sessionId?: ConversationId;
  uri?: string;
  /** The batch's `seq`. */
  batch: number;
  hunks: AppliedHunkId[];
}

/** A hunk of a change that was made. It follows from the hunk's text, and so stays while that does. */
export type AppliedHunkId = number;

/** Picks the conversation, or else the project. */
export interface CheckParams {
  sessionId?: ConversationId;
  uri?: string;
  /** A command to add as a check, and to run. Without it, all the checks run again. */
  command?: string;
}

/** Picks the conversation, or else the project. */
export interface CheckNameParams {
  sessionId?: ConversationId;
  uri?: string;
  name?: string;
}

/** Picks the conversation, or else the project. */
export interface RewindParams {
  sessionId?: ConversationId;
  uri?: string;
  /** Without it, the last. */
  turn?: TurnId;
  /** Unless it is false, og's changes to files go back too. */
  files?: boolean;
}

/** Counts from 1 in each conversation. */
export type TurnId = number;

/** Picks the conversation, or else the project. */
export interface ForkParams {
  sessionId?: ConversationId;
  uri?: string;
  /** Without it, the fork has all that has ended. */
  turn?: TurnId;
}

/** Picks the conversation, or else the project. */
export interface ModeParams {
  sessionId?: ConversationId;
  uri?: string;
  mode: PromptMode;
}

/** Picks the conversation, or else the project. */
export interface ModelParams {
  sessionId?: ConversationId;
  uri?: string;
  id?: string;
}

/** Picks the conversation, or else the project. */
export interface FilesParams {
  sessionId?: ConversationId;
  uri?: string;
  query?: string;
}

/** Picks the conversation, or else the project. */
export interface MapParams {
  sessionId?: ConversationId;
  uri?: string;
  query?: string;
  tokens?: number;
}

export interface PromptResult {
  sessionId: ConversationId;
}

export interface CheckOutputResult {
  output: string;
}

export interface SessionResult {
  sessionId: ConversationId;
  busy: boolean;
  /** The transcript, for a client that takes items. */
  items: Item[];
  /** The same for any other. */
  events: Event[];
  approvals: Approval[];
  checks: CheckView[];
  /** What the checks say, with the verdict first. */
  checkReport: CheckLine[];
  /** Those at the latest task. */
  attempts: AttemptView[];
  /** The model that the user has picked over the config's. */
  model: string | null;
  /** That of the last request. */
  usage: UsageView | null;
  title: string;
  mode: Mode;
  /** Those that a rewind or a fork can go back to, the oldest first. */
  turns: TurnView[];
  /** After a rewind or a fork to before a turn, the prompt of that turn. */
  prompt?: string;
}

export type Item = PromptItem | ReplyItem | ReasoningItem | ToolItem | PlanItem | NoticeItem | EndingItem;

export interface PromptItem {
  kind: "prompt";
  text: string;
  /** A rewind or a fork to before `turn` leads back to this prompt. */
  beginsTurn: boolean;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

/** One Markdown document, even if it took several requests. */
export interface ReplyItem {
  kind: "reply";
  text: string;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

export interface ReasoningItem {
  kind: "reasoning";
  text: string;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

export interface ToolItem {
  kind: "tool";
  /** The id that the call has in events. */
  call: string;
  name: string;
  summary: string;
  arguments: unknown;
  output: string;
  /** The exit code, for a command that ran to its end. */
  exit: number | null;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

export interface PlanItem {
  kind: "plan";
  steps: PlanStep[];
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

export interface NoticeItem {
  kind: "notice";
  level: NoticeKind;
  text: string;
  remedy?: NoticeRemedy;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

/** A turn that did not end as `done`. */
export interface EndingItem {
  kind: "ending";
  reason: Ending;
  error: string | null;
  remedy: Remedy | null;
  id: ItemId;
  /** The turn that it belongs to or follows. It is 0 before the first. */
  turn: TurnId;
  state: ItemState;
  /** It is not saved, and so is gone once the conversation has been closed. */
  transient: boolean;
}

/** An item of a transcript. It holds for as long as its conversation is open. */
export type ItemId = number;

export type ItemState = "running" | "done" | "failed" | "declined" | "cancelled" | "queued";

export interface ToolCall {
  /** The id that the call has in events. */
  call: string;
  name: string;
  summary: string;
  arguments: unknown;
  output: string;
  /** The exit code, for a command that ran to its end. */
  exit: number | null;
}

export interface PlanStep {
  text: string;
  state: StepState;
}

export type StepState = "todo" | "doing" | "done";

export type NoticeKind = "info" | "warning" | "error" | "prompt" | "review";

/** What the user can do about a notice. Each front end words it for itself, or makes it a button. */
export type NoticeRemedy = SaveNoticeRemedy | ReloadNoticeRemedy | OpenJobNoticeRemedy | BrowseNoticeRemedy;

/** Save the files that it names. The prompt `/save` has the editor do so. */
export interface SaveNoticeRemedy {
  kind: "save";
}

/** Reload the files that it names. */
export interface ReloadNoticeRemedy {
  kind: "reload";
}

/** Send the prompt `/jobs open JOB`. */
export interface OpenJobNoticeRemedy {
  kind: "openJob";
  job: JobId;
}

/** Open this address, which the user has just asked for. */
export interface BrowseNoticeRemedy {
  kind: "browse";
  url: string;
}

/** A background command. Counts from 1 in each conversation. */
export type JobId = number;

export type Ending = "done" | "cancelled" | "failed" | "stepLimit" | "repeated" | "costLimit";

/** What mends an error, for a client that can offer it as a button. */
export type Remedy = "pickModel" | "login" | "settings" | "continue";

/** The object that `og/event` and each line of `--json` carry. */
export type Event = TurnStartedEvent | TextEvent | ReasoningEvent | ReplyDroppedEvent | ToolStartedEvent | ToolOutputEvent | ToolFinishedEvent | ApprovalOpenedEvent | ApprovalChangedEvent | ApprovalClosedEvent | ChecksEvent | AttemptsEvent | PlanEvent | ActivityEvent | HeardEvent | UsageEvent | NoticeEvent | TurnEndedEvent | ModeEvent | RewoundEvent | RedoneEvent | IdleEvent | ItemAddedEvent | ItemChangedEvent | ItemExtendedEvent | ItemRemovedEvent | ItemsReplacedEvent;

export interface TurnStartedEvent {
  type: "turnStarted";
  turn: TurnId;
  sessionId: ConversationId;
}

/** The next piece of the model's answer. */
export interface TextEvent {
  type: "text";
  text: string;
  sessionId: ConversationId;
}

export interface ReasoningEvent {
  type: "reasoning";
  text: string;
  sessionId: ConversationId;
}

/** The request broke off and is made again, so its text and reasoning are void. */
export interface ReplyDroppedEvent {
  type: "replyDropped";
  sessionId: ConversationId;
}

export interface ToolStartedEvent {
  type: "toolStarted";
  id: string;
  name: string;
  summary: string;
  arguments: unknown;
  sessionId: ConversationId;
}

/** The next piece of a running command's output. */
export interface ToolOutputEvent {
  type: "toolOutput";
  id: string;
  text: string;
  sessionId: ConversationId;
}

export interface ToolFinishedEvent {
  type: "toolFinished";
  id: string;
  name: string;
  status: Status;
  output: string;
  /** The exit code, for a command that ran to its end. */
  exit?: number;
  sessionId: ConversationId;
}

export interface ApprovalOpenedEvent {
  type: "approvalOpened";
  approval: Approval;
  sessionId: ConversationId;
}

export interface ApprovalChangedEvent {
  type: "approvalChanged";
  approval: Approval;
  sessionId: ConversationId;
}

export interface ApprovalClosedEvent {
  type: "approvalClosed";
  approvalId: number;
  sessionId: ConversationId;
}

/** All of the conversation's checks, whenever one has changed. */
export interface ChecksEvent {
  type: "checks";
  checks: CheckView[];
  report: CheckLine[];
  sessionId: ConversationId;
}

/** All the attempts at the latest task, whenever one has changed. */
export interface AttemptsEvent {
  type: "attempts";
  attempts: AttemptView[];
  sessionId: ConversationId;
}

/** The model's checklist, in place of its last one. */
export interface PlanEvent {
  type: "plan";
  steps: PlanStep[];
  sessionId: ConversationId;
}

/** What og is waiting for, such as the time to the next try. It holds until the next event. */
export interface ActivityEvent {
  type: "activity";
  text: string;
  sessionId: ConversationId;
}

/** The model has now heard the prompts that were sent during this turn. */
export interface HeardEvent {
  type: "heard";
  sessionId: ConversationId;
}

export interface UsageEvent {
  type: "usage";
  model: string;
  purpose: Purpose;
  /** The whole prompt, with what was read from the cache or written to it. */
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
  /** In dollars. Null if the price is unknown. */
  cost: number | null;
  /** The server did not count all of it, as when a reply is cancelled. */
  isEstimate: boolean;
  window: number;
  /** The room in the window after the conversation's last reply. */
  left: number;
  turn: Totals;
  total: Totals;
  sessionId: ConversationId;
}

export interface NoticeEvent {
  type: "notice";
  kind: NoticeKind;
  text: string;
  remedy?: NoticeRemedy;
  sessionId: ConversationId;
}

export interface TurnEndedEvent {
  type: "turnEnded";
  reason: Ending;
  error?: string;
  remedy?: Remedy;
  sessionId: ConversationId;
}

export interface ModeEvent {
  type: "mode";
  mode: Mode;
  sessionId: ConversationId;
}

/** The conversation is as it was before this turn, whose prompt is there to be edited. */
export interface RewoundEvent {
  type: "rewound";
  turn: TurnId;
  prompt: string;
  sessionId: ConversationId;
}

/** The last rewind was taken back. */
export interface RedoneEvent {
  type: "redone";
  sessionId: ConversationId;
}

/** No turn is running, and nothing is being applied. */
export interface IdleEvent {
  type: "idle";
  sessionId: ConversationId;
}

/** It goes at the end of the transcript. */
export interface ItemAddedEvent {
  type: "itemAdded";
  item: Item;
  sessionId: ConversationId;
}

/** It takes the place of the item with its id. */
export interface ItemChangedEvent {
  type: "itemChanged";
  item: Item;
  sessionId: ConversationId;
}

/** The next piece of an item's `text`, or of a call's `output`. */
export interface ItemExtendedEvent {
  type: "itemExtended";
  id: ItemId;
  kind: StreamedKind;
  text: string;
  sessionId: ConversationId;
}

export interface ItemRemovedEvent {
  type: "itemRemoved";
  id: ItemId;
  sessionId: ConversationId;
}

/** The whole transcript, after a rewind or its redo. */
export interface ItemsReplacedEvent {
  type: "itemsReplaced";
  items: Item[];
  sessionId: ConversationId;
}

export type Status = "ok" | "failed" | "declined" | "cancelled";

/** A question for the user. It is data, so every front end answers it the same way. */
export type Approval = EditsApproval | CommandApproval | SaveApproval;

export interface EditsApproval {
  kind: "edits";
  files: FileView[];
  checks: CheckView[];
  /** The ignored folders and files that differ in the draft. Accepting does not bring them along. */
  ignored?: string[];
  id: number;
  revision: Revision;
}

/** A shell command, a fetch, or a call to another program's tool. */
export interface CommandApproval {
  kind: "command";
  command: string;
  /** How many undecided hunks are accepted along with the action. */
  acceptsHunks: number;
  /** What "always" would save. Empty if there is no safe rule. */
  rules: string[];
  /** Why this action needs more care than usual. It must be shown. */
  warning?: string;
  /** What to ask, if that is not "Run this command?". */
  question?: string;
  id: number;
  revision: Revision;
}

/** A command waits for these files to be saved. It can only be rejected. */
export interface SaveApproval {
  kind: "save";
  command: string;
  paths: RelPath[];
  /** The editor's spelling of each path. Only the LSP front end fills it in. */
  uris: string[];
  id: number;
  revision: Revision;
}

export interface FileView {
  path: RelPath;
  hunks: HunkView[];
  /** A program writes it, as with a lock file. It comes last, and is best shown folded. */
  generated?: boolean;
  /** The editor's spelling of the path. Only the LSP front end fills it in. */
  uri: string;
}

/** Relative to the root, with `/` between names and no link or `..` left in it, so that one file has one spelling. The root itself is empty. */
export type RelPath = string;

export interface HunkView {
  id: HunkId;
  operation: Operation;
  /** Where a rename goes. */
  to?: RelPath;
  state: HunkState;
  /** The first line, from zero, in the text as it is now. */
  line: number;
  /** How many lines it replaces. Zero inserts above `line`. */
  lineCount: number;
  newText: string;
  diff: string;
  /** Whether a check fails without it. Null if that was not tried, as for a test, a comment or a doc. */
  noticed: boolean | null;
  /** og would have tried that, but ran out of time, or is on battery. */
  untried?: boolean;
}

export type Operation = "create" | "edit" | "delete" | "rename" | "mode" | "link" | "binary";

export type HunkState = "pending" | "conflict" | "held";

export interface CheckView {
  /** Its key in `[checks]`, or else its command. */
  name: string;
  command: string;
  /** The user chose it, and not the model. */
  project: boolean;
  /** Null if it has not run, or not to its end. */
  exit: number | null;
  /** It ran on exactly the text that accepting every hunk would now give. */
  current: boolean;
  /** It is running, or is queued. */
  running: boolean;
  /** The telling line of its output, or why it did not run to its end. */
  summary: string;
  /** Its exit code on the user's code, with only the proposal's changes to tests. Null if not run. */
  before: number | null;
  beforeSummary: string;
  /** Its exit code on the proposal, with the user's tests as they are. Null if not run. */
  oldTests: number | null;
  oldTestsSummary: string;
  /** What `before` shows, in words that follow the summary. It is empty if that tells nothing. */
  evidence: string;
  /** og is finding out what it proves, or is about to. */
  proving: boolean;
  /** It has both passed and failed on one text, so it proves nothing. */
  flaky: boolean;
  /** The approved commands whose installs it had. */
  installs: string[];
}

/** One line of what the checks say. The first line is the verdict. */
export interface CheckLine {
  level: CheckLevel;
  text: string;
  /** The check whose output belongs to this line. */
  check?: string;
}

/** In the order in which they are listed. */
export type CheckLevel = "failed" | "warning" | "running" | "passed" | "unknown" | "info";

export interface AttemptView {
  number: AttemptId;
  state: AttemptState;
  /** What it is doing, or how it has ended. */
  text: string;
  /** In dollars. Null if the price is unknown. */
  cost: number | null;
  /** Its changes are the proposal. */
  chosen: boolean;
  /** It has changes, which `/attempt N` makes the proposal. */
  available: boolean;
}

/** Counts from 1 among the attempts at one task. */
export type AttemptId = number;

export type AttemptState = "waiting" | "working" | "passed" | "failed" | "stopped" | "lost";

/** What a request to the model was for. */
export type Purpose = "reply" | "compaction" | "subagent" | "completion";

export interface Totals {
  requests: number;
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
  /** In dollars. Null if the price of any request is unknown. */
  cost: number | null;
  /** The dollars of those requests whose price is known. */
  knownCost: number;
  /** Some request is in these sums by an estimate, so they must not be shown as exact. */
  isEstimate: boolean;
}

/** What one request used, and the sums with it. */
export interface UsageView {
  model: string;
  purpose: Purpose;
  /** The whole prompt, with what was read from the cache or written to it. */
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
  /** In dollars. Null if the price is unknown. */
  cost: number | null;
  /** The server did not count all of it, as when a reply is cancelled. */
  isEstimate: boolean;
  window: number;
  /** The room in the window after the conversation's last reply. */
  left: number;
  turn: Totals;
  total: Totals;
}

export type Mode = "work" | "plan" | "patch";

/** The kinds of item whose text comes in pieces. */
export type StreamedKind = "reply" | "reasoning" | "tool";

export interface TurnView {
  turn: TurnId;
  prompt: string;
}

export interface SessionsResult {
  sessions: ConversationSummary[];
}

export interface ConversationSummary {
  id: ConversationId;
  title: string;
  created: string;
  updated: string;
  state: ConversationState;
  pendingHunks: number;
  /** In dollars. Null if it is unknown. */
  cost: number | null;
}

export type ConversationState = "running" | "idle" | "waiting";

export interface ProposalResult {
  sessionId: ConversationId | null;
  approvals: Approval[];
  /** For previews only. */
  edit: unknown;
  files: ProposedFile[];
}

export interface ProposedFile {
  path: RelPath;
  uri: string;
  diff: string;
  /** With every pending hunk. Null if the file is deleted, or is not text. */
  text: string | null;
}

export interface ChangesResult {
  batches: BatchView[];
}

/** What one turn changed. */
export interface BatchView {
  /** From 0. */
  seq: number;
  time: string;
  undone: boolean;
  files: FileDiff[];
}

export interface FileDiff {
  path: string;
  /** Where a rename went. */
  to?: RelPath;
  diff: string;
  added: number;
  removed: number;
  /** What can be reverted by itself. */
  hunks: AppliedHunk[];
  /** The editor's spelling of the path. Only the LSP front end fills it in. */
  uri: string;
}

export interface AppliedHunk {
  id: AppliedHunkId;
  /** The first line, from zero, in the text that the batch left. */
  line: number;
  diff: string;
  reverted: boolean;
}

export interface ModelsResult {
  models: ListedModel[];
}

export interface ListedModel {
  /** As `--model` takes it. */
  id: string;
  current: boolean;
  tools: ToolSupport | null;
}

export type ToolSupport = "supported" | "unsupported" | "unreliable";

export interface ModelResult {
  id: string;
  tools: ToolSupport | null;
}

export interface CommandsResult {
  commands: SlashCommand[];
}

export interface SlashCommand {
  name: string;
  description: string;
}

export interface FilesResult {
  paths: RelPath[];
}

export interface MapView {
  tokens: number;
  /** Best first. */
  files: MapFile[];
  text: string;
}

export interface MapFile {
  path: RelPath;
  symbols: string[];
}

export interface SaveParams {
  uris: string[];
  /** Those that hold the user's own changes too. */
  confirm: string[];
}

export interface ReloadParams {
  uris: string[];
}
