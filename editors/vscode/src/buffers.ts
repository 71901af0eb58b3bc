// Answers `og/save` and `og/reload`.

import * as vscode from "vscode";
import type { ReloadParams, SaveParams } from "./protocol";

/** Files with the user's own changes stay unsaved. The server then opens a `save` approval. */
export async function answerSave({ uris, confirm }: SaveParams): Promise<null> {
  await save(uris.filter((uri) => !confirm.includes(uri)));
  return null;
}

export async function save(uris: string[]): Promise<void> {
  // At once, since og waits only briefly before it names them as unsaved.
  await Promise.all(
    uris.map(async (uri) => (await vscode.workspace.openTextDocument(vscode.Uri.parse(uri))).save()),
  );
}

/**
 * VS Code reloads a clean buffer when its file watcher reports the change. The one way to force
 * that is to revert whichever editor is active, so it is used only when there is nothing to lose.
 */
export async function answerReload({ uris }: ReloadParams): Promise<null> {
  const active = vscode.window.activeTextEditor?.document.uri.toString();
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  if (uris.some((uri) => vscode.Uri.parse(uri).toString() === active) && !tabs.some((tab) => tab.isDirty)) {
    await vscode.commands.executeCommand("workbench.action.files.revert");
  }
  return null;
}
