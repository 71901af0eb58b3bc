// The status bar item: what og is doing, or what it needs.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Server } from "./server";
import { count, hunkCount, tokenUse } from "./text";

interface Status {
  text: string;
  needsUser?: boolean;
  command?: string;
}

export function showStatus(server: Server, conversations: Conversations): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "og";
  const update = () => {
    const { text, needsUser, command } = statusOf(server, conversations);
    const usage = conversations.current?.usage;
    item.text = text;
    item.command = command ?? "og.ui.focusChat";
    item.backgroundColor = needsUser ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.tooltip = server.problem?.text ?? (usage ? `${usage.model}: ${tokenUse(usage)}` : "Open og's chat");
  };
  update();
  item.show();
  return vscode.Disposable.from(item, conversations.onDidChange(update));
}

function statusOf({ problem }: Server, { current }: Conversations): Status {
  if (problem) return { text: "$(circle-slash) og" };
  if (current?.question) return { text: "$(bell-dot) og: waiting for you", needsUser: true };
  if (current?.busy) return { text: `$(loading~spin) og: ${current.activity}` };
  if (current?.edits) {
    return { text: `$(diff) og: ${count(hunkCount(current.edits), "hunk")}`, command: "og.ui.review" };
  }
  return { text: "$(comment-discussion) og" };
}
