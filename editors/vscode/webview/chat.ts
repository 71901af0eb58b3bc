// The chat page. It draws what the extension sends, and keeps only what the user is typing.

import type { ChatState, ToPage } from "../src/chat/messages";
import type { Event } from "../src/protocol";
import { Activity } from "./activity";
import { Approvals } from "./approvals";
import { Composer } from "./composer";
import { post } from "./dom";
import { Scroller } from "./scroller";
import { Transcript } from "./transcript";
import { Welcome } from "./welcome";

const transcript = new Transcript();
const welcome = new Welcome();
const activity = new Activity(() => transcript.isToolRunning);
const scroller = new Scroller(transcript.node, welcome.node, activity.node);
const approvals = new Approvals();
const composer = new Composer(showError);

function show(state: ChatState): void {
  const hadFocus = approvals.node.contains(document.activeElement) && document.hasFocus();
  composer.show(state);
  approvals.show(state);
  // The button that had the keyboard may be gone.
  if (hadFocus) focusMessageBox();
  if (!state.busy) transcript.settle();
  activity.show(state.busy && state.approvals.every(({ kind }) => kind === "edits"));
  welcome.show(state);
}

function add(event: Event): void {
  transcript.add(event);
  if (event.type !== "notice") activity.noteProgress();
  else if (event.kind === "prompt") scroller.follow();
}

function showError(text: string): void {
  transcript.notice("error", text);
  scroller.follow();
}

/** Only when the page has the keyboard and nothing in it does, so it is never taken from anyone. */
function focusMessageBox(): void {
  if (document.hasFocus() && document.activeElement === document.body) composer.input.focus();
}

function receive(message: ToPage): void {
  switch (message.type) {
    case "transcript":
      transcript.replace(message.events);
      scroller.follow();
      break;
    case "event":
      add(message.event);
      break;
    case "state":
      show(message.state);
      break;
    case "paths":
      composer.mentions.offer(message.query, message.paths);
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

document.body.append(scroller.node, approvals.node, composer.node);
approvals.watch(document.body, composer.node, composer.mentions.node);
window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => receive(data));
window.addEventListener("focus", focusMessageBox);
focusMessageBox();
post({ type: "ready" });
