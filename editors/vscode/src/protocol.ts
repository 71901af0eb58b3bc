// The `og/*` messages, as docs/protocol.md gives them.

export interface Hunk {
  id: number;
  operation: "edit" | "create" | "delete" | "rename";
  to?: string;
  state: "pending" | "conflict" | "held";
  line: number;
  lineCount: number;
  newText: string;
  diff: string;
}

export interface ProposedFile {
  path: string;
  uri: string;
  hunks: Hunk[];
}

export type Approval = { id: number; revision: number } & (
  | { kind: "edits"; files: ProposedFile[] }
  | { kind: "command"; command: string; acceptsHunks: number; rules: string[]; warning?: string }
  | { kind: "save"; command: string; paths: string[]; uris: string[] }
);

export type Edits = Extract<Approval, { kind: "edits" }>;
export type Verdict = "accept" | "reject" | "always";
export type Intent = "explain" | "fix" | "refactor" | "test" | "document";
export type ToolSupport = "supported" | "unreliable" | "unsupported" | null;
export type ToolStatus = "ok" | "failed" | "declined" | "cancelled";
export type Ending = "done" | "cancelled" | "failed" | "stepLimit" | "repeated";

export interface Usage {
  model: string;
  input: number;
  cached: number;
  output: number;
  window: number;
  left: number;
}

export type Event = { sessionId: string } & (
  | { type: "text" | "reasoning"; text: string }
  | { type: "toolStarted"; id: string; name: string; summary: string }
  | { type: "toolFinished"; id: string; name: string; status: ToolStatus; output: string }
  | { type: "approvalOpened" | "approvalChanged"; approval: Approval }
  | { type: "approvalClosed"; approvalId: number }
  | ({ type: "usage" } & Usage)
  | { type: "notice"; kind: "prompt" | "review" | "info" | "warning" | "error"; text: string }
  | { type: "turnEnded"; reason: Ending; error?: string }
);

export interface Session {
  sessionId: string;
  busy: boolean;
  events: Event[];
  approvals: Approval[];
}

export interface Decision {
  sessionId: string;
  approvalId: number;
  revision: number;
  verdict: Verdict;
  hunks?: number[];
  reason?: string;
}

interface Position {
  line: number;
  character: number;
}

/** Picks the conversation, or else the project. */
export interface Target {
  sessionId?: string;
  uri?: string;
}

export interface Prompt extends Target {
  text: string;
  range?: { start: Position; end: Position };
  intent?: Intent;
}

export interface Proposal {
  approvals: Approval[];
  files: { path: string; text: string | null }[];
}

/** Each request's parameters and result. */
export interface Requests {
  "og/prompt": [Prompt, { sessionId: string }];
  "og/decide": [Decision, null];
  "og/cancel": [Target, null];
  "og/undo": [Target, null];
  "og/session": [Target, Session];
  "og/new": [Target, Session];
  "og/sessions": [Target, { sessions: { id: string; title: string; created: string }[] }];
  "og/proposal": [Target, Proposal];
  "og/changes": [Target, { batches: { undone: boolean; files: { path: string; uri: string }[] }[] }];
  "og/models": [Target, { models: { id: string; current: boolean; tools: ToolSupport }[] }];
  "og/model": [Target & { id: string }, { id: string; tools: ToolSupport }];
  "og/files": [Target & { query: string }, { paths: string[] }];
}

export function editsAmong(approvals: Approval[]): Edits | undefined {
  return approvals.find((approval) => approval.kind === "edits");
}
