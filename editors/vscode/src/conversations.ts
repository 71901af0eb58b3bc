// Each folder has an open conversation. The views all show one of them: the current one.

import * as vscode from "vscode";
import type { Problem } from "./chat/messages";
import { Conversation } from "./conversation";
import type { Memory } from "./memory";
import { cannotReopen } from "./problems";
import type { Event, PromptParams, SessionResult, TargetParams } from "./protocol";
import { reporting } from "./reporting";
import type { Server } from "./server";
import { messageOf } from "./text";

export class Conversations {
  current?: Conversation;
  /** Why the last conversation has not come back. */
  problem?: Problem;
  private folderUri?: vscode.Uri;
  /** For each folder, the model that the user picked or that answered last. */
  private readonly models = new Map<string | undefined, string>();
  private readonly known = new Map<string, Conversation>();
  /** The one that was current when the server stopped. The chat shows it until there is another. */
  private interrupted?: Conversation;
  private reopening = Promise.resolve();

  private readonly events = new vscode.EventEmitter<Event>();
  private readonly switched = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onEvent = this.events.event;
  readonly onDidSwitch = this.switched.event;
  /** Fires after either of the above, and whenever the server starts or stops. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly memory: Memory,
  ) {
    if (memory.conversation) this.moveTo(vscode.Uri.parse(memory.conversation.uri));
    server.onEvent((event) => this.receive(event));
    server.onDidStop(() => this.forget());
    server.onDidStart(() => (this.reopening = this.reopen()));
    server.onDidAsk(() => this.moveTo(vscode.window.activeTextEditor?.document.uri));
    this.onDidChange(() => this.remember());
  }

  /** The folder of the current conversation, or else the one that a new one would be in. */
  get folder(): vscode.Uri | undefined {
    const active = folderOf(vscode.window.activeTextEditor?.document.uri);
    return folderOf(this.folderUri) ?? active ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  }

  get model(): string | undefined {
    return this.models.get(this.target.uri) ?? this.server.model;
  }

  get transcript(): Event[] {
    return (this.current ?? this.interrupted)?.transcript ?? [];
  }

  get isReopening(): boolean {
    return !this.current && !this.problem && this.lastSaved !== undefined;
  }

  get target(): TargetParams {
    return { sessionId: this.current?.id, uri: this.folder?.toString() };
  }

  /** A prompt about a file goes to that file's folder. Any other stays in this one. */
  async prompt(prompt: PromptParams): Promise<void> {
    await this.reopened();
    const folder = prompt.uri ? folderOf(vscode.Uri.parse(prompt.uri)) : undefined;
    this.moveTo(folder ?? this.folder);
    const { sessionId } = await this.server.request("og/prompt", {
      ...prompt,
      sessionId: folder ? undefined : this.current?.id,
      uri: prompt.uri ?? this.folder?.toString(),
    });
    this.show(this.find(sessionId));
  }

  async begin(): Promise<void> {
    await this.reopened();
    this.moveTo(this.folder);
    this.adopt(await this.server.request("og/new", this.target));
  }

  /** Shows a saved conversation, or a folder's open one. */
  async open(target: TargetParams): Promise<void> {
    await this.reopened();
    const session = await this.server.request("og/session", target);
    if (target.uri) this.moveTo(vscode.Uri.parse(target.uri));
    this.adopt(session);
  }

  notePickedModel(model: string): void {
    this.models.set(this.target.uri, model);
    this.memory.keepModel(model);
    this.changed.fire();
  }

  /** The conversation to come back to, unless its folder has left the workspace. */
  private get lastSaved(): TargetParams | undefined {
    const { sessionId, uri } = this.memory.conversation ?? {};
    return sessionId && uri && folderOf(vscode.Uri.parse(uri)) ? { sessionId, uri } : undefined;
  }

  private receive(event: Event): void {
    const conversation = this.find(event.sessionId);
    conversation.apply(event);
    if (conversation === this.current) {
      if (event.type === "usage") this.models.set(this.target.uri, event.model);
      this.events.fire(event);
      this.changed.fire();
    } else if (event.type === "notice" && event.kind === "prompt") {
      this.show(conversation);
    } else if (event.type === "approvalOpened" && !this.current && conversation.edits) {
      void reporting(() => this.takeUpReview(conversation))();
    }
  }

  /** Shows a review that the last server left pending, unless the window has a conversation to go back to. */
  private async takeUpReview({ edits }: Conversation): Promise<void> {
    await this.reopened();
    if (!this.current) await this.open({ uri: edits?.files[0]?.uri });
  }

  private find(sessionId: string): Conversation {
    const conversation =
      this.known.get(sessionId) ?? new Conversation({ sessionId, busy: false, events: [], approvals: [] });
    this.known.set(sessionId, conversation);
    return conversation;
  }

  private adopt(session: SessionResult): void {
    // The history lacks the reply that is streaming, which only the events have told.
    if (!session.busy) this.known.set(session.sessionId, new Conversation(session));
    this.show(this.find(session.sessionId));
  }

  private show(conversation: Conversation | undefined): void {
    if (conversation) {
      this.interrupted = undefined;
      this.problem = undefined;
    }
    if (conversation !== this.current) {
      this.current = conversation;
      this.switched.fire();
    }
    this.changed.fire();
  }

  private moveTo(uri: vscode.Uri | undefined): void {
    this.folderUri = folderOf(uri) ?? this.folderUri;
  }

  private remember(): void {
    const { current, folder } = this;
    if (!current || !folder) return;
    const sessionId = current.hasPrompt ? current.id : undefined;
    this.memory.keepConversation({ uri: folder.toString(), sessionId, busy: current.busy });
  }

  private forget(): void {
    if (this.current?.hasPrompt) this.interrupted = this.current;
    this.known.clear();
    this.models.clear();
    this.show(undefined);
  }

  /** Brings back the conversation that was current before the server restarted or the window reloaded. */
  private async reopen(): Promise<void> {
    this.problem = undefined;
    this.changed.fire();
    if (!this.lastSaved) return;
    try {
      const conversation = new Conversation(await this.server.request("og/session", this.lastSaved));
      if (this.memory.conversation?.busy) conversation.noteInterruption(this.interrupted?.partialReply);
      this.known.set(conversation.id, conversation);
      this.show(conversation);
    } catch (error) {
      this.problem = cannotReopen(messageOf(error));
      this.changed.fire();
    }
  }

  /** Reopening the last conversation would cancel one that was begun meanwhile. */
  private async reopened(): Promise<void> {
    await this.server.settled();
    await this.reopening;
  }
}

/** Where workspace folders nest, the outermost is og's project. */
export function folderOf(uri: vscode.Uri | undefined): vscode.Uri | undefined {
  const folder = uri && vscode.workspace.getWorkspaceFolder(uri)?.uri;
  const parent = folder && vscode.Uri.joinPath(folder, "..");
  return parent?.path === folder?.path ? folder : (folderOf(parent) ?? folder);
}
