// Goes back to before a turn: in the same conversation, or in a fork of it.

import * as vscode from "vscode";
import { type Conversations, targetOf } from "./conversations";
import type { TargetParams } from "./protocol";
import type { Server } from "./server";

interface TurnItem extends vscode.QuickPickItem {
  turn?: number;
}

const ways = [
  {
    label: "Rewind the conversation and the files",
    detail: "og's changes from that turn on are taken back. Your own work stays.",
    files: true,
  },
  { label: "Rewind, and keep the files", detail: "Only the conversation goes back.", files: false },
];

/** With no `turn`, it asks for one. The `rewound` event then brings the history and the prompt. */
export async function rewind(server: Server, conversations: Conversations, turn?: number): Promise<boolean> {
  const title = "og: Rewind";
  const target = begunTarget(conversations);
  turn ??= (await pickTurn(title, await turnItems(server, target)))?.turn;
  if (turn === undefined) return false;
  const way = await vscode.window.showQuickPick(ways, {
    title: `${title} to Before Turn ${turn}`,
    placeHolder: "Redo takes a rewind back",
  });
  if (way) await server.request("og/rewind", { ...target, turn, files: way.files });
  return way !== undefined;
}

export async function fork(server: Server, conversations: Conversations, turn?: number): Promise<boolean> {
  const { folder } = conversations;
  const target = begunTarget(conversations);
  if (turn === undefined) {
    const whole = { label: "The whole conversation" };
    const item = await pickTurn("og: Fork", [whole, ...(await turnItems(server, target))]);
    if (!item) return false;
    turn = item.turn;
  }
  const { sessionId } = await server.request("og/fork", { ...target, turn });
  await conversations.open(sessionId, folder);
  return true;
}

function begunTarget({ current }: Conversations): TargetParams {
  if (!current?.promptTurns.length) throw new Error("This conversation has no turn to go back to.");
  return targetOf(current);
}

async function turnItems(server: Server, target: TargetParams): Promise<TurnItem[]> {
  const { turns } = await server.request("og/session", target);
  return turns.toReversed().map(({ turn, prompt }) => ({
    label: prompt.replace(/\s+/g, " "),
    description: `before turn ${turn}`,
    turn,
  }));
}

function pickTurn(title: string, items: TurnItem[]): Thenable<TurnItem | undefined> {
  return vscode.window.showQuickPick(items, { title, placeHolder: "The latest turn is first" });
}
