// The Changes view: proposed files with their hunks, then the files that this conversation changed.

import { posix } from "node:path";
import * as vscode from "vscode";
import type { Conversations } from "../conversations";
import type { FileView, HunkView } from "../protocol";
import type { Server } from "../server";
import { count, obstacles, visible } from "../text";
import type { FileChoice } from "./choice";

type Row = FileChoice | { applied: string; uri: vscode.Uri };

export class Changes implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly conversations: Conversations,
  ) {}

  refresh(): void {
    this.changed.fire();
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent) return "file" in parent ? parent.file.hunks.map((hunk) => ({ ...parent, hunk })) : [];
    const { current } = this.conversations;
    if (!current) return [];
    const { id: sessionId, edits } = current;
    const { batches } = await this.server.request("og/changes", { sessionId });
    const applied = batches
      .filter(({ undone }) => !undone)
      .flatMap(({ files }) => files.map(({ path, uri }) => [path, uri] as const));
    return [
      ...(edits?.files.map((file) => ({ sessionId, edits, file })) ?? []),
      ...[...new Map(applied)].map(([path, uri]) => ({ applied: path, uri: vscode.Uri.parse(uri) })),
    ];
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if ("applied" in row) return appliedItem(row.applied, row.uri);
    const item = row.hunk ? hunkItem(row.hunk) : fileItem(row.file);
    item.id = `${row.sessionId}/${row.file.path}/${row.hunk?.id ?? ""}`;
    item.contextValue = row.hunk ? "hunk" : "file";
    item.command = { title: "Review", command: "og.ui.review", arguments: [row] };
    return item;
  }
}

function pathItem(path: string, summary: string): vscode.TreeItem {
  const { dir, base } = posix.parse(visible(path));
  const item = new vscode.TreeItem(base);
  item.description = dir ? `${dir} · ${summary}` : summary;
  item.tooltip = visible(path);
  return item;
}

function appliedItem(path: string, uri: vscode.Uri): vscode.TreeItem {
  const item = pathItem(path, "applied");
  item.iconPath = new vscode.ThemeIcon("check");
  item.command = { title: "Open", command: "vscode.open", arguments: [uri] };
  return item;
}

function fileItem({ path, uri, hunks }: FileView): vscode.TreeItem {
  const edits = hunks.filter(({ operation }) => operation === "edit");
  const obstacle = hunks.find(({ state }) => state !== "pending")?.state;
  const summary = [
    edits.length > 0 && count(edits.length, "hunk"),
    ...hunks.filter((hunk) => !edits.includes(hunk)).map(title),
    obstacle,
  ];
  const item = pathItem(path, summary.filter(Boolean).join(", "));
  item.resourceUri = vscode.Uri.parse(uri);
  item.iconPath = obstacle ? new vscode.ThemeIcon("warning") : vscode.ThemeIcon.File;
  item.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  return item;
}

function hunkItem(hunk: HunkView): vscode.TreeItem {
  const lines = (sign: string) => hunk.diff.split("\n").filter((line) => line.startsWith(sign)).length;
  const obstacle = obstacles[hunk.state];
  const item = new vscode.TreeItem(title(hunk));
  item.description = obstacle ? hunk.state : `+${lines("+")} −${lines("-")}`;
  item.tooltip = new vscode.MarkdownString(obstacle).appendCodeblock(hunk.diff, "diff");
  return item;
}

function title({ operation, line, to }: HunkView): string {
  const titles = {
    edit: `line ${line + 1}`,
    create: "new",
    delete: "delete",
    rename: `rename to ${to ?? ""}`,
  };
  return visible(titles[operation]);
}
