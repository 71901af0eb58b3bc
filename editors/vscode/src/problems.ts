// What can go wrong, each with the buttons that mend it. The extension and the chat page share these.

import type { Problem, Remedy } from "./chat/messages";
import type { EndingItem, NoticeRemedy, Remedy as RemedyName } from "./protocol";

export const pickModel: Remedy = { title: "Pick Model", command: "og.ui.pickModel" };
export const setApiKey: Remedy = { title: "Set API Key", command: "og.ui.setApiKey" };
const showLog: Remedy = { title: "Show Log", command: "og.ui.showLog" };
const openSettings: Remedy = { title: "Open Settings", command: "og.ui.openSettings" };
const tryAgain: Remedy = { title: "Try Again", command: "og.ui.restart" };

/** An error that is reported with its remedies. */
export class ProblemError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.text);
  }
}

export const noFolder: Problem = {
  text: "og works on a folder, and none is open.",
  remedies: [{ title: "Open Folder", command: "vscode.openFolder" }],
};

export const untrusted: Problem = {
  text: "og does not start in Restricted Mode. Trust this folder to use it.",
  remedies: [{ title: "Manage Workspace Trust", command: "workbench.trust.manage" }],
};

export const stopped: Problem = {
  text: "The og server has stopped. Read its log for the cause, then restart it.",
  remedies: [{ title: "Restart", command: "og.ui.restart" }, showLog],
};

export function cannotRun(program: string, error: Error & { code?: string }): Problem {
  const cause = error.code === "ENOENT" ? "was not found" : `does not run (${error.message.trim()})`;
  return {
    text:
      `The program "${program}" ${cause}. Install it with "cargo install --path ." in og's source folder, ` +
      "or set og.path to where it is.",
    remedies: [tryAgain, openSettings],
  };
}

/** There is none if the two agree in their first two numbers, and so speak one protocol. */
export function versionMismatch(program: string, own: string): Problem | undefined {
  const series = (version: string) => version.split(".", 2).join(".");
  if (series(program) === series(own)) return undefined;
  return {
    text:
      `This extension needs og ${series(own)}, but the program's version is ${program}. ` +
      "Install both from the same source folder, or set og.path to the matching program.",
    remedies: [tryAgain, openSettings],
  };
}

export function cannotReopen(cause: string): Problem {
  return {
    text: `The last conversation could not be opened. ${cause}`,
    remedies: [tryAgain, { title: "New Conversation", command: "og.ui.new" }],
  };
}

const turnRemedies: Partial<Record<RemedyName, Remedy[]>> = {
  login: [setApiKey],
  // A wrong address looks like a model that is not there.
  pickModel: [pickModel, openSettings],
  settings: [openSettings],
  continue: [{ title: "Continue", command: "og.ui.continue" }],
};

/** A notice in this editor's words. Reloading drops unsaved typing, so it gets no button. */
export function withRemedy(text: string, remedy: NoticeRemedy | undefined): Problem {
  switch (remedy?.kind) {
    case "save":
      return { text, remedies: [{ title: "Save", command: "og.ui.save" }] };
    case "reload":
      return { text: `${text} Reload with File: Revert File.`, remedies: [] };
    case "openJob":
      return { text, remedies: [{ title: "Open in Browser", command: "og.ui.openJob", args: [remedy.job] }] };
    default:
      return { text, remedies: [] };
  }
}

/** The log says more only of a failure, and not of a turn that was interrupted or reached a limit. */
export function failureOf({ error, reason, remedy }: EndingItem): Problem {
  const hasLog = reason === "failed" && remedy !== "continue";
  const remedies = [...((remedy && turnRemedies[remedy]) ?? []), ...(hasLog ? [showLog] : [])];
  return { text: error ?? "The turn stopped.", remedies };
}
