// Opens a background job's server in the user's browser.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import { reporting } from "./reporting";

/** It follows events, so a notice that is read from the history opens nothing. */
export function openJobPages(conversations: Conversations): vscode.Disposable {
  return conversations.onEvent(
    reporting(async ({ conversation, event }) => {
      if (conversation !== conversations.current || event.type !== "itemAdded") return;
      if (event.item.kind !== "notice" || event.item.remedy?.kind !== "browse") return;
      // In a remote window, this forwards the port too.
      await vscode.env.openExternal(vscode.Uri.parse(event.item.remedy.url));
    }),
  );
}
