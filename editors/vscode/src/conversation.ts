// One conversation, as its events have told it.

import type * as vscode from "vscode";
import { editsAmong } from "./approvals";
import type {
  Approval,
  EditsApproval,
  Event,
  Mode,
  ReasoningEvent,
  RewoundEvent,
  SessionResult,
  TextEvent,
  ToolOutputEvent,
  UsageView,
} from "./protocol";

type Piece = TextEvent | ReasoningEvent;

const INTERRUPTED = "og stopped before this turn ended. Send a message to go on.";

export class Conversation {
  /** Unknown at first, for one that began elsewhere. */
  folder?: vscode.Uri;
  /** Empty until its first prompt, and og has saved nothing by then. */
  title = "";
  /** What the chat replays when its page loads. Each text in it is a whole reply. */
  transcript: Event[] = [];
  /** The transcript lacks what came before the first event, or holds turns that were rewound. */
  isStale = true;
  /** For each prompt of the transcript, the turn that it began. One that only steered has null. */
  promptTurns: (number | null)[] = [];
  approvals: Approval[] = [];
  busy = false;
  activity = "thinking";
  /** What og says that it is waiting for, such as the next try. */
  delay?: string;
  mode: Mode = "work";
  model?: string;
  /** That of the last request, which has the sums. */
  usage?: UsageView;
  /** That of the last reply, which says how full the window is. */
  context?: UsageView;
  /** How many events it has had. */
  version = 0;
  /** When it was last shown, or last ended a turn. */
  usedAt = 0;
  /** The user has had it in the chat, which may not be so of a terminal's. */
  wasShown = false;
  /** How a turn ended while the chat showed another conversation. */
  unseenEnding?: "finished" | "stopped";
  /** The prompt that a rewind or a fork hands back. It is empty if a redo has taken the offer back. */
  offeredPrompt?: string;
  /** The entry of the transcript that is still growing. */
  private stream?: Piece;
  /** The entries of the transcript that hold what each running command has printed so far. */
  private readonly outputs = new Map<string, ToolOutputEvent>();
  /** The place, among the prompts, of the one whose turn is about to start. */
  private openingPrompt?: number;
  /** The rewind that a redo would take back. */
  private rewind?: RewoundEvent;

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

  /** The text of the reply that is arriving. */
  get partialReply(): string | undefined {
    return this.busy && this.stream?.type === "text" ? this.stream.text : undefined;
  }

  /** Takes the server's account of it, in place of what the events have told. */
  adopt(session: SessionResult): void {
    this.isStale = false;
    this.title = session.title;
    this.transcript = this.rewind ? [...session.events, this.rewind] : session.events;
    this.promptTurns = turnsOfPrompts(session);
    this.approvals = session.approvals;
    this.busy = session.busy;
    this.mode = session.mode;
    this.model = session.model ?? this.model;
    this.stream = undefined;
    if (session.usage) this.noteUsage(session.usage);
  }

  /** Tells of a turn that the last server did not finish, with any text that it had no time to save. */
  noteInterruption(partialReply: string | undefined): void {
    const sessionId = this.id;
    const last = this.transcript.at(-1);
    // A server that shuts down cancels its turn, which was not the user's doing.
    if (last?.type === "turnEnded" && last.reason === "cancelled") this.transcript.pop();
    const saved = this.transcript.findLast((event) => event.type === "text");
    if (partialReply && !saved?.text.includes(partialReply.trim())) {
      this.transcript.push({ type: "text", text: partialReply, sessionId });
    }
    this.transcript.push({ type: "notice", kind: "warning", text: INTERRUPTED, sessionId });
    this.unseenEnding = "stopped";
  }

  apply(event: Event): void {
    this.version += 1;
    this.delay = undefined;
    switch (event.type) {
      case "turnStarted":
        if (this.openingPrompt !== undefined) this.promptTurns[this.openingPrompt] = event.turn;
        this.openingPrompt = undefined;
        this.work("thinking");
        return;
      case "idle":
        this.busy = false;
        return;
      case "activity":
        this.delay = event.text;
        return;
      case "mode":
        this.mode = event.mode;
        return;
      case "rewound":
        // A fork begins with this event too, and has neither that turn nor anything to redo.
        this.rewind = this.promptTurns.includes(event.turn) ? event : undefined;
        this.offeredPrompt = event.prompt;
        this.isStale = true;
        return;
      case "redone":
        this.rewind = undefined;
        this.offeredPrompt = "";
        this.isStale = true;
        return;
      case "approvalOpened":
      case "approvalChanged":
        this.approvals = [...this.approvalsBut(event.approval.id), event.approval];
        return;
      case "approvalClosed":
        this.approvals = this.approvalsBut(event.approvalId);
        return;
      case "text":
      case "reasoning":
        this.work(event.type === "text" ? "answering" : "thinking");
        this.extend(event);
        return;
      case "notice":
        if (event.kind === "prompt") this.notePrompt(event.text);
        this.transcript.push(event);
        return;
      case "usage":
        this.noteUsage(event);
        if (event.purpose === "reply") this.model = event.model;
        break;
      case "toolStarted":
        this.work(event.name);
        break;
      case "toolOutput":
        this.extendOutput(event);
        return;
      case "toolFinished":
        this.dropOutput(event.id);
        this.work("thinking");
        break;
      case "turnEnded":
        this.busy = false;
        this.openingPrompt = undefined;
        break;
    }
    this.stream = undefined;
    this.transcript.push(event);
  }

  private notePrompt(text: string): void {
    if (!this.busy) this.openingPrompt = this.promptTurns.length;
    this.promptTurns.push(null);
    this.title ||= text.replace(/\s+/g, " ").slice(0, 100);
    this.rewind = undefined;
    this.work("thinking");
  }

  private noteUsage(usage: UsageView): void {
    this.usage = usage;
    // A reply that broke off counts no tokens, though the conversation is no shorter.
    if (usage.purpose === "reply" && usage.input > 0) this.context = usage;
  }

  private extend(piece: Piece): void {
    if (this.stream?.type === piece.type) {
      this.stream.text += piece.text;
    } else {
      this.stream = { ...piece };
      this.transcript.push(this.stream);
    }
  }

  private extendOutput(piece: ToolOutputEvent): void {
    const output = this.outputs.get(piece.id) ?? { ...piece, text: "" };
    if (!this.outputs.has(piece.id)) this.transcript.push(output);
    this.outputs.set(piece.id, output);
    output.text += piece.text;
  }

  /** `toolFinished` has the whole output. */
  private dropOutput(id: string): void {
    const output = this.outputs.get(id);
    if (output) this.transcript = this.transcript.filter((event) => event !== output);
    this.outputs.delete(id);
  }

  /** An older server sends no `turnStarted`, so any other sign of work counts too. */
  private work(activity: string): void {
    this.busy = true;
    this.activity = activity;
  }

  private approvalsBut(id: number): Approval[] {
    return this.approvals.filter((approval) => approval.id !== id);
  }
}

/** The history does not say where turns start, so each is matched to the next prompt with its words. */
function turnsOfPrompts({ events, turns }: SessionResult): (number | null)[] {
  const prompts = events.flatMap((event) =>
    event.type === "notice" && event.kind === "prompt" ? [event.text] : [],
  );
  const found: (number | null)[] = prompts.map(() => null);
  let last = -1;
  for (const { turn, prompt } of turns) {
    // A turn that several prompts began has them all, each on its own line.
    const index = prompts.findIndex((text, at) => at > last && `${prompt}\n`.startsWith(`${text}\n`));
    if (index < 0) continue;
    found[index] = turn;
    last = index;
  }
  return found;
}
