// With the chat out of sight, what needs the user is a notification, which takes no focus.

import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import type { Event } from "../protocol";
import { withoutLinks } from "../reporting";
import type { ChatView } from "./view";

const questions = {
  edits: "og proposes edits.",
  // A notification flattens and clips its text, so a command is approved only in the chat.
  command: "og asks to run a command.",
  save: "og waits for files to be saved.",
};

export function notifyWhileHidden(chat: ChatView, conversations: Conversations): vscode.Disposable {
  return conversations.onEvent(async (event) => {
    if (chat.isVisible) return;
    // Outside a turn, only the user's own undo asks anything, and they are waiting for its result.
    if (
      event.type === "approvalOpened" &&
      event.approval.kind === "command" &&
      !conversations.current?.busy
    ) {
      await chat.reveal();
      return;
    }
    if (!(await notify(event))) return;
    if (event.type === "workedInPlace") await vscode.commands.executeCommand("og.ui.reviewApplied");
    else await chat.focus();
  });
}

function notify(event: Event): Thenable<string | undefined> | undefined {
  const show = "Open Chat";
  const warn = (text: string) => vscode.window.showWarningMessage(`og: ${withoutLinks(text)}`, show);
  if (event.type === "approvalOpened") {
    return vscode.window.showInformationMessage(questions[event.approval.kind], show);
  }
  if (event.type === "workedInPlace") {
    return vscode.window.showInformationMessage("og changed your files in place.", "Review changes");
  }
  if (event.type === "turnEnded" && event.error) return warn(event.error);
  if (event.type === "notice" && ["warning", "error"].includes(event.kind)) return warn(event.text);
  return undefined;
}
