// Rewrites the selection, or the definition at the cursor, with one request. The result opens as a diff.

import * as vscode from "vscode";
import type { Conversation } from "./conversation";
import type { Conversations } from "./conversations";
import { folderOf } from "./folders";
import { reporting } from "./reporting";
import { openDiff } from "./review/diffs";
import { activeSelection, labelOf, promptAbout } from "./selection";

export class QuickEdits {
  /** For each conversation that is making one, the document as it was when the user asked. */
  private readonly running = new WeakMap<Conversation, { document: vscode.TextDocument; version: number }>();

  constructor(private readonly conversations: Conversations) {}

  register(): vscode.Disposable {
    return this.conversations.onEvent(({ conversation, event }) => {
      if (event.type === "turnEnded") void reporting(() => this.finish(conversation))();
    });
  }

  async ask(): Promise<void> {
    const selection = activeSelection();
    const document = vscode.window.activeTextEditor?.document;
    const folder = folderOf(selection?.uri);
    if (!selection || !document || !folder || selection.isProposed) {
      throw new Error("A quick edit works on a file of the project. Put the cursor in one, then try again.");
    }
    const words = await vscode.window.showInputBox({
      title: `og: Quick Edit of ${selection.text ? "" : "the Definition at "}${labelOf(selection)}`,
      prompt: "Say what should change.",
    });
    if (!words?.trim()) return;
    let conversation = await this.conversations.enter(folder);
    // It would only steer a running turn, and plan mode refuses edits.
    if (conversation.busy || conversation.mode === "plan")
      conversation = await this.conversations.begin(folder);
    this.running.set(conversation, { document, version: document.version });
    try {
      // og names the lines itself, and a small model is best given the bare request.
      await this.conversations.prompt({ ...promptAbout(selection, words), text: words, quick: true });
    } catch (error) {
      this.running.delete(conversation);
      throw error;
    }
  }

  /** Whether the user still waits where they asked. If not, the diff would take the keyboard from them. */
  isAwaited(conversation: Conversation): boolean {
    const asked = this.running.get(conversation);
    const active = vscode.window.activeTextEditor?.document;
    return asked !== undefined && asked.document === active && asked.version === active.version;
  }

  private async finish(conversation: Conversation): Promise<void> {
    const uri = this.isAwaited(conversation) && vscode.window.activeTextEditor?.document.uri.toString();
    this.running.delete(conversation);
    const file = conversation.edits?.files.find((other) => vscode.Uri.parse(other.uri).toString() === uri);
    if (!file) return;
    const sessionId = conversation.id;
    // The newest hunk has the highest id.
    const hunk = file.hunks.toSorted((a, b) => a.id - b.id).at(-1);
    await openDiff({ sessionId, file, hunk }, this.conversations);
  }
}
