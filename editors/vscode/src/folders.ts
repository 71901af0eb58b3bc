// The workspace's folders, as og's projects.

import * as vscode from "vscode";
import type { Server } from "./server";

/** Where workspace folders nest, the outermost is og's project. */
export function folderOf(uri: vscode.Uri | undefined): vscode.Uri | undefined {
  const folder = uri && vscode.workspace.getWorkspaceFolder(uri)?.uri;
  const parent = folder && vscode.Uri.joinPath(folder, "..");
  return parent?.path === folder?.path ? folder : (folderOf(parent) ?? folder);
}

export function isSameFolder(one: vscode.Uri | undefined, other: vscode.Uri | undefined): boolean {
  return one?.toString() === other?.toString();
}

/** There is none in a workspace of one folder, where it would say nothing. */
export function folderName(folder: vscode.Uri | undefined): string | undefined {
  const hasSeveral = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
  return hasSeveral && folder ? vscode.workspace.getWorkspaceFolder(folder)?.name : undefined;
}

/** An event does not name its project, so this finds the one that lists the conversation. */
export async function folderWith(sessionId: string, server: Server): Promise<vscode.Uri | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 1) return folders[0]?.uri;
  for (const { uri } of folders) {
    const { sessions } = await server.request("og/sessions", { uri: uri.toString() });
    if (sessions.some(({ id }) => id === sessionId)) return folderOf(uri);
  }
  return undefined;
}
