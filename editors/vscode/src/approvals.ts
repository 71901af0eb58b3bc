import type { Approval, EditsApproval, FileView, HunkView } from "./protocol";

/** A conversation has at most one approval of edits. */
export function editsAmong(approvals: Approval[]): EditsApproval | undefined {
  return approvals.find((approval) => approval.kind === "edits");
}

/** The description of a binary file or a link that goes has no new side. */
export function isDeleted(file: FileView): boolean {
  return file.hunks.some(
    (hunk) => hunk.operation === "delete" || (isDescribed(hunk) && !/^\+/m.test(hunk.diff)),
  );
}

/** Such a hunk changes its file as a whole, and its `diff` only describes that. */
export function isDescribed({ operation }: HunkView): boolean {
  return operation === "binary" || operation === "mode" || operation === "link";
}

/** A generated file opens as its diff, folded under one line. */
export function isFolded({ generated = false, hunks }: FileView): boolean {
  return generated && hunks.length === 1;
}

/**
 * Whether a file is shown in the diff editor. A new mode does not stop that, but is no diff alone.
 * A deletion is not, since that editor would put its buttons below the whole file.
 */
export function hasTextDiff(file: FileView): boolean {
  const { hunks } = file;
  if (isFolded(file) || hunks.some(({ operation }) => operation === "delete")) return false;
  const described = hunks.filter(isDescribed);
  return described.length < hunks.length && described.every(({ operation }) => operation === "mode");
}
