// The extension's settings.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";

/** Those that the server is started with. */
export interface Settings {
  path: string;
  model: string;
  baseUrl: string;
  completionModel: string;
}

export function readSettings(): Settings {
  const settings = vscode.workspace.getConfiguration("og");
  return {
    path: settings.get("path", "og"),
    model: settings.get("model", ""),
    baseUrl: settings.get("baseUrl", ""),
    completionModel: settings.get("completionModel", ""),
  };
}

export function completesWhileTyping(): boolean {
  return vscode.workspace.getConfiguration("og").get("completeWhileTyping", false);
}

/** Compares the values, since `affectsConfiguration` is also true of a change that counts for nothing. */
export function onDidChangeSettings(listener: () => unknown): vscode.Disposable {
  let last = readSettings();
  return vscode.workspace.onDidChangeConfiguration(() => {
    const now = readSettings();
    if (isDeepStrictEqual(now, last)) return;
    last = now;
    listener();
  });
}
