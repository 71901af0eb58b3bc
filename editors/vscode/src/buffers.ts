// Answers `og/save` and `og/reload`.

import * as vscode from "vscode";

export interface SaveRequest {
  uris: string[];
  confirm: string[];
}

export class Buffers {
  private wanted: string[] = [];

  /** Files with the user's own changes stay unsaved. The server then opens a `save` approval. */
  async save({ uris, confirm }: SaveRequest): Promise<null> {
    if (confirm.length > 0) this.wanted = confirm;
    await saveAll(uris.filter((uri) => !confirm.includes(uri)));
    return null;
  }

  /** The user's yes to a `save` approval. */
  async saveConfirmed(): Promise<void> {
    await saveAll(this.wanted.splice(0));
  }

  /**
   * VS Code reloads a clean buffer when its file watcher reports the change. The one way to force
   * that is to revert whichever editor is active, so it is used only when there is nothing to lose.
   */
  async reload(uris: string[]): Promise<null> {
    const active = vscode.window.activeTextEditor?.document.uri.toString();
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    if (uris.some((uri) => vscode.Uri.parse(uri).toString() === active) && !tabs.some((tab) => tab.isDirty)) {
      await vscode.commands.executeCommand("workbench.action.files.revert");
    }
    return null;
  }
}

async function saveAll(uris: string[]): Promise<void> {
  for (const uri of uris) {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    await document.save();
  }
}
