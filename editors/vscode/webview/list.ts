// The open conversations, above the current one's transcript.

import type { ListedConversation } from "../src/chat/messages";
import { visible } from "../src/text";
import { element, icon, iconButton, run } from "./dom";

export class List {
  readonly node = element("ul", { className: "conversations", ariaLabel: "Conversations", hidden: true });
  private readonly rows = new Map<string, Row>();

  /** A card may squeeze the list to one row, which must then be the one that the card belongs to. */
  constructor() {
    new ResizeObserver(() => this.revealCurrent()).observe(this.node);
  }

  /** Rows change in place, since drawing one anew would drop a click on it. */
  show(conversations: ListedConversation[]): void {
    this.node.hidden = conversations.length === 0;
    const previous = this.currentRow;
    for (const [id, row] of this.rows) {
      if (conversations.some((conversation) => conversation.id === id)) continue;
      row.node.remove();
      this.rows.delete(id);
    }
    for (const conversation of conversations) {
      const row = this.rows.get(conversation.id) ?? new Row(conversation.id);
      this.rows.set(conversation.id, row);
      if (!row.node.isConnected) this.node.append(row.node);
      row.show(conversation);
    }
    if (this.currentRow !== previous) this.revealCurrent();
  }

  private get currentRow(): Element | null {
    return this.node.querySelector('[aria-current="true"]');
  }

  private revealCurrent(): void {
    this.currentRow?.scrollIntoView({ block: "nearest" });
  }
}

class Row {
  readonly node = element("li");
  private readonly choose: HTMLButtonElement;
  private readonly close: HTMLButtonElement;
  private drawn = "";

  constructor(id: string) {
    this.choose = element("button", {
      className: "plain choose",
      onclick: run("og.ui.showConversation", id),
    });
    this.close = iconButton(
      "close",
      "Close, and end any background jobs",
      run("og.ui.closeConversation", id),
    );
    this.node.append(this.choose, this.close);
  }

  show(conversation: ListedConversation): void {
    if (JSON.stringify(conversation) === this.drawn) return;
    this.drawn = JSON.stringify(conversation);
    const { title, state, cost, isCurrent, canClose } = conversation;
    this.choose.title = [visible(title), state, cost].filter(Boolean).join("\n");
    this.choose.replaceChildren(
      icon(conversation.icon.replace("~spin", " codicon-modifier-spin")),
      element("span", { className: "title" }, visible(title)),
      element("span", { className: "state" }, state),
      element("span", { className: "cost" }, cost),
    );
    this.close.disabled = !canClose;
    this.node.ariaCurrent = String(isCurrent);
  }
}
