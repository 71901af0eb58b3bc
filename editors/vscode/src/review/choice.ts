// Hunks that the user points at, in the revision that they saw.

import type { Decision, Edits, Hunk, ProposedFile, Verdict } from "../protocol";

export interface Choice {
  sessionId: string;
  edits: Edits;
  /** Absent means every file. */
  file?: ProposedFile;
  /** Absent means the whole file. */
  hunk?: Hunk;
  /** It was made in the diff editor. */
  inDiff?: boolean;
}

export type FileChoice = Choice & { file: ProposedFile };

export function decision({ sessionId, edits, file, hunk }: Choice, verdict: Verdict): Decision {
  const hunks = (hunk ? [hunk] : file?.hunks)?.map(({ id }) => id);
  return { sessionId, approvalId: edits.id, revision: edits.revision, verdict, hunks };
}

/** Each hunk with the lines that it takes up once the pending ones are applied. */
export function proposedPlaces(file: ProposedFile): { hunk: Hunk; first: number; last: number }[] {
  let shift = 0;
  return file.hunks.map((hunk) => {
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
