// Opens and closes the diff editors, and finds the hunk at the cursor.

import { posix } from "node:path";
import * as vscode from "vscode";
import { hasTextDiff } from "../approvals";
import type { EditsApproval, FileView, HunkView } from "../protocol";
import { type Choice, type FileChoice, proposedPlaces } from "./choice";
import { absentUri, documentOf, previewUri, SCHEME } from "./previews";

export async function openDiff(file: FileView, hunk?: HunkView): Promise<void> {
  const isNew = file.hunks.some(({ operation }) => operation === "create");
  const line = proposedPlaces(file).find((place) => !hunk || place.hunk.id === hunk.id)?.first ?? 0;
  const selection = new vscode.Range(line, 0, line, 0);
  if (!hasTextDiff(file)) {
    await vscode.window.showTextDocument(previewUri(file), { selection });
    return;
  }
  await vscode.commands.executeCommand(
    "vscode.diff",
    isNew || !(await documentOf(file)) ? absentUri(file) : vscode.Uri.parse(file.uri),
    previewUri(file),
    `${posix.basename(file.path)} (proposed)`,
    { selection },
  );
}

/** Closes the diffs of files that have nothing left to decide. */
export class DiffCloser {
  private lastDecidedIn?: string;

  /** A user who finishes a file in its diff goes on to the next file. */
  note({ inDiff, file }: Choice): void {
    this.lastDecidedIn = inDiff && file ? previewUri(file).toString() : undefined;
  }

  async closeDecided(edits: EditsApproval | undefined): Promise<void> {
    const { tabGroups } = vscode.window;
    if (!tabGroups.all.some(({ tabs }) => tabs.some(previewIn))) return;
    const undecided = new Set(edits?.files.map((file) => previewUri(file).toString()));
    const isDecided = (tab: vscode.Tab) => {
      const preview = previewIn(tab);
      return preview !== undefined && !undecided.has(preview);
    };
    const [active, next] = [tabGroups.activeTabGroup.activeTab, edits?.files[0]];
    if (active && isDecided(active) && previewIn(active) === this.lastDecidedIn) {
      this.lastDecidedIn = undefined;
      if (next) await openDiff(next);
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
