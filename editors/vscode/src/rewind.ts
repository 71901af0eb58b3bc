// Goes back to before a turn: in the same conversation, or in a fork of it.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import type { Server } from "./server";
import { quoted } from "./text";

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

/** With no `turn`, it asks for one. Events then bring the transcript and the prompt. */
export async function rewind(server: Server, conversations: Conversations, turn?: number): Promise<boolean> {
  const title = "og: Rewind";
  const { target } = conversations;
  turn ??= (await pickTurn(title, turnItems(conversations)))?.turn;
  if (turn === undefined) return false;
  const prompt = conversations.current?.turns.find((other) => other.turn === turn)?.text ?? "";
  const way = await vscode.window.showQuickPick(ways, {
    title: `${title} to Before ${quoted(prompt.replace(/\s+/g, " "))}`,
    placeHolder: "Redo takes a rewind back",
  });
  if (way) await server.request("og/rewind", { ...target, turn, files: way.files });
  return way !== undefined;
}

export async function fork(server: Server, conversations: Conversations, turn?: number): Promise<boolean> {
  const { folder, target } = conversations;
  if (turn === undefined) {
    const whole = { label: "The whole conversation" };
    const item = await pickTurn("og: Fork", [whole, ...turnItems(conversations)]);
    if (!item) return false;
    turn = item.turn;
  }
  const { sessionId } = await server.request("og/fork", { ...target, turn });
  await conversations.open(sessionId, folder);
  return true;
}

function turnItems({ current }: Conversations): TurnItem[] {
  if (!current?.turns.length) throw new Error("This conversation has no turn to go back to.");
  return current.turns.toReversed().map(({ turn, text }) => ({
    label: text.replace(/\s+/g, " "),
    turn,
  }));
}

function pickTurn(title: string, items: TurnItem[]): Thenable<TurnItem | undefined> {
  return vscode.window.showQuickPick(items, {
    title,
    placeHolder: "Go back to before which prompt? The latest is first",
  });
}
