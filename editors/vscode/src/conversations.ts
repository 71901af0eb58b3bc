// Each folder has an open conversation. The views all show one of them: the current one.

import * as vscode from "vscode";
import { Conversation } from "./conversation";
import type { Event, PromptParams, SessionResult, TargetParams } from "./protocol";
import { reporting } from "./reporting";
import type { Server } from "./server";

export class Conversations {
  current?: Conversation;
  /** The model that the user picked for this folder, or that answered last. */
  model?: string;
  private folderUri?: vscode.Uri;
  private readonly known = new Map<string, Conversation>();
  private interrupted?: TargetParams;
  private recovering = Promise.resolve();

  private readonly events = new vscode.EventEmitter<Event>();
  private readonly switched = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onEvent = this.events.event;
  readonly onDidSwitch = this.switched.event;
  /** Fires after either of the above, and whenever the server starts or stops. */
  readonly onDidChange = this.changed.event;

  constructor(private readonly server: Server) {
    server.onEvent((event) => this.receive(event));
    server.onDidStop(() => this.forget());
    server.onDidStart(() => (this.recovering = reporting(() => this.recover())()));
    server.onDidAsk(() => this.moveTo(vscode.window.activeTextEditor?.document.uri));
  }

  /** The folder of the current conversation, or else the one that a new one would be in. */
  get folder(): vscode.Uri | undefined {
    const active = folderOf(vscode.window.activeTextEditor?.document.uri);
    return this.folderUri ?? active ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  }

  get target(): TargetParams {
    return { sessionId: this.current?.id, uri: this.folder?.toString() };
  }

  /** A prompt about a file goes to that file's folder. Any other stays in this one. */
  async prompt(prompt: PromptParams): Promise<void> {
    await this.recovered();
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
    await this.recovered();
    this.moveTo(this.folder);
    this.adopt(await this.server.request("og/new", this.target));
  }

  /** Shows a saved conversation, or a folder's open one. */
  async open(target: TargetParams): Promise<void> {
    const session = await this.server.request("og/session", target);
    if (target.uri) this.moveTo(vscode.Uri.parse(target.uri));
    this.adopt(session);
  }

  setModel(model: string): void {
    this.model = model;
    this.changed.fire();
  }

  private receive(event: Event): void {
    const conversation = this.find(event.sessionId);
    conversation.apply(event);
    if (conversation === this.current) {
      if (event.type === "usage") this.model = event.model;
      this.events.fire(event);
      this.changed.fire();
    } else if (event.type === "notice" && event.kind === "prompt") {
      this.show(conversation);
    } else if (event.type === "approvalOpened" && !this.current && conversation.edits) {
      // The last server left this review pending. Notices about its conversation may come first.
      void reporting(() => this.open({ uri: conversation.edits?.files[0]?.uri }))();
    }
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
    if (conversation !== this.current) {
      this.current = conversation;
      this.switched.fire();
    }
    this.changed.fire();
  }

  private moveTo(uri: vscode.Uri | undefined): void {
    const folder = folderOf(uri) ?? this.folderUri;
    if (folder?.toString() !== this.folder?.toString()) this.model = undefined;
    this.folderUri = folder;
  }

  private forget(): void {
    if (this.current?.transcript.length) this.interrupted = this.target;
    this.known.clear();
    this.model = undefined;
    this.folderUri = undefined;
    this.show(undefined);
  }

  private async recover(): Promise<void> {
    const target = this.interrupted;
    this.interrupted = undefined;
    this.changed.fire();
    if (target) await this.open(target);
  }

  /** A restart reopens the interrupted conversation, which would cancel one that was begun meanwhile. */
  private async recovered(): Promise<void> {
    await this.server.settled();
    await this.recovering;
  }
}

/** Where workspace folders nest, the outermost is og's project. */
export function folderOf(uri: vscode.Uri | undefined): vscode.Uri | undefined {
  const folder = uri && vscode.workspace.getWorkspaceFolder(uri)?.uri;
  const parent = folder && vscode.Uri.joinPath(folder, "..");
  return parent?.path === folder?.path ? folder : (folderOf(parent) ?? folder);
}
