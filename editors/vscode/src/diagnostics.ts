// Tells og what other language servers report, so that the model hears of errors that it caused.

import * as vscode from "vscode";
import type { Server } from "./server";

/** Nothing is held back, since og waits only briefly. VS Code already gathers a burst into one event. */
export function forwardDiagnostics(server: Server): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => server.sendDiagnostics(uris)),
    // A new server must know the old errors to tell which are new.
    server.onDidStart(() => server.sendDiagnostics(vscode.languages.getDiagnostics().map(([uri]) => uri))),
  );
}
