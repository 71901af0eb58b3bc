// The changes that are already in the files. Each batch is a read-only diff, to keep or revert by hunk.

import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import type { AppliedHunk, BatchView, FileDiff } from "../protocol";
import type { Server } from "../server";
import { visible } from "../text";
import type { LensSource } from "./guarded-lenses";
import { deletionsFirst } from "./order";

export const APPLIED_SCHEME = "og-applied";

/** Each lens slows the editor down. The keys work on every hunk. */
const MOST_LENSES = 500;
const HELP = "Each hunk stays unless you revert it. Alt+Y keeps the one at the cursor, and Alt+N reverts it.";

export interface AppliedChoice {
  sessionId: string;
  batch: number;
  file: FileDiff;
  hunk: AppliedHunk;
  /** It was made in the batch's document. */
  inDiff?: boolean;
}

/** A hunk with the lines that it takes up in its batch's document, from its heading on. */
interface Place {
  choice: AppliedChoice;
  first: number;
  last: number;
}

export class Applied implements vscode.TextDocumentContentProvider, LensSource {
  private cached?: Promise<BatchView[]>;
  private readonly places = new Map<string, Place[]>();
  /** The user's own tick marks. The server has no use for them. */
  private readonly kept = new Set<string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly relabelled = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly onDidChangeCodeLenses = this.relabelled.event;

  constructor(
    private readonly server: Server,
    private readonly conversations: Conversations,
  ) {}

  /** The current conversation's batches that have not been undone, oldest first. */
  async batches(): Promise<BatchView[]> {
    return (await this.allBatches()).filter(({ undone }) => !undone);
  }

  /** Forgets the batches, so that the next look asks the server again. */
  invalidate(): void {
    this.cached = undefined;
  }

  refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === APPLIED_SCHEME) this.changed.fire(uri);
    }
  }

  /** Opens a hunk's batch at that hunk, or else the latest batch at its first hunk that stands. */
  async open(choice?: AppliedChoice): Promise<void> {
    const sessionId = this.conversations.current?.id;
    const batch = choice?.batch ?? (await this.batches()).at(-1)?.seq;
    if (!sessionId || batch === undefined) throw new Error("This conversation has changed no file yet.");
    const editor = await vscode.window.showTextDocument(batchUri(sessionId, batch));
    const places = this.placesIn(editor.document);
    const isWanted = (place: Place) =>
      choice ? keyOf(place.choice) === keyOf(choice) : !place.choice.hunk.reverted;
    moveTo(editor, places.find(isWanted));
  }

  keep(choice = this.choiceAtCursor()): void {
    if (!choice) return;
    this.kept.add(keyOf(choice));
    this.relabelled.fire();
    this.moveBelow(choice);
  }

  async revert(choice = this.choiceAtCursor()): Promise<void> {
    if (!choice) return;
    const { sessionId, batch, hunk } = choice;
    this.moveBelow(choice);
    if (!hunk.reverted) await this.server.request("og/revert", { sessionId, batch, hunks: [hunk.id] });
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const sessionId = this.conversations.current?.id ?? "";
    const batches = await this.allBatches();
    const batch = batches.find(({ seq }) => batchUri(sessionId, seq).toString() === uri.toString());
    const { text, places } = batch
      ? layOut(sessionId, batch)
      : { text: "These changes belong to another conversation.", places: [] };
    this.places.set(uri.toString(), places);
    this.relabelled.fire();
    return text;
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    return this.placesIn(document)
      .slice(0, MOST_LENSES)
      .flatMap(({ choice, first }) => {
        const range = document.validateRange(new vscode.Range(first, 0, first, 0));
        return this.actions(choice).map((command) => new vscode.CodeLens(range, command));
      });
  }

  private async allBatches(): Promise<BatchView[]> {
    const sessionId = this.conversations.current?.id;
    if (!sessionId) return [];
    this.cached ??= this.server.request("og/changes", { sessionId }).then(({ batches }) => batches);
    return this.cached;
  }

  private actions(choice: AppliedChoice): vscode.Command[] {
    if (choice.hunk.reverted) return [{ title: "Reverted", command: "" }];
    const keep = { title: "Keep", command: "og.ui.keepHunk", arguments: [choice] };
    const revert = { title: "Revert", command: "og.ui.revertHunk", arguments: [choice] };
    return [this.kept.has(keyOf(choice)) ? { title: "Kept", command: "" } : keep, revert];
  }

  private placesIn(document: vscode.TextDocument): Place[] {
    return this.places.get(document.uri.toString()) ?? [];
  }

  private choiceAtCursor(): AppliedChoice | undefined {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return undefined;
    const { line } = editor.selection.active;
    return this.placesIn(editor.document).find(({ first, last }) => first <= line && line <= last)?.choice;
  }

  private moveBelow(choice: AppliedChoice): void {
    const editor = vscode.window.activeTextEditor;
    if (!editor) return;
    const places = this.placesIn(editor.document);
    const index = places.findIndex((place) => keyOf(place.choice) === keyOf(choice));
    if (index >= 0) moveTo(editor, places[index + 1]);
  }
}

export function isDeletion({ diff }: FileDiff): boolean {
  return diff.includes("\ndeleted file mode ");
}

function layOut(sessionId: string, { seq, files, undone }: BatchView): { text: string; places: Place[] } {
  const sections = [`${HELP} /undo ${seq} takes back the whole change.`];
  const places: Place[] = [];
  let last = 0;
  for (const file of deletionsFirst(files, isDeletion)) {
    for (const hunk of file.hunks) {
      const heading = `=== ${visible(file.path).replaceAll("\n", " ")}:${hunk.line + 1}`;
      const section = `${heading}\n${visible(hunk.diff.replaceAll("\r\n", "\n")).replace(/\n$/, "")}`;
      const first = last + 2;
      last = first + section.split("\n").length - 1;
      sections.push(section);
      places.push({
        choice: {
          sessionId,
          batch: seq,
          file,
          hunk: { ...hunk, reverted: hunk.reverted || undone },
          inDiff: true,
        },
        first,
        last,
      });
    }
  }
  return { text: sections.join("\n\n"), places };
}

function batchUri(sessionId: string, batch: number): vscode.Uri {
  return vscode.Uri.from({ scheme: APPLIED_SCHEME, path: `/Change ${batch}.diff`, query: sessionId });
}

function keyOf({ sessionId, batch, hunk }: AppliedChoice): string {
  return `${sessionId}/${batch}/${hunk.id}`;
}

function moveTo(editor: vscode.TextEditor, place: Place | undefined): void {
  if (!place) return;
  editor.selection = new vscode.Selection(place.first, 0, place.first, 0);
  const range = new vscode.Range(place.first, 0, place.last, 0);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}
