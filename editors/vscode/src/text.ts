// Wording that the extension and the chat page share.

import type { ConversationState, EditsApproval, HunkState } from "./protocol";

/** Spells out the characters that could hide part of a command, or reorder it. */
export function visible(text: string): string {
  return text.replace(/(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `<U+${code.padStart(4, "0")}>`;
  });
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function hunkCount(...proposals: (EditsApproval | undefined)[]): number {
  return proposals.flatMap((edits) => edits?.files ?? []).flatMap((file) => file.hunks).length;
}

/** A conversation's title, short enough to stand in a sentence. */
export function quoted(title: string): string {
  return `“${visible(title.replace(/^(.{27}).{2,}$/su, "$1…"))}”`;
}

/** A conversation's state for a list. One that is at rest has no text. */
export function stateOf(state: ConversationState, hunks: number): { icon: string; text: string } {
  if (state === "waiting") return { icon: "bell-dot", text: "waiting for you" };
  if (state === "running") return { icon: "loading~spin", text: "running" };
  if (hunks > 0) return { icon: "diff", text: `${count(hunks, "hunk")} pending` };
  return { icon: "comment", text: "" };
}

export const UNNOTICED = "no check notices this";

/** The lines that a diff adds and removes. */
export function size(diff: string): string {
  const lines = (sign: string) => diff.split("\n").filter((line) => line.startsWith(sign)).length;
  return `+${lines("+")} −${lines("-")}`;
}

/** Why a hunk cannot be accepted, and what to do about it. */
export const obstacles: Record<HunkState, string | undefined> = {
  pending: undefined,
  conflict: "Conflict: these lines changed after the proposal",
  held: "Held: the file changed on disk. Reload it with File: Revert File",
};

export function messageOf(error: unknown): string {
  return capitalized(error instanceof Error ? error.message : String(error));
}

/** The server's phrases begin in lower case. A name or a path at the start stays as it is. */
export function capitalized(phrase: string): string {
  return phrase.replace(/^(?!og\b)[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}
