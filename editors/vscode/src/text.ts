// Wording that the extension and the chat page share.

import type { EditsApproval, HunkState, UsageView } from "./protocol";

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

export function hunkCount(edits: EditsApproval): number {
  return edits.files.flatMap((file) => file.hunks).length;
}

export function tokenUse({ input, output, cached, left }: UsageView): string {
  const short = (tokens: number) => tokens.toLocaleString("en", { notation: "compact" });
  return `${short(input + output)} used · ${short(cached)} cached · ${short(left)} left`;
}

/** Why a hunk cannot be accepted, and what to do about it. */
export const obstacles: Record<HunkState, string | undefined> = {
  pending: undefined,
  conflict: "Conflict: these lines changed after the proposal. Undo that change, or reject the hunk",
  held: "Held: the file changed on disk. Reload it with File: Revert File",
};

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^(?!og\b)[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}
