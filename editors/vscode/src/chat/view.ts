// The extension's side of the chat in the sidebar.

import * as vscode from "vscode";
import { isDeleted } from "../approvals";
import { save } from "../buffers";
import { type Conversations, folderOf } from "../conversations";
import type { Approval } from "../protocol";
import { reporting } from "../reporting";
import { activeSelection, type Selection } from "../selection";
import type { Server } from "../server";
import { messageOf } from "../text";
import type { ChatState, FromPage, Message, ShownApproval, ToPage } from "./messages";
import { loadPage } from "./page";

const VIEW = "og.conversation";

export class ChatView implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private selection?: Selection;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly server: Server,
    private readonly conversations: Conversations,
  ) {}

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      this.conversations.onEvent((event) => {
        if (!("approval" in event)) this.post({ type: "event", event });
      }),
      this.conversations.onDidSwitch(() => this.postTranscript()),
      this.conversations.onDidChange(() => this.postState()),
      this.server.onDidAsk(() => this.reveal()),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.webview.onDidReceiveMessage(reporting((message: FromPage) => this.receive(message)));
    loadPage(view.webview, this.extension);
  }

  /** Shows the chat, and leaves the keyboard where it is. */
  async reveal(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  async focus(selection = this.selection): Promise<void> {
    this.select(selection);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ type: "focus" });
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.type) {
      case "ready":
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
      case "dropSelection":
        this.select(undefined);
        break;
      case "copy":
        await vscode.env.clipboard.writeText(message.text);
        break;
      case "run":
        await vscode.commands.executeCommand(message.command);
        break;
    }
  }

  private async prompt(message: Message): Promise<void> {
    const images = message.images.map(({ mimeType, data }) => ({ mimeType, data }));
    try {
      await this.conversations.prompt({
        ...(this.selection?.place ?? this.cursor()),
        text: message.text,
        images,
      });
      this.select(undefined);
    } catch (error) {
      this.post({ type: "refused", message, error: messageOf(error) });
    }
  }

  /** Where the user is in this project, so that "this function" means something. It holds no text. */
  private cursor(): Selection["place"] | undefined {
    const { uri, range } = activeSelection()?.place ?? {};
    if (!uri || !range) return undefined;
    const isInProject = folderOf(vscode.Uri.parse(uri))?.toString() === this.conversations.target.uri;
    return isInProject ? { uri, range: { start: range.start, end: range.start } } : undefined;
  }

  private select(selection: Selection | undefined): void {
    this.selection = selection;
    this.postState();
  }

  private postTranscript(): void {
    this.post({ type: "transcript", events: this.conversations.current?.transcript ?? [] });
  }

  private postState(): void {
    const { current, model, folder } = this.conversations;
    const hasSeveralFolders = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
    const state: ChatState = {
      sessionId: current?.id,
      busy: current?.busy ?? false,
      approvals: current?.approvals.map(summarize) ?? [],
      usage: current?.usage,
      model: model ?? vscode.workspace.getConfiguration("og").get("model"),
      folder: hasSeveralFolders && folder ? vscode.workspace.getWorkspaceFolder(folder)?.name : undefined,
      selection: this.selection?.label,
      problem: this.server.problem,
    };
    this.post({ type: "state", state });
  }

  private post(message: ToPage): void {
    void this.view?.webview.postMessage(message);
  }
}

function summarize(approval: Approval): ShownApproval {
  if (approval.kind !== "edits") return approval;
  const hunks = approval.files.flatMap((file) => file.hunks);
  return {
    ...approval,
    files: approval.files.length,
    deletions: approval.files.filter(isDeleted).length,
    hunks: hunks.length,
    stuck: hunks.filter(({ state }) => state !== "pending").length,
  };
}
