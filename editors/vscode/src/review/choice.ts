// Hunks that the user points at, in the revision that they saw.

import { hasTextDiff } from "../approvals";
import type { DecideParams, EditsApproval, FileView, HunkView, Verdict } from "../protocol";
import { visible } from "../text";

export interface Choice {
  sessionId: string;
  edits: EditsApproval;
  /** Absent means every file. */
  file?: FileView;
  /** Absent means the whole file. */
  hunk?: HunkView;
  /** It was made in the diff editor. */
  inDiff?: boolean;
  /** The title of its conversation, where that has to be said. */
  owner?: string;
}

export type FileChoice = Choice & { file: FileView };

export function decision({ sessionId, edits, file, hunk }: Choice, verdict: Verdict): DecideParams {
  const hunks = (hunk ? [hunk] : file?.hunks)?.map(({ id }) => id);
  return { sessionId, approvalId: edits.id, revision: edits.revision, verdict, hunks };
}

/** What stands for a hunk in the preview of a file that has no diff of text. */
export function description(hunk: HunkView): string {
  return `${visible(hunk.diff.replaceAll("\r\n", "\n").trimEnd())}\n`;
}

/** A hunk with the lines that it takes up in its file's preview. */
export interface ProposedPlace {
  hunk: HunkView;
  first: number;
  last: number;
  /** It only removes lines, and the diff editor draws them above `first`. */
  isBelowRemoval?: boolean;
}

/** A hunk that only removes lines begins at the line above them, where that line is free. */
export function proposedPlaces(file: FileView): ProposedPlace[] {
  return placesOfNewText(file).map((place, index, places) => {
    const { operation, state, newText } = place.hunk;
    if (operation !== "edit" || state !== "pending" || newText !== "" || !hasTextDiff(file)) return place;
    const isFree = place.first - 1 > (places[index - 1]?.last ?? -1);
    return isFree ? { ...place, first: place.first - 1 } : { ...place, isBelowRemoval: true };
  });
}

function placesOfNewText(file: FileView): ProposedPlace[] {
  const isText = hasTextDiff(file);
  let shift = 0;
  return file.hunks.map((hunk) => {
    if (!isText) {
      const first = shift;
      shift += lineCount(description(hunk));
      return { hunk, first, last: shift - 1 };
    }
    if (hunk.operation !== "edit") return { hunk, first: 0, last: 0 };
    const first = hunk.line + shift;
    const lines = hunk.state === "pending" ? lineCount(hunk.newText) : hunk.lineCount;
    shift += lines - hunk.lineCount;
    return { hunk, first, last: first + Math.max(lines - 1, 0) };
  });
}

function lineCount(text: string): number {
  return text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g)?.length ?? 0;
}
