// The extension's side of the chat in the sidebar.

import * as vscode from "vscode";
import { isDeleted } from "../approvals";
import { save } from "../buffers";
import type { Conversations } from "../conversations";
import { folderName } from "../folders";
import type { Approval } from "../protocol";
import { reporting } from "../reporting";
import { promptAbout } from "../selection";
import type { Server } from "../server";
import { messageOf } from "../text";
import { listOf } from "./list";
import type { ChatState, FromPage, Message, ShownApproval, ToPage } from "./messages";
import { loadPage } from "./page";
import { existingPaths, openPlace } from "./paths";
import type { Subject } from "./subject";

const VIEW = "og.conversation";

export class ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  /** The page has loaded, so it hears what is posted. */
  private isReady = false;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly server: Server,
    private readonly conversations: Conversations,
    private readonly subject: Subject,
  ) {}

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      this.conversations.onEvent(({ conversation, event }) => {
        // The page gets a summary of these with its state.
        if ("approval" in event) return;
        if (conversation === this.conversations.current) this.post({ type: "event", event });
      }),
      this.conversations.onDidSwitch(() => this.postTranscript()),
      this.conversations.onDidChange(() => this.postState()),
      this.subject.onDidChangeLabel(() => this.postState()),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    this.isReady = false;
    view.onDidDispose(() => (this.view = undefined));
    view.onDidChangeVisibility(() => this.postState());
    view.webview.onDidReceiveMessage(reporting((message: FromPage) => this.receive(message)));
    loadPage(view.webview, this.extension);
  }

  /** Shows the chat, and leaves the keyboard where it is. */
  async reveal(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ type: "focus" });
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "ready":
        this.isReady = true;
        this.postTranscript();
        this.postState();
        break;
      case "prompt":
        await this.prompt(message.message);
        break;
      case "decide":
        await this.server.request("og/decide", message.decision);
        break;
      case "save":
        await save(message.uris);
        break;
      case "findPaths": {
        const { query } = message;
        const { paths } = await this.server.request("og/files", { ...this.conversations.target, query });
        this.post({ type: "paths", query, paths });
        break;
      }
      case "listCommands":
        this.post({
          type: "commands",
          ...(await this.server.request("og/commands", this.conversations.target)),
        });
        break;
      case "checkPaths":
        this.post({ type: "existingPaths", paths: await existingPaths(message.paths, this.conversations) });
        break;
      case "open":
        await openPlace(message.place, this.conversations);
        break;
      case "dropSelection":
        this.subject.drop();
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
      case "run":
        await vscode.commands.executeCommand(message.command, ...message.args);
        break;
    }
  }

  private async prompt(message: Message): Promise<void> {
    const images = message.images.map(({ mimeType, data }) => ({ mimeType, data }));
    try {
      const selection = await this.subject.read();
      const prompt = promptAbout(selection, message.text);
      await this.conversations.prompt({ ...prompt, images, attempts: message.attempts });
      this.subject.noteSent(prompt.text ?? "", message.text, selection);
    } catch (error) {
      this.post({ type: "refused", message, error: messageOf(error) });
    }
  }

  private postTranscript(): void {
    this.post({ type: "transcript", items: this.conversations.items });
  }

  private postState(): void {
    const { current, model, folder, isReopening } = this.conversations;
    const state: ChatState = {
      sessionId: current?.id,
      hasBegun: Boolean(current?.title),
      conversations: listOf(this.conversations),
      isVisible: this.isVisible,
      isStopped: this.server.problem !== undefined,
      isReopening,
      busy: current?.busy ?? false,
      approvals: current?.approvals.map((approval) => summarize(approval, current.holdsReasons)) ?? [],
      checkReport: current?.checkReport ?? [],
      attempts: current?.attempts ?? [],
      delay: current?.delay,
      isPlanning: current?.mode === "plan",
      hasPlan: current?.hasPlan ?? false,
      followUp: current?.followUp,
      usage: current?.usage,
      context: current?.context,
      model,
      isSetUp: model !== undefined || this.server.hasProvider,
      folder: folderName(folder),
      selection: this.subject.label,
      problem: this.server.problem ?? this.conversations.problem,
    };
    this.post({ type: "state", state });
    if (this.view && this.isReady && current?.offeredPrompt !== undefined) {
      const prompt = current.offeredPrompt;
      current.offeredPrompt = undefined;
      if (prompt === "") this.subject.drop();
      void this.subject.recall(prompt).then((text) => this.post({ type: "offerPrompt", text }));
    }
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}

function summarize(approval: Approval, holdsReasons: boolean): ShownApproval {
  if (approval.kind !== "edits") return approval;
  const hunks = approval.files.flatMap((file) => file.hunks);
  return {
    ...approval,
    files: approval.files.length,
    deletions: approval.files.filter(isDeleted).length,
    hunks: hunks.length,
    stuck: hunks.filter(({ state }) => state !== "pending").length,
    hasConflict: hunks.some(({ state }) => state === "conflict"),
    holdsReasons,
  };
}
