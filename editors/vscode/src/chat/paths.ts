// The files that paths in the chat lead to. Only a file of the conversation's project is a link.

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import { folderOf } from "../folders";
import type { FileView } from "../protocol";
import { openDiff } from "../review/diffs";
import type { Place } from "./messages";

export async function existingPaths(paths: string[], conversations: Conversations): Promise<string[]> {
  const files = await Promise.all(paths.map((path) => find(path, conversations)));
  return paths.filter((_, index) => files[index]);
}

export async function openPlace({ path, line }: Place, conversations: Conversations): Promise<void> {
  const file = await find(path, conversations);
  if (!file) throw new Error(`The file ${path} is no longer in the project.`);
  if (file instanceof vscode.Uri) {
    const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
    await vscode.commands.executeCommand("vscode.open", file, { selection });
  } else if (conversations.current) {
    await openDiff({ sessionId: conversations.current.id, file }, conversations);
  }
}

/** A file on disk, or else one that the proposal would make. */
async function find(path: string, conversations: Conversations): Promise<vscode.Uri | FileView | undefined> {
  const { folder, current } = conversations;
  if (!folder) return undefined;
  const uri = folder.with({ path: posix.resolve(folder.path, path.replaceAll("\\", "/")) });
  if (folderOf(uri)?.toString() !== folder.toString()) return undefined;
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  if (stat) return stat.type & vscode.FileType.File ? uri : undefined;
  const relative = posix.relative(folder.path, uri.path);
  return current?.edits?.files.find((file) => file.path === relative);
}
