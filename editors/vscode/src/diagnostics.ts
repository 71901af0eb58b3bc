// Tells og what other language servers report, so that the model hears of errors that it caused.

import * as vscode from "vscode";
import { debounce } from "./debounce";
import type { Server } from "./server";

export function forwardDiagnostics(server: Server): vscode.Disposable {
  const changed = new Map<string, vscode.Uri>();
  const sendSoon = debounce(300, () => {
    for (const uri of changed.values()) {
      const others = vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "og");
      void server.sendDiagnostics(uri, others);
    }
    changed.clear();
  });
  const queue = (uris: readonly vscode.Uri[]) => {
    for (const uri of uris.filter(({ scheme }) => scheme === "file")) changed.set(uri.toString(), uri);
    sendSoon();
  };
  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => queue(uris)),
    // A new server must know the old errors to tell which are new.
    server.onDidStart(() => queue(vscode.languages.getDiagnostics().map(([uri]) => uri))),
  );
}
