// What the chat shows before there is a conversation.

import type { Problem } from "../src/chat/messages";
import { button, element, run } from "./dom";

export function welcome(problem: Problem | undefined): HTMLElement[] {
  if (problem) {
    const remedies = problem.remedies.map(({ title, command }, index) =>
      button(title, run(command), index === 0 ? "primary" : "secondary"),
    );
    return [
      element("p", { role: "alert" }, problem.text),
      element("div", { className: "buttons" }, ...remedies),
    ];
  }
  return [
    element("h1", {}, "og"),
    element("p", {}, "Ask about this project, or ask for a change. Edits wait for your review."),
    element("p", {}, "og needs a model: a local server such as Ollama, or a provider's key."),
    element(
      "div",
      { className: "buttons" },
      button("Set API Key", run("og.ui.setApiKey")),
      button("Pick Model", run("og.ui.pickModel")),
    ),
  ];
}
