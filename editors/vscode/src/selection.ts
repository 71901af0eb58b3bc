// The part of a file that a prompt is about.

import * as vscode from "vscode";
import type { PromptParams } from "./protocol";
import { isProposedText } from "./review/previews";

export interface Selection {
  uri: vscode.Uri;
  range: vscode.Range;
  /** Empty for a bare cursor. */
  text: string;
  /** It is on a diff's proposed side, so the file does not hold this text. */
  isProposed: boolean;
}

export function activeSelection(): Selection | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const { document, selection: range } = editor;
  const isProposed = isProposedText(document.uri);
  if (!isProposed && !["file", "untitled"].includes(document.uri.scheme)) return undefined;
  const uri = isProposed ? document.uri.with({ scheme: "file", query: "" }) : document.uri;
  return { uri, range, text: document.getText(range), isProposed };
}

export function labelOf({ uri, range: { start, end }, isProposed }: Selection): string {
  const [first, last] = [start.line + 1, end.character === 0 ? end.line : end.line + 1];
  const lines = last > first ? `${first}-${last}` : first;
  return `${vscode.workspace.asRelativePath(uri, false)}:${lines}${isProposed ? " (proposed)" : ""}`;
}

/** The prompt names the selection in its own words, so that the chat and its history show it. */
export function promptAbout(selection: Selection | undefined, words: string): PromptParams {
  if (!selection) return { text: words };
  // Whatever follows a slash command is taken for its arguments.
  const isNamed = selection.text !== "" && !/^\/[\w:-]+(\s|$)/.test(words);
  const text = isNamed ? `${words}\n${labelOf(selection)}` : words;
  if (selection.isProposed && !isNamed) return { text };
  const range = { start: plain(selection.range.start), end: plain(selection.range.end) };
  return { uri: selection.uri.toString(), text, range, selection: selection.text || undefined };
}

function plain({ line, character }: vscode.Position): { line: number; character: number } {
  return { line, character };
}
