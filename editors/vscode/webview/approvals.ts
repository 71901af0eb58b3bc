// The cards above the message box: one for the proposal, and one for a command that waits.

import type { ChatState, ShownApproval } from "../src/chat/messages";
import { ClickGuard } from "../src/guard";
import type { Verdict } from "../src/protocol";
import { count, visible } from "../src/text";
import { button, element, icon, post, run } from "./dom";

type Answer = Verdict | "review" | "rebase" | "sendReasons" | "save";

/** What a card says. A card is drawn again only when this changes. */
interface Wording {
  icon: string;
  title: string;
  command?: string;
  notes: string[];
  /** Each way to say yes, by its label. */
  grants: Record<string, Answer>;
  refusal: string;
}

export class Approvals {
  readonly node = element("div", { className: "approvals", ariaLive: "polite" });
  private readonly cards = new Map<string, Card>();
  private readonly guard: ClickGuard = new ClickGuard(() => this.showReadiness());
  private neighbours: HTMLElement[] = [];
  private isVisible = false;

  /** The cards are moved or uncovered whenever one of these changes its size. */
  watch(...neighbours: HTMLElement[]): void {
    this.neighbours = neighbours;
    const sizes = new ResizeObserver(() => this.trackLayout());
    for (const node of [this.node, ...neighbours]) sizes.observe(node);
  }

  show({ sessionId = "", approvals, isVisible }: ChatState): void {
    const keyOf = (approval: ShownApproval) => `${sessionId}/${approval.id}`;
    for (const [key, card] of this.cards) {
      if (approvals.some((approval) => keyOf(approval) === key)) continue;
      card.node.remove();
      this.cards.delete(key);
    }
    for (const approval of approvals) {
      const card = this.cards.get(keyOf(approval)) ?? new Card(sessionId, approval, this.guard);
      card.show(approval);
      this.cards.set(keyOf(approval), card);
      if (card.node.isConnected) continue;
      if (approval.kind === "edits") this.node.prepend(card.node);
      else this.node.append(card.node);
    }
    this.isVisible = isVisible;
    this.trackLayout();
    this.showReadiness();
  }

  private trackLayout(): void {
    for (const card of this.cards.values()) card.noteOverflow();
    const cards = Array.from(this.cards, ([key, card]) => [key, card.layout]);
    // Measuring forces a layout, and this runs for each piece of a reply.
    const heights = cards.length > 0 ? this.neighbours.map(({ offsetHeight }) => offsetHeight) : [];
    this.guard.track([this.isVisible, cards, heights]);
  }

  private showReadiness(): void {
    for (const button of this.node.querySelectorAll(".decision")) {
      button.ariaDisabled = String(!this.guard.isReady);
    }
  }
}

class Card {
  private readonly content = element("div", { className: "content" });
  private readonly overflow = element(
    "p",
    { className: "overflow", hidden: true },
    "Scroll to read all of it.",
  );
  private readonly buttons = element("div", { className: "buttons" });
  private readonly reason = element("input", {
    placeholder: "Or reject with a reason…",
    ariaLabel: "Reason for rejecting",
    onkeydown: ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing && this.reason.value.trim()) this.answer("reject");
    },
  });
  readonly node = element(
    "section",
    { className: "card" },
    this.content,
    this.overflow,
    this.buttons,
    this.reason,
  );
  private drawn = "";

  constructor(
    private readonly sessionId: string,
    private approval: ShownApproval,
    private readonly guard: ClickGuard,
  ) {}

  /** What the buttons decide, and where they are. */
  get layout(): unknown {
    const { top, height } = this.buttons.getBoundingClientRect();
    return [this.drawn, this.approval.revision, Math.round(top), Math.round(height)];
  }

  show(approval: ShownApproval): void {
    this.approval = approval;
    const wording = wordingOf(approval);
    if (JSON.stringify(wording) === this.drawn) return;
    this.drawn = JSON.stringify(wording);
    this.node.ariaLabel = wording.title;
    this.node.classList.add(approval.kind);
    this.content.replaceChildren(
      element("h2", {}, icon(wording.icon), visible(wording.title)),
      ...(wording.command === undefined ? [] : [element("pre", {}, visible(wording.command))]),
      ...wording.notes.map((note) => element("p", {}, visible(note))),
    );
    const answers = Object.entries({ ...wording.grants, [wording.refusal]: "reject" as const });
    this.buttons.replaceChildren(
      ...answers.map(([label, answer], index) =>
        this.button(label, answer, index === 0 ? "primary" : "secondary"),
      ),
    );
  }

  /** The buttons stay in sight, so the end of a long command may not be. */
  noteOverflow(): void {
    const parts = [this.content, ...this.content.querySelectorAll("pre")];
    this.overflow.hidden = parts.every(({ scrollHeight, clientHeight }) => scrollHeight <= clientHeight + 1);
  }

  private button(label: string, answer: Answer, look: string): HTMLButtonElement {
    if (answer === "review") return button(label, () => this.answer(answer), look);
    const onclick = ({ detail: clicks }: MouseEvent) => {
      // The system may take a slower pair of clicks for a double-click than the guard does.
      if (clicks <= 1 && this.guard.admit()) this.answer(answer);
    };
    return element("button", { className: `${look} decision`, onclick }, label);
  }

  private answer(answer: Answer): void {
    if (answer === "review" || answer === "rebase" || answer === "sendReasons") {
      run(`og.ui.${answer}`)();
    } else if (answer === "save") {
      if (this.approval.kind === "save") post({ type: "save", uris: this.approval.uris });
    } else {
      const { id: approvalId, revision } = this.approval;
      const reason = answer === "reject" ? this.reason.value : undefined;
      post({
        type: "decide",
        decision: { sessionId: this.sessionId, approvalId, revision, verdict: answer, reason },
      });
    }
  }
}

function wordingOf(approval: ShownApproval): Wording {
  switch (approval.kind) {
    case "edits": {
      const { hunks, files, deletions, stuck, hasConflict, holdsReasons, ignored = [] } = approval;
      return {
        icon: "diff",
        title: `${count(hunks, "hunk")} in ${count(files, "file")}`,
        notes: [
          ...(deletions > 0 ? [`It deletes ${count(deletions, "file")}.`] : []),
          ...(stuck > 0 ? [`${count(stuck, "hunk")} cannot be applied. The review says why.`] : []),
          ...(holdsReasons ? ["Your reasons go to the model once the rest is decided."] : []),
          ...(ignored.length > 0
            ? [`Changed only in the draft, and never applied: ${ignored.join(", ")}`]
            : []),
        ],
        grants: {
          Review: "review",
          ...(hasConflict && { "Ask the model to redo": "rebase" }),
          ...(holdsReasons && { "Send reasons now": "sendReasons" }),
          "Accept all": "accept",
        },
        refusal: "Reject all",
      };
    }
    case "command": {
      const { command, acceptsHunks, rules, warning, question } = approval;
      // Another question may be about an undo or a hook.
      const yes = !question || question.startsWith("Run this ") ? "Run once" : "Yes";
      return {
        icon: warning === undefined ? "terminal" : "warning",
        title:
          warning === undefined ? (question ?? "Run this command?") : `${warning} ${question ?? "Run it?"}`,
        command,
        notes: [
          ...(acceptsHunks > 0
            ? [
                `Running it first accepts ${count(acceptsHunks, "pending hunk")}. Rejecting it keeps the review open.`,
              ]
            : []),
          ...rules.map((rule) => `Always saves the rule: ${rule}`),
        ],
        grants: {
          [acceptsHunks > 0 ? "Accept all and run" : yes]: "accept",
          ...(rules.length > 0 && { Always: "always" }),
        },
        refusal: "Reject",
      };
    }
    case "save":
      return {
        icon: "save",
        title: "Save before this runs?",
        command: approval.command,
        notes: [`It runs on your real files. This saves your own changes in ${approval.paths.join(", ")}.`],
        grants: { "Save and run": "save" },
        refusal: "Reject",
      };
  }
}
