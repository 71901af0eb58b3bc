// Opens and closes the diff editors, and finds the hunk at the cursor.

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Edits, Hunk, ProposedFile } from "../protocol";
import { type FileChoice, proposedPlaces } from "./choice";
import { absentUri, previewUri, SCHEME } from "./previews";

export async function openDiff(file: ProposedFile, hunk?: Hunk, preserveFocus = false): Promise<void> {
  const isNew = file.hunks.some(({ operation }) => operation === "create");
  const line = proposedPlaces(file).find((place) => !hunk || place.hunk.id === hunk.id)?.first ?? 0;
  await vscode.commands.executeCommand(
    "vscode.diff",
    isNew ? absentUri(file) : vscode.Uri.parse(file.uri),
    previewUri(file),
    `${posix.basename(file.path)} (proposed)`,
    { selection: new vscode.Range(line, 0, line, 0), preserveFocus },
  );
}

/**
 * Closes the diffs of files that have nothing left to decide. If the user is looking at one,
 * the next file takes its place. A diff is read-only, so nobody is typing there.
 */
export async function closeDecidedDiffs(edits: Edits | undefined): Promise<void> {
  const open = new Set(edits?.files.map((file) => previewUri(file).toString()));
  const isDecided = (tab?: vscode.Tab) =>
    tab?.input instanceof vscode.TabInputTextDiff &&
    tab.input.modified.scheme === SCHEME &&
    !open.has(tab.input.modified.toString());
  const { tabGroups } = vscode.window;
  const next = edits?.files[0];
  if (next && isDecided(tabGroups.activeTabGroup.activeTab)) await openDiff(next, undefined, true);
  await tabGroups.close(tabGroups.all.flatMap((group) => group.tabs).filter(isDecided), true);
}

/** The hunk at or below the cursor. One that is out of sight is scrolled to, and not yet chosen. */
export function hunkAtCursor(editor: vscode.TextEditor, choice: FileChoice): FileChoice | undefined {
  const places = proposedPlaces(choice.file);
  const place = places.find(({ last }) => last >= editor.selection.active.line) ?? places.at(-1);
  if (!place) return undefined;
  const range = editor.document.validateRange(new vscode.Range(place.first, 0, place.last, 0));
  if (editor.visibleRanges.some((inSight) => inSight.intersection(range)))
    return { ...choice, hunk: place.hunk };
  editor.selection = new vscode.Selection(range.start, range.start);
  editor.revealRange(range, vscode.TextEditorRevealType.InCenter);
  return undefined;
}
