// The line below a running turn. When nothing arrives, it says what og waits for, and for how long.

import { element, icon } from "./dom";

const QUIET_SECONDS = 3;

export class Activity {
  private readonly label = element("span");
  readonly node = element(
    "div",
    { className: "notice activity", hidden: true },
    icon("loading codicon-modifier-spin"),
    this.label,
  );
  private quietSince = 0;
  /** What og itself says that it is waiting for. */
  private delay?: string;
  private clock?: ReturnType<typeof setInterval>;

  constructor(private readonly isToolRunning: () => boolean) {}

  show(isWorking: boolean, delay: string | undefined): void {
    if (delay !== this.delay) {
      this.delay = delay;
      this.draw();
    }
    if (isWorking === !this.node.hidden) return;
    this.node.hidden = !isWorking;
    clearInterval(this.clock);
    if (isWorking) this.clock = setInterval(() => this.draw(), 1000);
    this.noteProgress();
  }

  noteProgress(): void {
    this.quietSince = performance.now();
    this.draw();
  }

  private draw(): void {
    const seconds = Math.floor((performance.now() - this.quietSince) / 1000);
    const doing = this.isToolRunning() ? "Working…" : "Waiting for the model…";
    this.label.textContent = this.delay ?? (seconds < QUIET_SECONDS ? "Working…" : `${doing} ${seconds} s`);
  }
}
