import * as vscode from "vscode";
import { Notifications } from "./chat/notifications";
import { Subject } from "./chat/subject";
import { ChatView } from "./chat/view";
import { registerChecks } from "./checks";
import { Completion } from "./completion";
import { Conversations, targetOf } from "./conversations";
import { oncePerDoubleClick } from "./debounce";
import { forwardDiagnostics } from "./diagnostics";
import { folderOf } from "./folders";
import { openJobPages } from "./jobs";
import { setApiKey } from "./keys";
import { Memory } from "./memory";
import { pickConversation, pickFolder, pickModel } from "./pickers";
import type { Intent } from "./protocol";
import { QuickEdits } from "./quick-edit";
import { registerCommands } from "./reporting";
import { registerReview } from "./review/commands";
import { fork, rewind } from "./rewind";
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
  const quickEdits = new QuickEdits(conversations);

  // A code action goes to the conversation that was named last, which must be the one in the chat.
  server.beforeCommand = async (name) => {
    if (name === "og.decide") return;
    if (name === "og.ask") await chat.reveal();
    const conversation = await conversations.enter(folderOf(vscode.window.activeTextEditor?.document.uri));
    await server.request("og/session", targetOf(conversation));
  };

  const send = (text: string) => () => chat.reveal().then(() => conversations.prompt({ text }));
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
    new Notifications(chat, conversations, quickEdits).register(),
    quickEdits.register(),
    new Completion(server).register(),
    registerReview(server, conversations),
    registerChecks(server, conversations, chat),
    showStatus(server, conversations),
    forwardDiagnostics(server),
    openJobPages(conversations),
    // The language client reports the saves of text documents only.
    vscode.workspace.onDidSaveNotebookDocument(({ uri }) => server.sendSave(uri)),
    restartOnNewSetup(server, context.secrets, memory),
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
      quickEdit: () => quickEdits.ask(),
      new: () => chat.focus().then(() => conversations.begin()),
      resume: async () => (await pickConversation(server, conversations)) && chat.focus(),
      showConversation: (id: string) => conversations.open(id).then(() => chat.focus()),
      closeConversation: (id: string) => conversations.dismiss(id),
      rewind: async (turn?: unknown) => (await rewind(server, conversations, asTurn(turn))) && chat.focus(),
      fork: async (turn?: unknown) => (await fork(server, conversations, asTurn(turn))) && chat.focus(),
      togglePlan: async () => {
        const conversation = await conversations.enter();
        const mode = conversation.mode === "plan" ? "work" : "plan";
        await server.request("og/mode", { ...targetOf(conversation), mode });
        await chat.focus();
      },
      goAhead: oncePerDoubleClick(send("/go")),
      continue: oncePerDoubleClick(send("continue")),
      switchFolder: async () => (await pickFolder(conversations)) && chat.focus(),
      cancel: () => server.request("og/cancel", conversations.target),
      undo: oncePerDoubleClick(() => server.request("og/undo", conversations.target)),
      redo: oncePerDoubleClick(() => server.request("og/redo", conversations.target)),
      jobs: send("/jobs"),
      openJob: oncePerDoubleClick((job: number) => send(`/jobs open ${job}`)()),
      useAttempt: oncePerDoubleClick((attempt: number) => send(`/attempt ${attempt}`)()),
      save: oncePerDoubleClick(send("/save")),
      restore: oncePerDoubleClick(send("/restore")),
      sendReasons: oncePerDoubleClick(send("/send")),
      cost: send("/cost"),
      pickModel: () => pickModel(server, conversations),
      setApiKey: () =>
        setApiKey(context, () => {
          memory.keepModel(undefined);
          memory.keepDefaultModel(undefined);
          return server.restart();
        }),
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

/** A prompt's bubble passes its turn. A menu passes something else. */
function asTurn(argument: unknown): number | undefined {
  return typeof argument === "number" ? argument : undefined;
}

function restartOnNewSetup(server: Server, secrets: vscode.SecretStorage, memory: Memory): vscode.Disposable {
  return vscode.Disposable.from(
    secrets.onDidChange(() => {
      memory.keepDefaultModel(undefined);
      return server.restart();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => server.problem && server.restart()),
    onDidChangeSettings(() => server.restart()),
  );
}
