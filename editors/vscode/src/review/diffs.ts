// Opens and closes the diff editors, and finds the hunk at the cursor.

import { posix } from "node:path";
import * as vscode from "vscode";
import { hasTextDiff, isFolded } from "../approvals";
import type { Conversations } from "../conversations";
import type { HunkView } from "../protocol";
import { quoted } from "../text";
import { type Choice, type FileChoice, proposedPlaces } from "./choice";
import {
  absentUri,
  conflictsIn,
  conflictsUri,
  documentOf,
  type OwnedFile,
  previewUri,
  SCHEME,
} from "./previews";

export async function openDiff(
  place: OwnedFile & { hunk?: HunkView },
  conversations: Conversations,
): Promise<void> {
  const { sessionId, file, hunk } = place;
  const isNew = file.hunks.some(({ operation }) => operation === "create");
  const line = proposedPlaces(file).find((other) => !hunk || other.hunk.id === hunk.id)?.first ?? 0;
  const selection = new vscode.Range(line, 0, line, 0);
  if (!hasTextDiff(file)) {
    await vscode.window.showTextDocument(previewUri(place), { selection });
    if (isFolded(file)) await vscode.commands.executeCommand("editor.fold", { selectionLines: [0] });
    return;
  }
  const owner = conversations.ownerTitle(sessionId);
  await vscode.commands.executeCommand(
    "vscode.diff",
    isNew || !(await documentOf(file)) ? absentUri(place) : vscode.Uri.parse(file.uri),
    previewUri(place),
    `${posix.basename(file.path)} (proposed)${owner ? ` in ${quoted(owner)}` : ""}`,
    { selection },
  );
}

/** Closes the diffs of files that have nothing left to decide. */
export class DiffCloser {
  private lastDecidedIn?: OwnedFile;

  constructor(private readonly conversations: Conversations) {}

  /** A user who finishes a file in its diff goes on to the next file of that proposal. */
  note({ inDiff, sessionId, file }: Choice): void {
    this.lastDecidedIn = inDiff && file ? { sessionId, file } : undefined;
  }

  async closeDecided(): Promise<void> {
    const { tabGroups } = vscode.window;
    if (!this.lastDecidedIn && !tabGroups.all.some(({ tabs }) => tabs.some(previewIn))) return;
    const files = this.conversations.listed.flatMap(
      ({ id, edits }) => edits?.files.map((file) => ({ sessionId: id, file })) ?? [],
    );
    const undecided = new Set(files.map((file) => previewUri(file).toString()));
    for (const owned of files.filter(({ file }) => conflictsIn(file).length > 0)) {
      undecided.add(conflictsUri(owned).toString());
    }
    const isDecided = (tab: vscode.Tab) => {
      const preview = previewIn(tab);
      return preview !== undefined && !undecided.has(preview);
    };
    const active = tabGroups.activeTabGroup.activeTab;
    const last = this.lastDecidedIn;
    if (last && !undecided.has(previewUri(last).toString())) {
      this.lastDecidedIn = undefined;
      const isThere = active && previewIn(active) === previewUri(last).toString();
      // VS Code closes the diff of a renamed file by itself.
      const isRenamed = last.file.hunks.some(({ operation }) => operation === "rename");
      const next = files.find(({ sessionId }) => sessionId === last.sessionId);
      if (next && (isThere || isRenamed)) await openDiff(next, this.conversations);
    }
    await tabGroups.close(tabGroups.all.flatMap((group) => group.tabs).filter(isDecided), true);
  }
}

function previewIn({ input }: vscode.Tab): string | undefined {
  const shown = input instanceof vscode.TabInputTextDiff ? input.modified : undefined;
  const uri = input instanceof vscode.TabInputText ? input.uri : shown;
  return uri?.scheme === SCHEME ? uri.toString() : undefined;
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
