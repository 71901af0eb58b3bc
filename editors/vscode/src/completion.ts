// Completion at the cursor. The model is asked only by og's own command, unless the user turns typing on.

import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { registerCommands, reporting } from "./reporting";
import type { Server } from "./server";
import { completesWhileTyping } from "./settings";

/** A request for each keystroke would be paid for, and never seen. */
const TYPING_PAUSE_MS = 250;

export class Completion implements vscode.InlineCompletionItemProvider {
  /** Where the command was last used. VS Code also asks, as if for the user, on behalf of other extensions. */
  private requested?: string;

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.languages.registerInlineCompletionItemProvider({ scheme: "file" }, this),
      registerCommands({ complete: () => this.request() }),
    );
  }

  async provideInlineCompletionItems(
    document: vscode.TextDocument,
    position: vscode.Position,
    { triggerKind }: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    const isInvoked = triggerKind === vscode.InlineCompletionTriggerKind.Invoke;
    if (isInvoked && this.requested === placeOf(document, position)) {
      return this.answerRequest(document, position, token);
    }
    if (!completesWhileTyping()) return [];
    await sleep(TYPING_PAUSE_MS);
    if (token.isCancellationRequested) return [];
    // An error at each keystroke would help nobody, and the server logs its own.
    return this.server.complete(document, position, "typing", token).catch(() => []);
  }

  private async request(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.scheme !== "file") {
      throw new Error("Completion works in a file of the project. Put the cursor in one, then try again.");
    }
    this.requested = placeOf(editor.document, editor.selection.active);
    // An open list of suggestions would hide the completion, and take the Tab.
    await vscode.commands.executeCommand("hideSuggestWidget");
    await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger");
  }

  private async answerRequest(
    document: vscode.TextDocument,
    position: vscode.Position,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    let items: vscode.InlineCompletionItem[] = [];
    await reporting(async () => {
      items = await vscode.window.withProgress(
        { location: vscode.ProgressLocation.Window, title: "og: completing" },
        () => this.server.complete(document, position, "request", token),
      );
      if (items.length > 0 || token.isCancellationRequested) return;
      vscode.window.setStatusBarMessage("og has nothing to add here.", 3000);
    })();
    return items;
  }
}

function placeOf({ uri, version }: vscode.TextDocument, { line, character }: vscode.Position): string {
  return `${uri.toString()} ${version} ${line}:${character}`;
}
