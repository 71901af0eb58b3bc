// Keeps a click from deciding on something that has only just come under the pointer.

import { DOUBLE_CLICK_MS } from "./debounce";

/** Guards one group of buttons. They count a click once they have stood still for a double-click's time. */
export class ClickGuard {
  private timer?: ReturnType<typeof setTimeout>;
  private layout?: string;

  /** `onDidChange` is called whenever `isReady` changes. */
  constructor(private readonly onDidChange: () => unknown) {}

  get isReady(): boolean {
    return this.timer === undefined;
  }

  /** The buttons have appeared or moved, or now stand for something else. */
  restart(): void {
    const wasReady = this.isReady;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.onDidChange();
    }, DOUBLE_CLICK_MS);
    if (wasReady) this.onDidChange();
  }

  /** Restarts if `layout`, which says where the buttons are and what they decide, is not the last one. */
  track(layout: unknown): void {
    const json = JSON.stringify(layout);
    if (json === this.layout) return;
    this.layout = json;
    this.restart();
  }

  /** Whether a click counts. One that does is about to move the buttons. */
  admit(): boolean {
    if (!this.isReady) return false;
    this.restart();
    return true;
  }
}
