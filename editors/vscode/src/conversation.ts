// One conversation, as its events have told it.

import { type Approval, type Edits, editsAmong, type Event, type Session, type Usage } from "./protocol";

export class Conversation {
  readonly id: string;
  /** What the chat replays when its page loads. */
  readonly transcript: Event[];
  approvals: Approval[];
  busy: boolean;
  activity = "thinking";
  usage?: Usage;

  constructor(session: Session) {
    this.id = session.sessionId;
    this.transcript = session.events;
    this.approvals = session.approvals;
    this.busy = session.busy;
  }

  get edits(): Edits | undefined {
    return editsAmong(this.approvals);
  }

  /** The approval that the turn is waiting on. */
  get question(): Approval | undefined {
    return this.approvals.find((approval) => approval.kind !== "edits");
  }

  apply(event: Event): void {
    switch (event.type) {
      case "approvalOpened":
      case "approvalChanged":
        this.approvals = [...this.approvalsBut(event.approval.id), event.approval];
        return;
      case "approvalClosed":
        this.approvals = this.approvalsBut(event.approvalId);
        return;
      case "usage":
        this.usage = event;
        return;
      case "notice":
        if (event.kind === "prompt") this.work("thinking");
        break;
      case "text":
        this.work("answering");
        break;
      case "toolStarted":
        this.work(event.name);
        break;
      case "reasoning":
      case "toolFinished":
        this.work("thinking");
        break;
      case "turnEnded":
        this.busy = false;
        break;
    }
    this.transcript.push(event);
  }

  /** A rejection's reason starts a turn with no prompt, so any sign of work counts. */
  private work(activity: string): void {
    this.busy = true;
    this.activity = activity;
  }

  private approvalsBut(id: number): Approval[] {
    return this.approvals.filter((approval) => approval.id !== id);
  }
}
