// The cards above the message box: one for the proposal, and one for a command that waits.

import type { ShownApproval } from "../src/chat/messages";
import type { CheckView, Verdict } from "../src/protocol";
import { count, visible } from "../src/text";
import { checkList } from "./checks";
import { button, element, icon, post, run } from "./dom";

/** What a card says. A card is drawn again only when this changes. */
interface Wording {
  icon: string;
  title: string;
  command?: string;
  checks?: CheckView[];
  notes: string[];
  /** Each way to say yes, by its label. */
  grants: Record<string, Verdict | "review" | "save">;
  refusal: string;
}

const offers = {
  inPlace: {
    label: "Work in place",
    note: "Work in place for this turn: edits and sandboxed commands go ahead, and you review afterwards.",
  },
  draft: {
    label: "Use drafts",
    note: "Use drafts from now on: commands run unasked in a draft of the project.",
  },
};

export class Approvals {
  readonly node = element("div", { className: "approvals", ariaLive: "polite" });
  private readonly cards = new Map<string, Card>();

  show(sessionId: string, approvals: ShownApproval[]): void {
    const keyOf = (approval: ShownApproval) => `${sessionId}/${approval.id}`;
    for (const [key, card] of this.cards) {
      if (approvals.some((approval) => keyOf(approval) === key)) continue;
      card.node.remove();
      this.cards.delete(key);
    }
    for (const approval of approvals) {
      const card = this.cards.get(keyOf(approval)) ?? new Card(sessionId, approval);
      card.show(approval);
      this.cards.set(keyOf(approval), card);
      if (!card.node.isConnected) this.node.append(card.node);
    }
  }
}

class Card {
  private readonly content = element("div");
  private readonly reason = element("input", {
    placeholder: "Or reject with a reason…",
    ariaLabel: "Reason for rejecting",
    onkeydown: ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing && this.reason.value.trim()) this.answer("reject");
    },
  });
  readonly node = element("section", { className: "card" }, this.content, this.reason);
  private drawn = "";

  constructor(
    private readonly sessionId: string,
    private approval: ShownApproval,
  ) {}

  show(approval: ShownApproval): void {
    this.approval = approval;
    const wording = wordingOf(approval);
    if (JSON.stringify(wording) === this.drawn) return;
    this.drawn = JSON.stringify(wording);
    this.node.ariaLabel = wording.title;
    this.node.classList.add(approval.kind);
    const grants = Object.entries(wording.grants).map(([label, answer], index) =>
      button(label, () => this.answer(answer), index === 0 ? "primary" : "secondary"),
    );
    this.content.replaceChildren(
      element("h2", {}, icon(wording.icon), visible(wording.title)),
      ...(wording.command === undefined ? [] : [element("pre", {}, visible(wording.command))]),
      ...(wording.checks?.length ? [checkList(wording.checks)] : []),
      ...wording.notes.map((note) => element("p", {}, visible(note))),
      element(
        "div",
        { className: "buttons" },
        ...grants,
        button(wording.refusal, () => this.answer("reject")),
      ),
    );
  }

  private answer(answer: Wording["grants"][string]): void {
    if (answer === "review") {
      run("og.ui.review")();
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
      const { hunks, files, deletions, stuck, checks, ignored = [] } = approval;
      return {
        icon: "diff",
        title: `${count(hunks, "hunk")} in ${count(files, "file")}`,
        checks,
        notes: [
          ...(deletions > 0 ? [`It deletes ${count(deletions, "file")}.`] : []),
          ...(stuck > 0 ? [`${count(stuck, "hunk")} cannot be applied. The review says why.`] : []),
          ...(ignored.length > 0
            ? [`Changed only in the draft, and never applied: ${ignored.join(", ")}`]
            : []),
        ],
        grants: { Review: "review", "Accept all": "accept" },
        refusal: "Reject all",
      };
    }
    case "command": {
      const { command, acceptsHunks, rules, warning, offer } = approval;
      return {
        icon: warning === undefined ? "terminal" : "warning",
        title: warning === undefined ? "Run this command?" : `${warning} Run it?`,
        command,
        notes: [
          ...(acceptsHunks > 0 ? [`Running it first accepts ${count(acceptsHunks, "pending hunk")}.`] : []),
          ...rules.map((rule) => `Always saves the rule: ${rule}`),
          ...(offer ? [offers[offer].note] : []),
        ],
        grants: {
          [acceptsHunks > 0 ? "Accept all and run" : "Run once"]: "accept",
          ...(rules.length > 0 && { Always: "always" }),
          ...(offer && { [offers[offer].label]: offer }),
        },
        refusal: "Reject",
      };
    }
    case "save":
      return {
        icon: "save",
        title: "Save before this runs?",
        command: approval.command,
        notes: [
          `It needs the accepted edits in ${approval.paths.join(", ")}. This saves your own changes too.`,
        ],
        grants: { "Save and run": "save" },
        refusal: "Reject",
      };
  }
}
