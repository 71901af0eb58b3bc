// Accept and reject, above each hunk in the diff editor.

import * as vscode from "vscode";
import { hasTextDiff } from "../approvals";
import type { HunkView } from "../protocol";
import { count, obstacles, quoted, UNNOTICED, visible } from "../text";
import { type Choice, proposedPlaces } from "./choice";
import type { LensSource } from "./guarded-lenses";
import type { Previews } from "./previews";

export function hunkLenses(previews: Previews): LensSource {
  return {
    onDidChangeCodeLenses: previews.onDidLoad,
    provideCodeLenses(document) {
      const choice = previews.choiceIn(document.uri);
      if (!choice) return [];
      return proposedPlaces(choice.file).flatMap(({ hunk, first, isBelowRemoval }) => {
        const range = document.validateRange(new vscode.Range(first, 0, first, 0));
        const commands = actions({ ...choice, hunk }, hunk);
        if (hunk.noticed === false) commands.push({ title: `$(warning)\u00a0${UNNOTICED}`, command: "" });
        if (isBelowRemoval)
          commands.push({ title: `Removes ${count(hunk.lineCount, "line")} above`, command: "" });
        if (choice.owner) commands.push({ title: `From ${quoted(choice.owner)}`, command: "" });
        return commands.map((command) => new vscode.CodeLens(range, command));
      });
    },
  };
}

function actions(choice: Choice, hunk: HunkView): vscode.Command[] {
  const action = (title: string, name: string) => ({ title, command: `og.ui.${name}`, arguments: [choice] });
  const reject = action("Reject", "rejectHunk");
  const obstacle = obstacles[hunk.state];
  if (obstacle) {
    const redo =
      hunk.state === "conflict"
        ? [action("Ask the model to redo", "rebase"), action("Show edit", "showConflicts")]
        : [];
    return [reject, ...redo, { title: obstacle, command: "" }];
  }
  const accept = {
    edit: "Accept",
    create: "Accept new file",
    delete: "Accept deletion",
    rename: `Accept rename to ${visible(hunk.to ?? "")}`,
    binary: "Accept binary change",
    mode: "Accept mode change",
    link: "Accept link change",
  }[hunk.operation];
  const all = [action(accept, "acceptHunk"), reject, action("Reject with a reason…", "rejectWithReason")];
  // A diff of text has no other place to say what the mode becomes.
  const isInTextDiff = hunk.operation === "mode" && choice.file && hasTextDiff(choice.file);
  return isInTextDiff
    ? [{ title: visible(hunk.diff.trim().replaceAll("\n", ", ")), command: "" }, ...all]
    : all;
}
