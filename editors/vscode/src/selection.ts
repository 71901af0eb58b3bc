// The part of a file that a prompt is about.

import * as vscode from "vscode";
import type { PromptParams } from "./protocol";
import { SCHEME } from "./review/previews";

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
  const isProposed = document.uri.scheme === SCHEME && !document.uri.query;
  if (!isProposed && !["file", "untitled"].includes(document.uri.scheme)) return undefined;
  const uri = isProposed ? document.uri.with({ scheme: "file" }) : document.uri;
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
  const uri = selection.uri.toString();
  // og reads a range from the file itself, so proposed text has to be quoted.
  if (selection.isProposed) return isNamed ? { uri, text: `${text}\n${fenced(selection.text)}` } : { text };
  return { uri, text, range: { start: plain(selection.range.start), end: plain(selection.range.end) } };
}

function fenced(text: string): string {
  let fence = "```";
  while (text.includes(fence)) fence += "`";
  return `${fence}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
}

function plain({ line, character }: vscode.Position): { line: number; character: number } {
  return { line, character };
}
