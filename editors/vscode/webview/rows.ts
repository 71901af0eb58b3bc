// The rows of the transcript that fold: a tool call with its output, and reasoning.

import type { Status } from "../src/protocol";
import { visible } from "../src/text";
import { copyable } from "./copy";
import { element, hasSelection, icon, isScrolledToEnd } from "./dom";
import type { Links } from "./links";
import { patchText } from "./patch";

const statusIcons: Record<Status, string> = {
  ok: "check",
  failed: "error",
  declined: "circle-slash",
  cancelled: "debug-stop",
};

export function foldedRow(mark: HTMLElement, title: string, body: HTMLElement): HTMLDetailsElement {
  const label = element("span", { className: "title" }, title);
  return element("details", {}, element("summary", { title }, icon("chevron-right"), mark, label), body);
}

export class ToolRow {
  readonly node: HTMLDetailsElement;
  private readonly mark = icon("loading codicon-modifier-spin");
  private readonly text = new Text();
  private readonly output = element("pre", { tabIndex: 0 }, this.text);
  /** The user has clicked in it, so it no longer opens or folds by itself. */
  private isTouched = false;

  constructor(
    summary: string,
    private readonly links: Links,
  ) {
    this.node = foldedRow(this.mark, visible(summary), copyable(this.output));
    this.node.classList.add("tool");
    links.mark(this.node);
    this.node.onpointerdown = this.node.onclick = () => {
      this.isTouched = true;
    };
  }

  /** A running command's row opens to show the end of its output. */
  extend(piece: string): void {
    if (!this.isTouched) this.node.open = true;
    const isFollowing = isScrolledToEnd(this.output) && !hasSelection(this.output);
    this.text.appendData(piece);
    if (isFollowing) this.output.scrollTop = this.output.scrollHeight;
  }

  /** With no `output`, what has streamed in stays. */
  finish(status: Status, output = this.text.data, exit = 0): void {
    const outcome = exit === 0 ? status : "failed";
    this.node.classList.add(outcome);
    this.mark.replaceWith(icon(statusIcons[outcome]));
    if (outcome !== "ok") {
      this.node.querySelector("summary")?.append(element("em", {}, exit === 0 ? status : `exit ${exit}`));
    } else if (!this.isTouched) {
      this.node.open = false;
    }
    patchText(this.text, output || "No output.");
    this.node.ontoggle = () => this.markPaths();
    this.markPaths();
  }

  /** Most output is never opened, and marking would drop a selection in it. */
  private markPaths(): void {
    if (this.node.open && !hasSelection(this.output)) this.links.mark(this.output);
  }
}
