// One conversation, as its events have told it.

import type * as vscode from "vscode";
import { editsAmong } from "./approvals";
import type {
  Approval,
  AttemptView,
  CheckLine,
  CheckView,
  EditsApproval,
  Event,
  Item,
  ItemId,
  Mode,
  PromptItem,
  SessionResult,
  UsageView,
} from "./protocol";
import { hunkCount } from "./text";

export class Conversation {
  /** Unknown at first, for one that began elsewhere. */
  folder?: vscode.Uri;
  /** Empty until its first prompt, and og has saved nothing by then. */
  title = "";
  /** The transcript, in its order. The chat draws it anew when its page loads. */
  readonly items = new Map<ItemId, Item>();
  /** It must be read from the server: it began elsewhere, was rewound, or has been closed. */
  isStale = true;
  approvals: Approval[] = [];
  checks: CheckView[] = [];
  /** What the checks say, with the verdict first. */
  checkReport: CheckLine[] = [];
  attempts: AttemptView[] = [];
  busy = false;
  /** What og says that it is waiting for, such as the next try. */
  delay?: string;
  mode: Mode = "work";
  /** The model has answered in plan mode, so there is something to go ahead with. */
  hasPlan = false;
  model?: string;
  /** The user chose its model, which so says nothing of the one that og would choose. */
  isModelPicked = false;
  /** Reasons for rejecting wait for the rest of the review. */
  holdsReasons = false;
  /** That of the last request, which has the sums. */
  usage?: UsageView;
  /** That of the last reply, which says how full the window is. */
  context?: UsageView;
  /** How many events it has had, apart from pieces of text. */
  version = 0;
  /** When it was last shown, or last ended a turn. */
  usedAt = 0;
  /** The user has had it in the chat, which may not be so of a terminal's. */
  wasShown = false;
  /** How a turn ended while the chat showed another conversation. */
  unseenEnding?: "finished" | "stopped";
  /** The prompt that a rewind or a fork hands back. It is empty if a redo has taken the offer back. */
  offeredPrompt?: string;
  /** What the user may want to do about the last rewind or rejection, until the next turn. */
  followUp?: "redo" | "restore";
  /** It has started a background job. A rewind takes the call out of the transcript, but ends no job. */
  hasJobs = false;

  constructor(readonly id: string) {}

  get edits(): EditsApproval | undefined {
    return editsAmong(this.approvals);
  }

  /** The approval that the turn, or an undo, is waiting on. */
  get question(): Approval | undefined {
    return this.approvals.find((approval) => approval.kind !== "edits");
  }

  /** It runs nothing, and has nothing for the user to decide. */
  get isAtRest(): boolean {
    return !this.busy && this.approvals.length === 0;
  }

  /** The prompts that a rewind or a fork can go back to, the oldest first. */
  get turns(): PromptItem[] {
    return [...this.items.values()].filter(
      (item): item is PromptItem => item.kind === "prompt" && item.beginsTurn,
    );
  }

  /** What the running turn is doing, in a word. */
  get activity(): string {
    const item = [...this.items.values()].findLast(({ state }) => state === "running");
    if (item?.kind === "tool") return item.name;
    return item?.kind === "reply" ? "answering" : "thinking";
  }

  /** Takes the server's account of it, in place of what the events have told. */
  adopt(session: SessionResult): void {
    this.isStale = false;
    this.title = session.title;
    this.replaceItems(session.items);
    this.approvals = session.approvals;
    this.checks = session.checks;
    this.checkReport = session.checkReport;
    this.attempts = session.attempts;
    this.busy = session.busy;
    this.mode = session.mode;
    this.hasPlan = session.items.findLast(({ kind }) => kind !== "notice")?.kind === "reply";
    this.isModelPicked = session.model !== null;
    this.model = session.model ?? this.model;
    if (session.usage) this.noteUsage(session.usage);
  }

  apply(event: Event): void {
    if (event.type !== "itemExtended") this.version += 1;
    if (endsWait(event)) this.delay = event.type === "activity" ? event.text : undefined;
    switch (event.type) {
      case "itemAdded":
        this.put(event.item);
        if (isRejection(event.item)) this.followUp = "restore";
        break;
      case "itemChanged":
        this.put(event.item);
        break;
      case "itemExtended": {
        const item = this.items.get(event.id);
        if (item?.kind === "tool") item.output += event.text;
        else if (item && "text" in item) item.text += event.text;
        break;
      }
      case "itemRemoved":
        this.items.delete(event.id);
        break;
      case "itemsReplaced":
        this.replaceItems(event.items);
        // Not on `rewound`, with which a fork begins too. A `redone` follows if this is the redo.
        this.followUp = "redo";
        break;
      case "rewound":
        this.offeredPrompt = event.prompt;
        this.isStale = true;
        break;
      case "redone":
        this.followUp = undefined;
        this.offeredPrompt = "";
        this.isStale = true;
        break;
      case "turnStarted":
        this.busy = true;
        this.followUp = undefined;
        this.holdsReasons = false;
        break;
      case "turnEnded":
        this.busy = false;
        this.hasPlan ||= event.reason === "done";
        break;
      case "idle":
        this.busy = false;
        break;
      case "mode":
        if (event.mode !== this.mode) this.hasPlan = false;
        this.mode = event.mode;
        break;
      case "approvalOpened":
      case "approvalChanged": {
        const hunks = hunkCount(this.edits);
        this.approvals = [...this.approvalsBut(event.approval.id), event.approval];
        if (this.followUp === "restore" && hunkCount(this.edits) > hunks) this.followUp = undefined;
        break;
      }
      case "approvalClosed":
        this.approvals = this.approvalsBut(event.approvalId);
        break;
      case "checks":
        this.checks = event.checks;
        this.checkReport = event.report;
        break;
      case "attempts":
        this.attempts = event.attempts;
        break;
      case "usage":
        this.noteUsage(event);
        if (event.purpose === "reply") this.model = event.model;
        break;
    }
  }

  private replaceItems(items: Item[]): void {
    this.items.clear();
    for (const item of items) this.put(item);
  }

  private put(item: Item): void {
    this.items.set(item.id, item);
    if (item.kind === "prompt") this.title ||= item.text.replace(/\s+/g, " ").slice(0, 100);
    this.hasJobs ||= startsJob(item);
  }

  private noteUsage(usage: UsageView): void {
    this.usage = usage;
    // A reply that broke off counts no tokens, though the conversation is no shorter.
    if (usage.purpose === "reply" && usage.input > 0) this.context = usage;
  }

  private approvalsBut(id: number): Approval[] {
    return this.approvals.filter((approval) => approval.id !== id);
  }
}

/** The checks, the review and og's notices go on changing while a turn waits. */
function endsWait(event: Event): boolean {
  if ("item" in event) return event.item.kind !== "notice" && event.item.kind !== "prompt";
  return event.type !== "checks" && event.type !== "approvalChanged";
}

function isRejection(item: Item): boolean {
  return item.kind === "notice" && item.level === "review" && item.text.startsWith("Rejected ");
}

function startsJob(item: Item): boolean {
  if (item.kind !== "tool" || item.name !== "bash") return false;
  return (item.arguments as { background?: unknown } | null)?.background === true;
}
