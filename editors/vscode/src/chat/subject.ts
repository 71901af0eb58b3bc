// What the next message is about: a pinned selection, or else the editor's selection or cursor.

import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import { folderOf } from "../folders";
import { activeSelection, labelOf, type Selection } from "../selection";
import { PinnedSelection } from "./pinned";

export class Subject {
  private pinned?: PinnedSelection;
  /** For each document, the selected text that was sent or left out. It counts again once it is selected anew. */
  private readonly dropped = new Map<string | undefined, string | undefined>();
  /** The selection that went with each prompt, by the prompt's whole text. */
  private readonly sent = new Map<string, { words: string; selection: Selection }>();
  private lastLabel?: string;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeLabel = this.changed.event;

  constructor(private readonly conversations: Conversations) {}

  /** A bare cursor has none. */
  get label(): string | undefined {
    if (this.pinned) return this.pinned.label;
    const selection = this.inEditor();
    return selection?.text ? labelOf(selection) : undefined;
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.window.onDidChangeActiveTextEditor(() => this.update()),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor: { document, selection }, kind }) => {
        // It has no kind when VS Code itself moves or restores the selection.
        const isNew =
          kind !== undefined && document.getText(selection) !== this.dropped.get(document.uri.toString());
        if (isNew) this.dropped.delete(document.uri.toString());
        this.update();
      }),
      vscode.workspace.onDidChangeTextDocument((event) => {
        this.pinned?.follow(event);
        this.update();
      }),
    );
  }

  /** Keeps the editor's selection for the next message, wherever the cursor goes meanwhile. */
  pin(): void {
    const [selection, editor] = [activeSelection(), vscode.window.activeTextEditor];
    if (selection?.text && editor) this.pinned = new PinnedSelection(selection, editor.document);
    this.update();
  }

  drop(): void {
    this.pinned = undefined;
    this.dropped.set(activeUri(), activeSelection()?.text);
    this.update();
  }

  noteSent(prompt: string, words: string, selection: Selection | undefined): void {
    if (selection?.text && !selection.isProposed) this.sent.set(prompt.trim(), { words, selection });
    this.drop();
  }

  /** Pins a rewound prompt's selection again, and gives the words that the user typed. */
  async recall(prompt: string): Promise<string> {
    const sent = this.sent.get(prompt);
    const document =
      sent && (await vscode.workspace.openTextDocument(sent.selection.uri).then(undefined, () => undefined));
    if (!sent || !document) return prompt;
    this.pinned = new PinnedSelection(sent.selection, document);
    this.update();
    return sent.words;
  }

  async read(): Promise<Selection | undefined> {
    return this.pinned ? this.pinned.read() : this.inEditor();
  }

  /** Text from outside the conversation's project is sent only when it is pinned. */
  private inEditor(): Selection | undefined {
    const selection = activeSelection();
    if (!selection || folderOf(selection.uri)?.toString() !== this.conversations.target.uri) return undefined;
    if (selection.text !== this.dropped.get(activeUri())) return selection;
    const { start } = selection.range;
    return { ...selection, range: new vscode.Range(start, start), text: "" };
  }

  private update(): void {
    const { label } = this;
    if (label === this.lastLabel) return;
    this.lastLabel = label;
    this.changed.fire();
  }
}

function activeUri(): string | undefined {
  return vscode.window.activeTextEditor?.document.uri.toString();
}
