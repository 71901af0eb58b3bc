// Quick picks for the model, the conversation and the folder.

import * as vscode from "vscode";
import type { Conversations } from "./conversations";
import { priceOf } from "./cost";
import { folderOf } from "./folders";
import type { ConversationSummary, ToolSupport } from "./protocol";
import { withoutLinks } from "./reporting";
import type { Server } from "./server";
import { stateOf } from "./text";

const verdicts: Record<ToolSupport, { icon: string; text: string }> = {
  supported: { icon: "$(pass)", text: "calls tools" },
  unreliable: { icon: "$(warning)", text: "calls tools unreliably" },
  unsupported: { icon: "$(error)", text: "cannot call tools" },
};

export async function pickModel(server: Server, conversations: Conversations): Promise<void> {
  const id = await chooseModel(server, conversations);
  if (!id) return;
  const { tools } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "og: probing the model" },
    () => server.request("og/model", { ...conversations.target, id }),
  );
  conversations.notePickedModel(id);
  const verdict = withoutLinks(`og now uses ${id}${tools ? `, which ${verdicts[tools].text}` : ""}.`);
  if (tools === "unreliable" || tools === "unsupported") {
    void vscode.window.showWarningMessage(`${verdict} Pick another model to read and edit files.`);
  } else {
    void vscode.window.showInformationMessage(verdict);
  }
}

async function chooseModel(server: Server, conversations: Conversations): Promise<string | undefined> {
  const title = "og: Pick Model";
  const unlisted = { label: "$(edit) Enter a model id…", alwaysShow: true };
  const items = server.request("og/models", conversations.target).then(({ models }) => [
    ...models.map(({ id, current, tools }) => ({
      label: id,
      description: [current && "current", tools && `${verdicts[tools].icon} ${verdicts[tools].text}`]
        .filter(Boolean)
        .join(" · "),
    })),
    unlisted,
  ]);
  const item = await vscode.window.showQuickPick(items, { title });
  return item === unlisted
    ? vscode.window.showInputBox({ title, prompt: "ID or PROVIDER/ID", ignoreFocusOut: true })
    : item?.label;
}

export async function pickConversation(server: Server, conversations: Conversations): Promise<boolean> {
  const { folder, current } = conversations;
  const { sessions } = await server.request("og/sessions", { uri: folder?.toString() });
  const item = await vscode.window.showQuickPick(
    sessions.map((session) => conversationItem(session, session.id === current?.id)),
    {
      title: "og: Resume Conversation",
      placeHolder: sessions.length > 0 ? "The latest is first" : "This folder has no conversations yet",
    },
  );
  if (item) await conversations.open(item.id, folder);
  return item !== undefined;
}

function conversationItem(session: ConversationSummary, isCurrent: boolean) {
  const { id, title, updated, state, pendingHunks, cost } = session;
  const { icon, text } = stateOf(state, pendingHunks);
  const time = new Date(updated).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const facts = [isCurrent && "current", text, priceOf({ cost, knownCost: 0, isEstimate: false }), time];
  return {
    id,
    label: title,
    iconPath: new vscode.ThemeIcon(icon),
    description: facts.filter(Boolean).join(" · "),
  };
}

export async function pickFolder(conversations: Conversations): Promise<boolean> {
  const folder = await vscode.window.showWorkspaceFolderPick({
    placeHolder: "Each has its own conversations",
  });
  if (folder) await conversations.enter(folderOf(folder.uri));
  return folder !== undefined;
}
