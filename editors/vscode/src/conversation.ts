// One conversation, as its events have told it.

import { editsAmong } from "./approvals";
import type {
  Approval,
  EditsApproval,
  Event,
  ReasoningEvent,
  SessionResult,
  TextEvent,
  UsageView,
} from "./protocol";

type Piece = TextEvent | ReasoningEvent;

const INTERRUPTED = "og stopped before this turn ended. Send a message to go on.";

export class Conversation {
  readonly id: string;
  /** What the chat replays when its page loads. Each text in it is a whole reply. */
  readonly transcript: Event[];
  approvals: Approval[];
  busy: boolean;
  activity = "thinking";
  usage?: UsageView;
  /** The entry of the transcript that is still growing. */
  private stream?: Piece;

  constructor(session: SessionResult) {
    this.id = session.sessionId;
    this.transcript = session.events;
    this.approvals = session.approvals;
    this.busy = session.busy;
  }

  get edits(): EditsApproval | undefined {
    return editsAmong(this.approvals);
  }

  /** The approval that the turn, or an undo, is waiting on. */
  get question(): Approval | undefined {
    return this.approvals.find((approval) => approval.kind !== "edits");
  }

  /** The text of the reply that is arriving. */
  get partialReply(): string | undefined {
    return this.busy && this.stream?.type === "text" ? this.stream.text : undefined;
  }

  get hasPrompt(): boolean {
    return this.transcript.some((event) => event.type === "notice" && event.kind === "prompt");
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
  }

  apply(event: Event): void {
    switch (event.type) {
      case "turnStarted":
        this.work("thinking");
        return;
      case "idle":
        this.busy = false;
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
        if (event.kind === "prompt") this.work("thinking");
        this.transcript.push(event);
        return;
      case "usage":
        // A reply that broke off counts no tokens, though the conversation is no shorter.
        if (event.input > 0) this.usage = event;
        break;
      case "toolStarted":
        this.work(event.name);
        break;
      case "toolOutput":
        // The whole output follows in `toolFinished`, so the transcript need not keep the pieces.
        return;
      case "toolFinished":
        this.work("thinking");
        break;
      case "turnEnded":
        this.busy = false;
        break;
    }
    this.stream = undefined;
    this.transcript.push(event);
  }

  private extend(piece: Piece): void {
    if (this.stream?.type === piece.type) {
      this.stream.text += piece.text;
    } else {
      this.stream = { ...piece };
      this.transcript.push(this.stream);
    }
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
