// What the extension and the chat page say to each other.

import type { Approval, DecideParams, Event, UsageView } from "../protocol";

export interface Problem {
  text: string;
  remedies: { title: string; command: string }[];
}

export interface ChatState {
  sessionId?: string;
  busy: boolean;
  approvals: Approval[];
  usage?: UsageView;
  model?: string;
  /** Named only in a workspace that has several. */
  folder?: string;
  /** The label of the selection that the next prompt is about. */
  selection?: string;
  problem?: Problem;
}

export type ToPage =
  | { type: "transcript"; events: Event[] }
  | { type: "event"; event: Event }
  | { type: "state"; state: ChatState }
  | { type: "paths"; query: string; paths: string[] }
  | { type: "refused"; text: string; error: string }
  | { type: "focus" };

export type FromPage =
  | { type: "ready" }
  | { type: "prompt"; text: string }
  | { type: "decide"; decision: DecideParams }
  | { type: "save"; uris: string[] }
  | { type: "findPaths"; query: string }
  | { type: "dropSelection" }
  | { type: "copy"; text: string }
  | { type: "run"; command: string };
