import * as vscode from "vscode";
import { messageOf } from "./text";

/** Wraps an action so that a failure reaches the user as a notification. */
export function reporting<Args extends unknown[]>(action: (...args: Args) => unknown) {
  return async (...args: Args): Promise<void> => {
    try {
      await action(...args);
    } catch (error) {
      void vscode.window.showErrorMessage(`og: ${withoutLinks(messageOf(error))}`);
    }
  };
}

/** A notification makes `[text](command:…)` a live link, and an error may quote a model or a file name. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

export function registerCommands(commands: Record<string, (...args: never[]) => unknown>): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, action]) =>
      // The language client registers the server's own `og.*` commands.
      vscode.commands.registerCommand(`og.ui.${name}`, reporting(action)),
    ),
  );
}
