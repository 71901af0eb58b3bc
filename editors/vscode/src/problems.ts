// Why og may not be running, each with its way out.

import type { Problem } from "./chat/messages";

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
  remedies: [
    { title: "Restart", command: "og.ui.restart" },
    { title: "Show Log", command: "og.ui.showLog" },
  ],
};

export function cannotRun(program: string, error: NodeJS.ErrnoException): Problem {
  const cause = error.code === "ENOENT" ? "was not found" : `does not run (${error.message.trim()})`;
  return {
    text:
      `The program "${program}" ${cause}. Install it with "cargo install --path ." in og's source folder, ` +
      "or set og.path to where it is.",
    remedies: [
      { title: "Try Again", command: "og.ui.restart" },
      { title: "Open Settings", command: "og.ui.openSettings" },
    ],
  };
}
