// The part of a file that a prompt is about.

import * as vscode from "vscode";
import type { Range } from "vscode-languageclient";

export interface Selection {
  label: string;
  place: { uri: string; range: Range };
}

export function activeSelection(): Selection | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !["file", "untitled"].includes(editor.document.uri.scheme)) return undefined;
  const { start, end } = editor.selection;
  const [first, last] = [start.line + 1, end.character === 0 ? end.line : end.line + 1];
  return {
    label: `${vscode.workspace.asRelativePath(editor.document.uri)}:${first}${last > first ? `-${last}` : ""}`,
    place: { uri: editor.document.uri.toString(), range: { start: plain(start), end: plain(end) } },
  };
}

function plain({ line, character }: vscode.Position) {
  return { line, character };
}
