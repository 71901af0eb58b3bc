// The rows of the transcript that stream: a reply, reasoning, and a tool call with its output.

import type { ItemState, ReasoningItem, ReplyItem, ToolItem } from "../src/protocol";
import { visible } from "../src/text";
import { copyable } from "./copy";
import { element, hasSelection, icon, isScrolledToEnd } from "./dom";
import type { Links } from "./links";
import { renderMarkdown } from "./markdown";
import { patchText } from "./patch";

const stateIcons: Record<ItemState, string> = {
  queued: "circle-large",
  running: "loading codicon-modifier-spin",
  done: "check",
  failed: "error",
  declined: "circle-slash",
  cancelled: "debug-stop",
};

function foldedRow(mark: HTMLElement, title: string, body: HTMLElement): HTMLDetailsElement {
  const label = element("span", { className: "title" }, title);
  return element("details", {}, element("summary", { title }, icon("chevron-right"), mark, label), body);
}

export class TextRow {
  readonly node: HTMLElement;
  private readonly body = element("div", { className: "answer" });
  private text = "";
  private frame?: number;

  constructor(
    { kind, text }: ReplyItem | ReasoningItem,
    private readonly links: Links,
  ) {
    this.node = kind === "reply" ? this.body : foldedRow(icon("lightbulb"), "Reasoning", this.body);
    this.show(text);
  }

  /** Markdown is rendered once for each frame, however fast the pieces come. */
  show(text: string): void {
    this.text = text;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      renderMarkdown(this.body, this.text, this.links);
    });
  }

  extend(piece: string): void {
    this.show(this.text + piece);
  }
}

export class ToolRow {
  readonly node: HTMLDetailsElement;
  private readonly mark = icon(stateIcons.queued);
  private readonly outcome = element("em");
  private readonly text = new Text();
  private readonly output = element("pre", { tabIndex: 0 }, this.text);
  /** The user has clicked in it, so it no longer opens or folds by itself. */
  private isTouched = false;

  constructor(
    item: ToolItem,
    private readonly links: Links,
  ) {
    this.node = foldedRow(this.mark, visible(item.summary), copyable(this.output));
    this.node.querySelector("summary")?.append(this.outcome);
    links.mark(this.node);
    this.node.onpointerdown = this.node.onclick = () => {
      this.isTouched = true;
    };
    this.show(item);
  }

  /** A running command's row opens to show the end of its output. */
  extend(piece: string): void {
    if (!this.isTouched) this.node.open = true;
    const isFollowing = isScrolledToEnd(this.output) && !hasSelection(this.output);
    this.text.appendData(piece);
    if (isFollowing) this.output.scrollTop = this.output.scrollHeight;
  }

  show({ state, output, exit }: ToolItem): void {
    const shown = exit ? "failed" : state;
    this.node.className = `tool ${shown}`;
    this.mark.className = icon(stateIcons[shown]).className;
    if (state === "queued" || state === "running") {
      if (output) this.extend(output.slice(this.text.length));
      return;
    }
    if (shown !== "done") this.outcome.textContent = exit ? `exit ${exit}` : state;
    else if (!this.isTouched) this.node.open = false;
    patchText(this.text, output || "No output.");
    this.node.ontoggle = () => this.markPaths();
    this.markPaths();
  }

  /** Most output is never opened, and marking would drop a selection in it. */
  private markPaths(): void {
    if (this.node.open && !hasSelection(this.output)) this.links.mark(this.output);
  }
}
