import type { Approval, EditsApproval } from "./protocol";

/** A conversation has at most one approval of edits. */
export function editsAmong(approvals: Approval[]): EditsApproval | undefined {
  return approvals.find((approval) => approval.kind === "edits");
}
