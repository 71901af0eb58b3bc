import * as vscode from "vscode";
import type { ClickGuard } from "./guard";
import { ProblemError } from "./problems";
import { messageOf } from "./text";

/** Wraps an action so that a failure reaches the user as a notification. */
export function reporting<Args extends unknown[]>(action: (...args: Args) => unknown) {
  return async (...args: Args): Promise<void> => {
    try {
      await action(...args);
    } catch (error) {
      void report(error);
    }
  };
}

async function report(error: unknown): Promise<void> {
  const remedies = error instanceof ProblemError ? error.problem.remedies : [];
  const chosen = await vscode.window.showErrorMessage(`og: ${withoutLinks(messageOf(error))}`, ...remedies);
  if (chosen) await vscode.commands.executeCommand(chosen.command);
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

/** VS Code draws a change late, so a button may look ready and not be. A click that it refuses is explained. */
export function admitClick(guard: ClickGuard): boolean {
  if (guard.admit()) return true;
  vscode.window.setStatusBarMessage("og ignored a click on a button that had just changed.", 3000);
  return false;
}
