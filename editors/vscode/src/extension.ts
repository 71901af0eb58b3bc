import * as vscode from "vscode";
import { notifyWhileHidden } from "./chat/notifications";
import { Subject } from "./chat/subject";
import { ChatView } from "./chat/view";
import { Conversations } from "./conversations";
import { oncePerDoubleClick } from "./debounce";
import { forwardDiagnostics } from "./diagnostics";
import { setApiKey } from "./keys";
import { Memory } from "./memory";
import { pickConversation, pickFolder, pickModel } from "./pickers";
import type { Intent } from "./protocol";
import { registerCommands } from "./reporting";
import { registerReview } from "./review/commands";
import { activeSelection, promptAbout } from "./selection";
import { Server } from "./server";
import { onDidChangeSettings } from "./settings";
import { showStatus } from "./status";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const memory = new Memory(context.workspaceState);
  const server = new Server(context, memory);
  const conversations = new Conversations(server, memory);
  const subject = new Subject(conversations);
  const chat = new ChatView(context.extensionUri, server, conversations, subject);

  const askTo = (intent: Intent) => async () => {
    const selection = activeSelection();
    if (!selection) throw new Error("No code is selected. Select some in a file, then try again.");
    await chat.reveal();
    await conversations.prompt({ ...promptAbout(selection, ""), intent });
    subject.drop();
  };

  context.subscriptions.push(
    server.log,
    subject.register(),
    chat.register(),
    notifyWhileHidden(chat, conversations),
    registerReview(server, conversations),
    showStatus(server, conversations),
    forwardDiagnostics(server),
    // The language client reports the saves of text documents only.
    vscode.workspace.onDidSaveNotebookDocument(({ uri }) => server.sendSave(uri)),
    restartOnNewSetup(server, context.secrets),
    registerCommands({
      focusChat: () => chat.focus(),
      askAboutSelection: () => {
        subject.pin();
        return chat.focus();
      },
      explain: askTo("explain"),
      fix: askTo("fix"),
      refactor: askTo("refactor"),
      test: askTo("test"),
      document: askTo("document"),
      new: () => chat.focus().then(() => conversations.begin()),
      resume: async () => (await pickConversation(server, conversations)) && chat.focus(),
      switchFolder: async () => (await pickFolder(conversations)) && chat.focus(),
      cancel: () => server.request("og/cancel", conversations.target),
      undo: oncePerDoubleClick(() => server.request("og/undo", conversations.target)),
      redo: oncePerDoubleClick(() => server.request("og/redo", conversations.target)),
      check: () => chat.reveal().then(() => server.request("og/check", conversations.target)),
      jobs: () => chat.reveal().then(() => conversations.prompt({ text: "/jobs" })),
      pickModel: () => pickModel(server, conversations),
      setApiKey: () => setApiKey(context.secrets),
      openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", "@ext:og.og"),
      restart: () => server.restart(),
      showLog: () => server.log.show(),
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function restartOnNewSetup(server: Server, secrets: vscode.SecretStorage): vscode.Disposable {
  return vscode.Disposable.from(
    secrets.onDidChange(() => server.restart()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => server.problem && server.restart()),
    onDidChangeSettings(() => server.restart()),
  );
}
