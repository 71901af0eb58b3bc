// A conversation that is out of sight says by a notification that it needs the user, or has finished.

import * as vscode from "vscode";
import type { Conversation } from "../conversation";
import type { Conversations } from "../conversations";
import type { Event } from "../protocol";
import type { QuickEdits } from "../quick-edit";
import { reporting, withoutLinks } from "../reporting";
import { quoted } from "../text";
import type { ChatView } from "./view";

const questions = {
  edits: "og proposes edits",
  // A notification flattens and clips its text, so a command is approved only in the chat.
  command: "og asks to run a command",
  save: "og waits for files to be saved",
};

export class Notifications {
  /** Those whose running turn has told of its changes, so that its end is no news. */
  private readonly announced = new WeakSet<Conversation>();

  constructor(
    private readonly chat: ChatView,
    private readonly conversations: Conversations,
    private readonly quickEdits: QuickEdits,
  ) {}

  register(): vscode.Disposable {
    return this.conversations.onEvent(
      reporting(({ conversation, event }) => this.receive(conversation, event)),
    );
  }

  private async receive(conversation: Conversation, event: Event): Promise<void> {
    const isCurrent = conversation === this.conversations.current;
    if (event.type === "turnStarted") this.announced.delete(conversation);
    if (isCurrent && this.chat.isVisible) return;
    // Outside a turn, only the user's own undo or rewind asks anything, and they are waiting for its result.
    if (event.type === "approvalOpened" && event.approval.kind === "command" && !conversation.busy) {
      if (isCurrent) await this.chat.reveal();
      return;
    }
    if (!(await this.notify(conversation, event))) return;
    await this.conversations.open(conversation.id, conversation.folder);
    await this.chat.focus();
  }

  private notify(conversation: Conversation, event: Event): Thenable<string | undefined> | undefined {
    const place = conversation.title && ` in ${quoted(conversation.title)}`;
    const inform = (text: string) =>
      vscode.window.showInformationMessage(withoutLinks(`${text}${place}.`), "Open Chat");
    const warn = (text: string) =>
      vscode.window.showWarningMessage(withoutLinks(`og${place}: ${text}`), "Open Chat");
    switch (event.type) {
      case "approvalOpened":
        if (event.approval.kind !== "edits") return inform(questions[event.approval.kind]);
        this.announced.add(conversation);
        // Outside a turn, they are old edits that have come back.
        return conversation.busy && !this.quickEdits.isAwaited(conversation)
          ? inform(questions.edits)
          : undefined;
      case "turnEnded":
        // The last server was killed during this turn, which the chat tells of as it comes back.
        if (this.conversations.isReopening) return undefined;
        if (event.error) return warn(event.error);
        return event.reason === "done" && !this.announced.has(conversation)
          ? inform("og has finished")
          : undefined;
      case "itemAdded": {
        const { item } = event;
        return item.kind === "notice" && ["warning", "error"].includes(item.level)
          ? warn(item.text)
          : undefined;
      }
      default:
        return undefined;
    }
  }
}
