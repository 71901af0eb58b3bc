// The chat page. It draws what the extension sends, and keeps only what the user is typing.

import type { ChatState, ToPage } from "../src/chat/messages";
import type { Event } from "../src/protocol";
import { capitalized } from "../src/text";
import { Activity } from "./activity";
import { Approvals } from "./approvals";
import { Attempts } from "./attempts";
import { Checks } from "./checks";
import { Composer } from "./composer";
import { button, element, post, run } from "./dom";
import { List } from "./list";
import { Scroller } from "./scroller";
import { Transcript } from "./transcript";
import { Welcome } from "./welcome";

const list = new List();
const transcript = new Transcript();
const welcome = new Welcome();
const activity = new Activity(() => transcript.isToolRunning);
const goAhead = buttonRow(button("Go ahead with the plan", run("og.ui.goAhead"), "primary"));
const redo = buttonRow(button("Redo", run("og.ui.redo")));
const restore = buttonRow(button("Restore what was rejected", run("og.ui.restore")));
const attempts = new Attempts();
const scroller = new Scroller(
  transcript.node,
  welcome.node,
  attempts.node,
  activity.node,
  redo,
  restore,
  goAhead,
);
const checks = new Checks();
const approvals = new Approvals();
const composer = new Composer(showError);

function buttonRow(...children: HTMLElement[]): HTMLElement {
  return element("div", { className: "buttons", hidden: true }, ...children);
}

function show(state: ChatState): void {
  const hadFocus =
    [checks, approvals].some(({ node }) => node.contains(document.activeElement)) && document.hasFocus();
  list.show(state.conversations);
  composer.show(state);
  checks.show(state.checkReport);
  attempts.show(state.attempts, state.busy);
  approvals.show(state);
  // The button that had the keyboard may be gone.
  if (hadFocus) focusMessageBox();
  transcript.node.classList.toggle("busy", state.busy);
  activity.show(
    state.busy && state.approvals.every(({ kind }) => kind === "edits"),
    state.delay && capitalized(state.delay),
  );
  redo.hidden = state.followUp !== "redo";
  restore.hidden = state.followUp !== "restore";
  goAhead.hidden = !state.isPlanning || state.busy || !state.hasPlan;
  welcome.show(state);
}

function apply(event: Event): void {
  transcript.apply(event);
  const kind = "item" in event ? event.item.kind : undefined;
  if (event.type === "itemAdded" && kind === "prompt") scroller.follow();
  // What the user or og says during a wait does not end it.
  if (event.type !== "activity" && event.type !== "checks" && kind !== "prompt" && kind !== "notice")
    activity.noteProgress();
}

function showError(text: string): void {
  transcript.node.append(transcript.notice("error", text));
  scroller.follow();
}

/** Only when the page has the keyboard and nothing in it does, so it is never taken from anyone. */
function focusMessageBox(): void {
  if (document.hasFocus() && document.activeElement === document.body) composer.input.focus();
}

function receive(message: ToPage): void {
  switch (message.type) {
    case "transcript":
      transcript.replace(message.items);
      scroller.follow();
      break;
    case "event":
      apply(message.event);
      break;
    case "state":
      show(message.state);
      break;
    case "paths":
      composer.suggestions.offerPaths(message.query, message.paths);
      break;
    case "commands":
      composer.suggestions.offerCommands(message.commands);
      break;
    case "offerPrompt":
      composer.offer(message.text);
      break;
    case "existingPaths":
      transcript.links.confirm(message.paths);
      break;
    case "refused":
      composer.restore(message.message);
      showError(message.error);
      break;
    case "focus":
      composer.input.focus();
      break;
  }
}

document.body.append(list.node, scroller.node, checks.node, approvals.node, composer.node);
approvals.watch(document.body, composer.node, composer.suggestions.node);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => receive(data));
window.addEventListener("focus", focusMessageBox);
focusMessageBox();
post({ type: "ready" });
