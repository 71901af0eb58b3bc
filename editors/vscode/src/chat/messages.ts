// What the extension and the chat page say to each other.

import type { Approval, DecideParams, EditsApproval, Event, ImageParams, UsageView } from "../protocol";

export interface Problem {
  text: string;
  remedies: { title: string; command: string }[];
}

/** The page is sent its state after every event, and a proposal may hold thousands of diffs. */
export interface EditsSummary extends Omit<EditsApproval, "files"> {
  files: number;
  deletions: number;
  hunks: number;
  /** The hunks that are in conflict, or held. */
  stuck: number;
}

export type ShownApproval = EditsSummary | Exclude<Approval, EditsApproval>;

export interface AttachedImage extends ImageParams {
  name: string;
}

/** What the user sends from the message box. */
export interface Message {
  text: string;
  images: AttachedImage[];
}

export interface ChatState {
  sessionId?: string;
  busy: boolean;
  approvals: ShownApproval[];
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
  | { type: "refused"; message: Message; error: string }
  | { type: "focus" };

export type FromPage =
  | { type: "ready" }
  | { type: "prompt"; message: Message }
  | { type: "decide"; decision: DecideParams }
  | { type: "save"; uris: string[] }
  | { type: "findPaths"; query: string }
  | { type: "dropSelection" }
  | { type: "copy"; text: string }
  | { type: "run"; command: string };
