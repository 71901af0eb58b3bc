// What the extension and the chat page say to each other.

import type {
  Approval,
  AttemptView,
  CheckLine,
  DecideParams,
  EditsApproval,
  Event,
  ImageParams,
  Item,
  SlashCommand,
  UsageView,
} from "../protocol";

/** A button that mends a problem. */
export interface Remedy {
  title: string;
  command: string;
  args?: unknown[];
}

export interface Problem {
  text: string;
  remedies: Remedy[];
}

/** A path as the chat's text spells it. */
export interface Place {
  path: string;
  /** From 1. */
  line?: number;
}

/** The page is sent its state after every event, and a proposal may hold thousands of diffs. */
export interface EditsSummary extends Omit<EditsApproval, "files"> {
  files: number;
  deletions: number;
  hunks: number;
  /** The hunks that are in conflict, or held. */
  stuck: number;
  hasConflict: boolean;
  holdsReasons: boolean;
}

export type ShownApproval = EditsSummary | Exclude<Approval, EditsApproval>;

export interface AttachedImage extends ImageParams {
  name: string;
}

/** What the user sends from the message box. */
export interface Message {
  text: string;
  images: AttachedImage[];
  /** Absent for one try. */
  attempts?: number;
}

/** A row of the list of open conversations. */
export interface ListedConversation {
  id: string;
  title: string;
  icon: string;
  state: string;
  cost: string;
  isCurrent: boolean;
  canClose: boolean;
}

export interface ChatState {
  sessionId?: string;
  /** It has had a prompt, and so keeps its id across a reload. */
  hasBegun: boolean;
  conversations: ListedConversation[];
  isVisible: boolean;
  /** The server has failed to start, or has stopped, so no message can be sent. */
  isStopped: boolean;
  /** The last conversation is on its way back. */
  isReopening: boolean;
  busy: boolean;
  approvals: ShownApproval[];
  checkReport: CheckLine[];
  attempts: AttemptView[];
  /** What og says that it is waiting for. */
  delay?: string;
  isPlanning: boolean;
  hasPlan: boolean;
  /** What is offered below the transcript. */
  followUp?: "redo" | "restore";
  /** That of the last request. */
  usage?: UsageView;
  /** That of the last reply. */
  context?: UsageView;
  model?: string;
  /** A model has answered, or the user has given VS Code a model, a server or a key. */
  isSetUp: boolean;
  /** Named only in a workspace that has several. */
  folder?: string;
  /** The label of the selection that the next prompt is about. */
  selection?: string;
  problem?: Problem;
}

export type ToPage =
  | { type: "transcript"; items: Item[] }
  | { type: "event"; event: Event }
  | { type: "state"; state: ChatState }
  | { type: "paths"; query: string; paths: string[] }
  | { type: "commands"; commands: SlashCommand[] }
  | { type: "offerPrompt"; text: string }
  | { type: "existingPaths"; paths: string[] }
  | { type: "refused"; message: Message; error: string }
  | { type: "focus" };

export type FromPage =
  | { type: "ready" }
  | { type: "prompt"; message: Message }
  | { type: "decide"; decision: DecideParams }
  | { type: "save"; uris: string[] }
  | { type: "findPaths"; query: string }
  | { type: "listCommands" }
  | { type: "checkPaths"; paths: string[] }
  | { type: "open"; place: Place }
  | { type: "dropSelection" }
  | { type: "copy"; text: string }
  | { type: "run"; command: string; args: unknown[] };
