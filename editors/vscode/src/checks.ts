// The commands for the current conversation's checks, and the read-only documents with their output.

import * as vscode from "vscode";
import type { ChatView } from "./chat/view";
import { type Conversations, targetOf } from "./conversations";
import type { CheckNameParams } from "./protocol";
import { registerCommands } from "./reporting";
import type { Server } from "./server";
import { visible } from "./text";

const SCHEME = "og-check";

export function registerChecks(
  server: Server,
  conversations: Conversations,
  chat: ChatView,
): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  const run = async (command?: string) => {
    await chat.reveal();
    await server.request("og/check", { ...targetOf(await conversations.enter()), command });
  };
  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent: async (uri) =>
        (await server.request("og/checkOutput", checkOf(uri))).output,
    }),
    conversations.onEvent(({ event }) => {
      if (event.type !== "checks") return;
      for (const { uri } of vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME)) {
        const { sessionId, name } = checkOf(uri);
        if (sessionId === event.sessionId && event.checks.some((check) => check.name === name))
          changed.fire(uri);
      }
    }),
    registerCommands({
      check: () => run(),
      addCheck: async () => {
        const prompt = "A command that tests, builds or lints the project";
        const command = await vscode.window.showInputBox({
          title: "og: Add Check",
          prompt,
          ignoreFocusOut: true,
        });
        if (command?.trim()) await run(command);
      },
      removeCheck: async () => {
        const check = await pickCheck(conversations, "og: Remove Check");
        if (check) await server.request("og/removeCheck", check);
      },
      checkOutput: async (name?: string) => {
        const check = name
          ? { ...conversations.target, name }
          : await pickCheck(conversations, "og: Show Check Output");
        if (check) await vscode.window.showTextDocument(outputUri(check));
      },
    }),
  );
}

async function pickCheck(
  { current, target }: Conversations,
  title: string,
): Promise<CheckNameParams | undefined> {
  const items = (current?.checks ?? []).map(({ name, command }) => ({
    name,
    label: visible(name),
    description: command === name ? undefined : visible(command),
  }));
  const placeHolder = items.length > 0 ? undefined : "This conversation has no checks yet";
  const item = await vscode.window.showQuickPick(items, { title, placeHolder });
  return item && { ...target, name: item.name };
}

/** The path is only the tab's title. Its ending keeps the document plain text. */
function outputUri(check: CheckNameParams): vscode.Uri {
  const title = (check.name ?? "")
    .replace(/[^\p{L}\p{N}._-]+/gu, " ")
    .slice(0, 40)
    .trim();
  return vscode.Uri.from({ scheme: SCHEME, path: `/${title} (output).txt`, query: JSON.stringify(check) });
}

function checkOf({ query }: vscode.Uri): CheckNameParams {
  return JSON.parse(query) as CheckNameParams;
}
