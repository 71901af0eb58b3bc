// The conversations that are open, side by side. The chat shows one of them: the current one.

import * as vscode from "vscode";
import type { Problem } from "./chat/messages";
import { Conversation } from "./conversation";
import { folderOf, folderWith, isSameFolder } from "./folders";
import type { KeptConversation, Memory } from "./memory";
import { cannotReopen } from "./problems";
import type { Event, Item, PromptParams, SessionResult, TargetParams } from "./protocol";
import { reporting } from "./reporting";
import type { Server } from "./server";
import { messageOf } from "./text";

/** How many conversations stay listed once nothing needs them. Older ones can be resumed. */
const MOST_UNNEEDED = 3;

export class Conversations {
  current?: Conversation;
  /** Why the last conversation has not come back. */
  problem?: Problem;
  private folderUri?: vscode.Uri;
  /** For each folder, the model that the user picked. */
  private readonly models = new Map<string | undefined, string>();
  private readonly known = new Map<string, Conversation>();
  /** The one that was current when the server stopped. The chat shows it until there is another. */
  private interrupted?: Conversation;
  private reopening = Promise.resolve();
  private lastStep: Promise<unknown> = Promise.resolve();

  private readonly events = new vscode.EventEmitter<{ conversation: Conversation; event: Event }>();
  private readonly switched = new vscode.EventEmitter<void>();
  private readonly listChanged = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<void>();
  /** Has the events of every conversation. */
  readonly onEvent = this.events.event;
  /** Another conversation is current, or the current one has another history. */
  readonly onDidSwitch = this.switched.event;
  /** A conversation has joined the list, left it, or been read from the server anew. */
  readonly onDidChangeList = this.listChanged.event;
  /** Fires after any of the above, and whenever the server starts or stops. */
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly memory: Memory,
  ) {
    if (memory.conversation) this.folderUri = vscode.Uri.parse(memory.conversation.uri);
    server.onEvent((event) => this.receive(event));
    server.onDidStop(() => this.forget());
    server.onDidStart(() => (this.reopening = this.reopen()));
    this.onDidChangeList(() => this.changed.fire());
    this.onDidChange(() => this.remember());
  }

  /** The current one and each other that has begun, in the order in which they were opened. */
  get listed(): Conversation[] {
    return [...this.known.values()].filter((other) => other === this.current || other.title !== "");
  }

  get others(): Conversation[] {
    return this.listed.filter((other) => other !== this.current);
  }

  /** The folder of the current conversation, or else the one that a new one would be in. */
  get folder(): vscode.Uri | undefined {
    const active = folderOf(vscode.window.activeTextEditor?.document.uri);
    const last = folderOf(this.current?.folder ?? this.folderUri);
    return last ?? active ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  }

  get model(): string | undefined {
    const named = this.current?.model ?? this.models.get(this.target.uri) ?? this.server.model;
    return named ?? this.memory.defaultModel;
  }

  get items(): Item[] {
    return [...((this.current ?? this.interrupted)?.items.values() ?? [])];
  }

  get isReopening(): boolean {
    return !this.current && !this.problem && canReopen(this.memory.conversation);
  }

  get target(): TargetParams {
    return { sessionId: this.current?.id, uri: this.folder?.toString() };
  }

  /** The title by which a conversation's hunks are told from others', if there are any others. */
  ownerTitle(sessionId: string): string | undefined {
    return this.others.length > 0 ? this.known.get(sessionId)?.title : undefined;
  }

  /** A prompt about a file goes to that file's folder. Any other stays in the current conversation. */
  async prompt(prompt: PromptParams): Promise<void> {
    const folder = prompt.uri ? folderOf(vscode.Uri.parse(prompt.uri)) : undefined;
    const conversation = await this.enter(folder);
    const params = { ...targetOf(conversation), ...prompt };
    // In order, so that leaving the conversation cannot close it before its turn has begun.
    const { sessionId } = await this.inOrder(() => this.server.request("og/prompt", params));
    // The prompt was `/fork`.
    if (sessionId !== conversation.id) await this.open(sessionId, conversation.folder);
  }

  /** Gives the current conversation. If it is not of this folder, the one shown last there takes its place. */
  enter(folder?: vscode.Uri): Promise<Conversation> {
    return this.inOrder(async () => {
      const { current } = this;
      if (!current) return this.showAnswer("og/new", folder);
      if (!folder || isSameFolder(current.folder, folder)) return current;
      const there = latestFirst(this.others).filter((other) => isSameFolder(other.folder, folder));
      const last = there.find(({ wasShown }) => wasShown);
      if (last) return this.showKnown(last);
      // The first look at a folder takes up any review that is pending there.
      return this.showAnswer(there.length > 0 ? "og/new" : "og/session", folder);
    });
  }

  begin(folder?: vscode.Uri): Promise<Conversation> {
    return this.inOrder(() => this.showAnswer("og/new", folder));
  }

  /** Shows a conversation that is open, or resumes one that is saved in this folder. */
  open(sessionId: string, folder?: vscode.Uri): Promise<Conversation> {
    return this.inOrder(async () => {
      const known = this.known.get(sessionId);
      return known ? this.showKnown(known) : this.showAnswer("og/session", folder, sessionId);
    });
  }

  /** Takes a conversation that is at rest off the list, though it may have news or jobs. */
  dismiss(sessionId: string): Promise<void> {
    return this.inOrder(async () => {
      const conversation = this.known.get(sessionId);
      if (!conversation || conversation === this.current) return;
      if (!conversation.isStale) await this.close(conversation);
      if (conversation.isAtRest) this.known.delete(sessionId);
      this.listChanged.fire();
    });
  }

  noteHeldReason(sessionId: string): void {
    this.find(sessionId).holdsReasons = true;
    this.changed.fire();
  }

  notePickedModel(model: string): void {
    for (const conversation of this.known.values()) {
      if (!isSameFolder(conversation.folder, this.folder)) continue;
      conversation.model = model;
      conversation.isModelPicked = true;
    }
    this.models.set(this.target.uri, model);
    this.memory.keepModel(model);
    this.changed.fire();
  }

  /** Runs the steps that choose a conversation one at a time, so that a prompt goes where the user last went. */
  private inOrder<Result>(step: () => Promise<Result>): Promise<Result> {
    const result = this.lastStep.then(() => this.reopened()).then(step);
    this.lastStep = result.catch(() => undefined);
    return result;
  }

  private async showKnown(known: Conversation): Promise<Conversation> {
    return known.isStale ? this.showAnswer("og/session", known.folder, known.id) : this.show(known);
  }

  private async showAnswer(
    method: "og/new" | "og/session",
    folder = this.folder,
    sessionId?: string,
  ): Promise<Conversation> {
    const session = await this.server.request(method, { sessionId, uri: folder?.toString() });
    return this.show(this.adopt(session, folder));
  }

  private receive(event: Event): void {
    const isNew = !this.known.has(event.sessionId);
    const conversation = this.find(event.sessionId);
    const isCurrent = conversation === this.current;
    conversation.apply(event);
    if (event.type === "usage" && event.purpose === "reply" && isCurrent && !conversation.isModelPicked) {
      this.memory.keepDefaultModel(event.model);
    }
    if (event.type === "turnEnded" && !isCurrent) {
      conversation.unseenEnding = event.reason === "done" ? "finished" : "stopped";
      conversation.usedAt = performance.now();
    }
    const needsHistory = isNew || ["rewound", "redone", "turnStarted", "approvalOpened"].includes(event.type);
    if (conversation.isStale && needsHistory) void reporting(() => this.catchUp(conversation))();
    if (event.type === "idle" && !isCurrent) this.closeUnneeded();
    this.events.fire({ conversation, event });
    // Nothing shows the text of the others as it streams.
    if (isCurrent || event.type !== "itemExtended") this.changed.fire();
  }

  /** Reads what the events have not told, of a conversation that was opened elsewhere or has been rewound. */
  private async catchUp(conversation: Conversation): Promise<void> {
    await this.reopened();
    while (conversation.isStale && this.known.get(conversation.id) === conversation) {
      conversation.folder ??= await folderWith(conversation.id, this.server);
      const { version } = conversation;
      const session = await this.server.request("og/session", targetOf(conversation));
      // An event that crossed the answer may or may not be in it.
      if (version !== conversation.version) continue;
      conversation.adopt(session);
      if (conversation === this.current) this.switched.fire();
      // The last server left this review pending.
      else if (!this.current && conversation.edits && !conversation.unseenEnding) this.show(conversation);
    }
    this.listChanged.fire();
  }

  private find(sessionId: string): Conversation {
    const conversation = this.known.get(sessionId) ?? new Conversation(sessionId);
    this.known.set(sessionId, conversation);
    return conversation;
  }

  private adopt(session: SessionResult, folder: vscode.Uri | undefined): Conversation {
    const conversation = this.find(session.sessionId);
    conversation.folder = folder;
    if (conversation.isStale && !conversation.busy) conversation.adopt(session);
    return conversation;
  }

  private show(conversation: Conversation): Conversation {
    const previous = this.current;
    this.current = conversation;
    this.folderUri = conversation.folder;
    this.interrupted = undefined;
    this.problem = undefined;
    conversation.wasShown = true;
    conversation.unseenEnding = undefined;
    conversation.usedAt = performance.now();
    if (conversation !== previous) {
      this.closeUnneeded();
      this.switched.fire();
    }
    this.listChanged.fire();
    return conversation;
  }

  /** Lets the server free the conversations that are out of view, with no work, news or jobs. */
  private closeUnneeded(): void {
    const isUnneeded = (other: Conversation) =>
      other !== this.current && other.isAtRest && !other.unseenEnding && !other.hasJobs;
    this.inOrder(async () => {
      for (const other of this.known.values()) {
        if (other.isStale || !isUnneeded(other)) continue;
        await this.close(other);
        if (other.title === "") this.known.delete(other.id);
      }
      const oldest = latestFirst(this.others).filter(isUnneeded).slice(MOST_UNNEEDED);
      for (const { id } of oldest) this.known.delete(id);
      this.listChanged.fire();
    }).catch((error: unknown) => this.server.log.appendLine(messageOf(error)));
  }

  /** `og/close` would cancel a turn whose first event is still on its way, so this asks first. */
  private async close(conversation: Conversation): Promise<void> {
    const { busy, approvals } = await this.server.request("og/session", targetOf(conversation));
    if (busy || approvals.length > 0) return;
    // Its items get other ids when it is opened again.
    conversation.items.clear();
    conversation.isStale = true;
    await this.server.request("og/close", targetOf(conversation));
  }

  private remember(): void {
    const { current } = this;
    if (!current) return;
    // A terminal goes on with its own once this window has gone, and another window may have a closed one.
    const others = this.others.filter(({ wasShown, isStale }) => wasShown && !isStale);
    this.memory.keepConversations(kept(current), others.map(kept));
  }

  private forget(): void {
    const { current } = this;
    if (current?.title) this.interrupted = current;
    this.known.clear();
    this.models.clear();
    this.current = undefined;
    if (current) this.switched.fire();
    this.listChanged.fire();
  }

  /** Brings back the conversations that were open before the server restarted or the window reloaded. */
  private async reopen(): Promise<void> {
    const { conversation: last, others } = this.memory;
    const wasPlanning = last?.isPlanning === true;
    this.problem = undefined;
    this.changed.fire();
    for (const other of others.filter(canReopen)) {
      await this.bringBack(other).catch((error: unknown) => this.server.log.appendLine(messageOf(error)));
    }
    try {
      if (canReopen(last)) this.show(await this.bringBack(last));
      else if (wasPlanning) await this.beginPlanning();
    } catch (error) {
      this.problem = cannotReopen(messageOf(error));
    }
    this.listChanged.fire();
  }

  private async bringBack({ sessionId, uri, busy }: KeptConversation): Promise<Conversation> {
    const session = await this.server.request("og/session", { sessionId, uri });
    const conversation = this.adopt(session, vscode.Uri.parse(uri));
    conversation.wasShown = true;
    if (busy) conversation.unseenEnding = "stopped";
    return conversation;
  }

  /** og has saved nothing of a conversation with no prompt, not even its mode. */
  private async beginPlanning(): Promise<void> {
    const conversation = await this.showAnswer("og/new");
    await this.server.request("og/mode", { ...targetOf(conversation), mode: "plan" });
  }

  private async reopened(): Promise<void> {
    await this.server.settled();
    await this.reopening;
  }
}

export function targetOf({ id, folder }: Conversation): TargetParams {
  return { sessionId: id, uri: folder?.toString() };
}

function latestFirst(conversations: Conversation[]): Conversation[] {
  return conversations.toSorted((a, b) => b.usedAt - a.usedAt);
}

function kept({ id, title, folder, busy, mode }: Conversation): KeptConversation {
  return {
    uri: folder?.toString() ?? "",
    sessionId: title ? id : undefined,
    busy,
    isPlanning: mode === "plan",
  };
}

/** Not if it was never saved, or its folder has left the workspace. */
function canReopen(conversation: KeptConversation | undefined): conversation is KeptConversation {
  return conversation?.sessionId !== undefined && folderOf(vscode.Uri.parse(conversation.uri)) !== undefined;
}
