// The chat page. It draws what the extension sends, and keeps only what the user is typing.

import type { ChatState, ToPage } from "../src/chat/messages";
import { Approvals } from "./approvals";
import { Composer } from "./composer";
import { element, icon, post } from "./dom";
import { Transcript } from "./transcript";
import { welcome } from "./welcome";

const transcript = new Transcript();
const approvals = new Approvals();
const composer = new Composer((problem) => transcript.notice("error", problem));
const greeting = element("div", { className: "welcome" });
const working = element(
  "div",
  { className: "notice", hidden: true },
  icon("loading codicon-modifier-spin"),
  "Working…",
);
const scroller = element("main", { tabIndex: 0 }, element("div", {}, transcript.node, greeting, working));
let shownProblem: string | undefined;

function show(state: ChatState): void {
  const hadFocus = approvals.node.contains(document.activeElement) && document.hasFocus();
  approvals.show(state.sessionId ?? "", state.approvals);
  // The button that had the keyboard may be gone.
  if (hadFocus) focusMessageBox();
  if (!state.busy) transcript.settle();
  composer.show(state);
  composer.node.hidden = state.problem !== undefined;
  working.hidden = !state.busy || state.approvals.some(({ kind }) => kind !== "edits");
  if (shownProblem !== (state.problem?.text ?? "")) {
    shownProblem = state.problem?.text ?? "";
    greeting.replaceChildren(...welcome(state.problem));
  }
}

/** Only when the page has the keyboard and nothing in it does, so it is never taken from anyone. */
function focusMessageBox(): void {
  if (document.hasFocus() && document.activeElement === document.body) composer.input.focus();
}

function receive(message: ToPage): void {
  switch (message.type) {
    case "transcript":
      transcript.replace(message.events);
      scroller.scrollTop = 0;
      break;
    case "event":
      transcript.add(message.event);
      if (message.event.type === "notice" && message.event.kind === "prompt") scroller.scrollTop = 0;
      break;
    case "state":
      show(message.state);
      break;
    case "paths":
      composer.mentions.offer(message.query, message.paths);
      break;
    case "refused":
      composer.restore(message.message);
      transcript.notice("error", message.error);
      break;
    case "focus":
      composer.input.focus();
      break;
  }
}

document.body.append(scroller, approvals.node, composer.node);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => receive(data));
window.addEventListener("focus", focusMessageBox);
focusMessageBox();
post({ type: "ready" });
