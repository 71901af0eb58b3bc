// The attempts at the latest task, each with its progress and its cost.

import { dollars } from "../src/cost";
import type { AttemptState, AttemptView } from "../src/protocol";
import { visible } from "../src/text";
import { button, element, icon, run } from "./dom";
import { patch } from "./patch";

const icons: Record<AttemptState, string> = {
  waiting: "circle-large",
  working: "loading codicon-modifier-spin",
  passed: "check",
  failed: "error",
  lost: "circle-slash",
  stopped: "debug-stop",
};

export class Attempts {
  readonly node = element("ul", { className: "attempts", ariaLabel: "Attempts", hidden: true });

  show(attempts: AttemptView[], isBusy: boolean): void {
    this.node.hidden = attempts.length === 0;
    patch(this.node, element("ul", {}, ...attempts.map((attempt) => row(attempt, isBusy))));
  }
}

function row({ number, state, text, cost, chosen, available }: AttemptView, isBusy: boolean): HTMLElement {
  const words = `Attempt ${number}: ${visible(text)}${cost ? ` (${dollars(cost)})` : ""}`;
  const node = element("li", {}, icon(icons[state]), element("span", { className: "words" }, words));
  if (chosen) node.append(element("strong", {}, "Proposed"));
  else if (available && !isBusy) {
    const use = button("Use", run("og.ui.useAttempt", number));
    node.append(Object.assign(use, { ariaLabel: `Use attempt ${number}` }));
  }
  return node;
}
