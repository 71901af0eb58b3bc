// The conversation so far. The server keeps it as items, and each has one node here.

import { failureOf, withRemedy } from "../src/problems";
import type {
  EndingItem,
  Event,
  Item,
  ItemId,
  ItemState,
  NoticeItem,
  NoticeKind,
  PlanStep,
  PromptItem,
  StepState,
} from "../src/protocol";
import { visible } from "../src/text";
import { element, icon, iconButton, remedyButtons, run } from "./dom";
import { Links } from "./links";
import { TextRow, ToolRow } from "./rows";

const stepMarks: Record<StepState, { name: string; label: string }> = {
  todo: { name: "circle-large", label: "To do" },
  doing: { name: "arrow-right", label: "Doing" },
  done: { name: "check", label: "Done" },
};

const noticeIcons: Partial<Record<string, string>> = { review: "diff", warning: "warning", error: "error" };

const promptLabels: Partial<Record<ItemState, string>> = {
  queued: "Queued for the model's next step",
  cancelled: "Cancelled before it was sent",
};

export class Transcript {
  readonly node = element("div", { className: "transcript", role: "log", ariaLabel: "Conversation" });
  readonly links = new Links(this.node);
  private readonly rows = new Map<ItemId, TextRow | ToolRow | { node: HTMLElement }>();

  get isToolRunning(): boolean {
    return this.node.querySelector(".tool.running") !== null;
  }

  replace(items: Item[]): void {
    this.node.replaceChildren();
    this.links.forgetAll();
    this.rows.clear();
    for (const item of items) this.put(item);
  }

  apply(event: Event): void {
    switch (event.type) {
      case "itemAdded":
      case "itemChanged":
        this.put(event.item);
        break;
      case "itemExtended": {
        const row = this.rows.get(event.id);
        if (row && "extend" in row) row.extend(event.text);
        break;
      }
      case "itemRemoved":
        this.rows.get(event.id)?.node.remove();
        this.rows.delete(event.id);
        break;
      case "itemsReplaced":
        this.replace(event.items);
        break;
      case "usage":
        this.links.forgetMissing();
        break;
    }
  }

  notice(level: NoticeKind, text: string): HTMLElement {
    // Other notices may quote a command's output, whose backticks are its own.
    const parts = level === "error" || level === "warning" ? text.split(/`([^`\n]+)`/) : [text];
    const words = element(
      "span",
      {},
      ...parts.map((part, index) => (index % 2 ? element("code", {}, part) : part)),
    );
    this.links.mark(words);
    return element("div", { className: `notice ${level}` }, icon(noticeIcons[level] ?? "info"), words);
  }

  /** A row that streams changes in place, so that a selection in it survives. Any other is drawn anew. */
  private put(item: Item): void {
    const old = this.rows.get(item.id);
    if (old instanceof ToolRow && item.kind === "tool") old.show(item);
    else if (old instanceof TextRow && "text" in item) old.show(item.text);
    else {
      const row = this.draw(item);
      if (!row) return;
      if (old) old.node.replaceWith(row.node);
      else this.node.append(row.node);
      this.rows.set(item.id, row);
    }
  }

  /** Gives nothing for a kind that is newer than this extension. */
  private draw(item: Item): { node: HTMLElement } | undefined {
    switch (item.kind) {
      case "reply":
      case "reasoning":
        return new TextRow(item, this.links);
      case "tool":
        return new ToolRow(item, this.links);
      case "prompt":
        return { node: this.prompt(item) };
      case "notice":
        return { node: this.noticeWithRemedy(item) };
      case "plan":
        return { node: element("ul", { className: "plan", ariaLabel: "Plan" }, ...item.steps.map(stepRow)) };
      case "ending":
        return { node: this.ending(item) };
    }
  }

  private prompt({ text, state, turn, beginsTurn }: PromptItem): HTMLElement {
    const bubble = element("div", { className: "prompt" }, text);
    this.links.mark(bubble);
    const label = promptLabels[state];
    if (label) bubble.append(element("small", {}, label));
    if (beginsTurn) bubble.append(turnButtons(turn));
    return bubble;
  }

  private noticeWithRemedy(item: NoticeItem): HTMLElement {
    const { text, remedies } = withRemedy(item.text, item.remedy);
    const notice = this.notice(item.level, text);
    if (remedies.length === 0) return notice;
    return element(
      "div",
      { className: `remedy ${item.remedy?.kind ?? ""}` },
      notice,
      remedyButtons(remedies),
    );
  }

  /** A turn that can simply go on, as after a reload or at a limit, is not drawn as an error. */
  private ending(item: EndingItem): HTMLElement {
    if (item.reason === "cancelled") return this.notice("info", "Cancelled.");
    const { text, remedies } = failureOf(item);
    const canGoOn = item.remedy === "continue";
    return element(
      "div",
      { className: "ending" },
      this.notice(item.reason === "failed" && !canGoOn ? "error" : "warning", text),
      remedyButtons(remedies, canGoOn ? "primary" : "secondary"),
    );
  }
}

function turnButtons(turn: number): HTMLElement {
  return element(
    "div",
    { className: "turn" },
    iconButton("discard", "Rewind to before this prompt", run("og.ui.rewind", turn)),
    iconButton("repo-forked", "Fork from before this prompt", run("og.ui.fork", turn)),
  );
}

function stepRow({ text, state }: PlanStep): HTMLElement {
  const { name, label } = stepMarks[state];
  const mark = Object.assign(icon(name), { role: "img", ariaLabel: label, ariaHidden: null });
  return element("li", { className: state }, mark, element("span", {}, visible(text)));
}
