// The status bar item: what og is doing, or what it needs.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import { spendingInFull, tokenUse } from "./cost";
import type { Server } from "./server";
import { count, hunkCount } from "./text";

interface Status {
  text: string;
  needsUser?: boolean;
  command?: string | vscode.Command;
}

export function showStatus(server: Server, conversations: Conversations): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "og";
  const update = () => {
    const { text, needsUser, command } = statusOf(server, conversations);
    item.text = text;
    item.command = command ?? "og.ui.focusChat";
    item.backgroundColor = needsUser ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.tooltip = server.problem?.text ?? tooltipOf(conversations);
  };
  update();
  item.show();
  return vscode.Disposable.from(item, conversations.onDidChange(update));
}

/** What needs the user comes first, whichever conversation it is in. */
function statusOf({ problem }: Server, { current, others, listed }: Conversations): Status {
  if (problem) return { text: "$(circle-slash) og" };
  const waiting = [current, ...others].find((conversation) => conversation?.question);
  if (waiting) {
    const command = { title: "Show", command: "og.ui.showConversation", arguments: [waiting.id] };
    return { text: "$(bell-dot) og: waiting for you", needsUser: true, command };
  }
  const running = listed.filter(({ busy }) => busy).length;
  if (running === 1 && current?.busy) {
    const wait = current.checks.some((check) => check.running) ? "waiting" : "waiting for the model";
    return { text: `$(loading~spin) og: ${current.delay ? wait : current.activity}` };
  }
  if (running > 0) return { text: `$(loading~spin) og: ${running} running` };
  const hunks = hunkCount(...listed.map(({ edits }) => edits));
  if (hunks > 0) return { text: `$(diff) og: ${count(hunks, "hunk")}`, command: "og.ui.review" };
  const verdict = current?.checkReport[0];
  if (verdict?.level === "failed") return { text: `$(error) og: ${verdict.text}` };
  return { text: "$(comment-discussion) og" };
}

function tooltipOf({ current }: Conversations): string {
  const { delay, context, usage } = current ?? {};
  const lines = [delay, context && `${context.model}: ${tokenUse(context)}`, usage && spendingInFull(usage)];
  return lines.filter(Boolean).join("\n") || "Open og's chat";
}
