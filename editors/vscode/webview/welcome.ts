// What the chat shows before there is a conversation, or in place of one that it cannot have.

import type { ChatState } from "../src/chat/messages";
import { pickModel, setApiKey } from "../src/problems";
import { element, remedyButtons } from "./dom";

export class Welcome {
  readonly node = element("div", { className: "welcome" });
  private drawn?: string;

  show({ problem, isSetUp, isReopening }: ChatState): void {
    const state = JSON.stringify([problem, isSetUp, isReopening]);
    if (state === this.drawn) return;
    this.drawn = state;
    this.node.classList.toggle("problem", problem !== undefined);
    if (problem) {
      const alert = element("p", { role: "alert" }, problem.text);
      this.node.replaceChildren(alert, remedyButtons(problem.remedies, "primary"));
    } else if (isReopening) {
      this.node.replaceChildren(element("p", {}, "Opening the last conversation…"));
    } else {
      this.node.replaceChildren(...greeting(), ...(isSetUp ? [] : setUp()));
    }
  }
}

function greeting(): HTMLElement[] {
  return [
    element("h1", {}, "og"),
    element("p", {}, "Ask about this project, or ask for a change. Edits wait for your review."),
  ];
}

/** The extension cannot see og's config file, which may already name a model. */
function setUp(): HTMLElement[] {
  return [
    element("p", {}, "If og has no model yet, set a provider's key, or start a local server such as Ollama."),
    remedyButtons([setApiKey, pickModel]),
  ];
}
