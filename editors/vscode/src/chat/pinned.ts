// A selection that stays on its text while the user edits the file.

import * as vscode from "vscode";
import { labelOf, type Selection } from "../selection";

/** Offsets in a document. */
interface Span {
  start: number;
  end: number;
}

export class PinnedSelection {
  /** Absent while the text is not in the file. */
  private span?: Span;

  constructor(
    private selection: Selection,
    document: vscode.TextDocument,
  ) {
    this.span = {
      start: document.offsetAt(selection.range.start),
      end: document.offsetAt(selection.range.end),
    };
    if (!selection.isProposed && document.getText(selection.range) !== selection.text)
      this.moveTo(document, undefined);
  }

  get label(): string {
    return `${labelOf(this.selection)}${this.span ? "" : " (no longer there)"}`;
  }

  follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (this.selection.isProposed || document.uri.toString() !== this.selection.uri.toString()) return;
    this.moveTo(document, contentChanges.reduce(spanAfter, this.span));
  }

  /** The selection as it is now. A file that was closed may have changed with no event. */
  async read(): Promise<Selection> {
    const { uri, range, text, isProposed } = this.selection;
    if (isProposed) return this.selection;
    const document = await vscode.workspace.openTextDocument(uri);
    if (document.getText(range) !== text) this.moveTo(document, undefined);
    if (this.span) return this.selection;
    throw new Error("The selected text is no longer in its file. Select it again, or leave it out.");
  }

  /** With no span, it looks for the text, which may have been moved or brought back. */
  private moveTo(document: vscode.TextDocument, span: Span | undefined): void {
    this.span = span ?? onlySpanOf(this.selection.text, document.getText());
    if (!this.span) return;
    const range = new vscode.Range(document.positionAt(this.span.start), document.positionAt(this.span.end));
    this.selection = { ...this.selection, range, text: document.getText(range) };
  }
}

/** There is none after a change that replaces the whole span, or crosses one of its ends. */
function spanAfter(span: Span | undefined, change: vscode.TextDocumentContentChangeEvent): Span | undefined {
  if (!span) return undefined;
  const { rangeOffset: start, rangeLength: length } = change;
  const growth = change.text.length - length;
  if (start + length <= span.start) return { start: span.start + growth, end: span.end + growth };
  if (start >= span.end) return span;
  const isInside = start >= span.start && start + length <= span.end && length < span.end - span.start;
  return isInside ? { start: span.start, end: span.end + growth } : undefined;
}

function onlySpanOf(part: string, text: string): Span | undefined {
  const start = text.indexOf(part);
  return start >= 0 && start === text.lastIndexOf(part) ? { start, end: start + part.length } : undefined;
}
