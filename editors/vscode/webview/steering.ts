// Says of a message sent during a turn that the model has yet to see it.
// og adds such a message to its next request, which follows the reply in flight and that reply's calls.

import type { Event } from "../src/protocol";
import { element } from "./dom";

interface Unseen {
  label: HTMLElement;
  /** A reply or a call has ended since, and no call has begun, so the next request holds it. */
  isInRequest: boolean;
}

export class Steering {
  isInTurn = false;
  private unseen: Unseen[] = [];

  constructor(private readonly isToolRunning: () => boolean) {}

  notePrompt(bubble: HTMLElement): void {
    if (!this.isInTurn) return;
    const label = bubble.appendChild(element("small", {}, "Queued for the model's next step"));
    this.unseen.push({ label, isInRequest: false });
  }

  /** Takes each event after the transcript has. */
  note(event: Event): void {
    switch (event.type) {
      case "turnStarted":
        this.reset();
        this.isInTurn = true;
        break;
      case "text":
      case "reasoning":
        this.clearThoseInRequest();
        break;
      case "usage":
        // During a call, it is a subagent's.
        if (this.isToolRunning()) break;
        this.clearThoseInRequest();
        this.setInRequest(true);
        break;
      case "toolStarted":
      case "toolFinished":
        this.setInRequest(event.type === "toolFinished" && event.status !== "cancelled");
        break;
      case "turnEnded":
        this.clearThoseInRequest();
        if (event.reason === "cancelled") {
          for (const { label } of this.unseen.splice(0)) label.textContent = "Cancelled before it was sent";
        }
        this.isInTurn = false;
        break;
    }
  }

  reset(): void {
    for (const { label } of this.unseen.splice(0)) label.remove();
    this.isInTurn = false;
  }

  private setInRequest(isInRequest: boolean): void {
    for (const message of this.unseen) message.isInRequest = isInRequest;
  }

  private clearThoseInRequest(): void {
    for (const { label, isInRequest } of this.unseen) {
      if (isInRequest) label.remove();
    }
    this.unseen = this.unseen.filter(({ isInRequest }) => !isInRequest);
  }
}
