// The Changes view: proposed files with their hunks, then the files that the current conversation changed.

import { posix } from "node:path";
import * as vscode from "vscode";
import { isDeleted, isDescribed, isFolded } from "../approvals";
import type { Conversations } from "../conversations";
import { ClickGuard } from "../guard";
import type { FileView, HunkView } from "../protocol";
import { count, hunkCount, obstacles, size, UNNOTICED, visible } from "../text";
import { type Applied, type AppliedChoice, isDeletion } from "./applied";
import type { Choice, FileChoice } from "./choice";
import { deletionsFirst } from "./order";

/** A command can change thousands of files, and VS Code draws every row again at each change. */
const PAGE = 200;

interface AppliedFile {
  path: string;
  isDeleted: boolean;
  /** The hunks that stand, from every batch that changed it. */
  applied: AppliedChoice[];
}

/** The heading of one conversation's files. */
type Proposal = Choice & { owner: string; files: Row[] };

type Row = Proposal | FileChoice | AppliedFile | AppliedChoice | { more: number; of: "proposed" | "applied" };

export class Changes implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  /** The rows' buttons are hidden while it is not ready. */
  readonly guard: ClickGuard = new ClickGuard(() =>
    vscode.commands.executeCommand("setContext", "og.changesJustMoved", !this.guard.isReady),
  );
  private limit = PAGE;

  constructor(
    private readonly conversations: Conversations,
    private readonly applied: Applied,
  ) {}

  refresh(): void {
    this.changed.fire();
  }

  showMore(): void {
    this.limit += PAGE;
    this.refresh();
  }

  showFewer(): void {
    this.limit = PAGE;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent && "files" in parent) return parent.files;
    if (parent && "applied" in parent) return parent.applied;
    if (parent) return "edits" in parent ? parent.file.hunks.map((hunk) => ({ ...parent, hunk })) : [];
    const rows = await this.fileRows();
    this.guard.track(rows.map(hunksIn));
    return rows;
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if ("more" in row) return moreItem(count(row.more, `more ${row.of} file`));
    if ("files" in row) return proposalItem(row);
    if ("applied" in row) return appliedItem(row);
    if ("batch" in row) return appliedHunkItem(row);
    const item = row.hunk ? hunkItem(row.hunk) : fileItem(row.file);
    item.id = `${row.sessionId}/${row.file.path}/${row.hunk?.id ?? ""}`;
    item.contextValue = row.hunk ? "hunk" : "file";
    item.command = { title: "Review", command: "og.ui.review", arguments: [row] };
    return item;
  }

  private async fileRows(): Promise<Row[]> {
    const { current, others, listed } = this.conversations;
    const proposals = listed.flatMap(({ id: sessionId, title: owner, edits }): Proposal[] => {
      if (!edits) return [];
      const files = edits.files.map((file) => ({ sessionId, edits, file }));
      return [
        { sessionId, edits, owner, files: this.capped(files, "proposed", ({ file }) => isDeleted(file)) },
      ];
    });
    const applied = current ? await this.appliedFiles(current.id) : [];
    return [
      // The current conversation's files need no heading while they are the only ones.
      ...(others.some(({ edits }) => edits) ? proposals : proposals.flatMap(({ files }) => files)),
      ...this.capped(applied, "applied", (file) => file.isDeleted),
    ];
  }

  private capped<File extends Row>(
    files: File[],
    of: "proposed" | "applied",
    isGone: (file: File) => boolean,
  ): Row[] {
    if (files.length <= this.limit) return files;
    return [...deletionsFirst(files, isGone).slice(0, this.limit), { more: files.length - this.limit, of }];
  }

  private async appliedFiles(sessionId: string): Promise<AppliedFile[]> {
    const byPath = new Map<string, AppliedFile>();
    for (const { seq: batch, files } of await this.applied.batches()) {
      for (const file of files) {
        const standing = file.hunks.filter(({ reverted }) => !reverted);
        if (standing.length === 0) continue;
        const earlier = byPath.get(file.path)?.applied ?? [];
        const applied = [...earlier, ...standing.map((hunk) => ({ sessionId, batch, file, hunk }))];
        byPath.set(file.path, { path: file.path, isDeleted: isDeletion(file), applied });
      }
    }
    return [...byPath.values()];
  }
}

/** What the buttons of a file's row, and of the rows under it, decide on. */
function hunksIn(row: Row): string[] {
  if ("files" in row) return ["heading", ...row.files.flatMap(hunksIn)];
  if ("applied" in row) return row.applied.map(({ batch, hunk }) => `${batch}/${hunk.id}`);
  return "edits" in row ? row.file.hunks.map(({ id }) => `${row.sessionId}/${id}`) : [];
}

function moreItem(label: string): vscode.TreeItem {
  const item = new vscode.TreeItem(label);
  item.iconPath = new vscode.ThemeIcon("ellipsis");
  item.command = { title: "Show More", command: "og.ui.showMoreChanges" };
  return item;
}

function proposalItem({ sessionId, edits, owner }: Proposal): vscode.TreeItem {
  const item = new vscode.TreeItem(visible(owner), vscode.TreeItemCollapsibleState.Expanded);
  item.id = sessionId;
  item.description = count(hunkCount(edits), "hunk");
  item.iconPath = new vscode.ThemeIcon("comment");
  item.contextValue = "proposal";
  return item;
}

function pathItem(path: string, summary: string): vscode.TreeItem {
  const { dir, base } = posix.parse(visible(path));
  const item = new vscode.TreeItem(base);
  item.description = dir ? `${dir} · ${summary}` : summary;
  item.tooltip = visible(path);
  return item;
}

function appliedItem({ path, applied }: AppliedFile): vscode.TreeItem {
  const item = pathItem(path, "applied");
  item.id = `applied/${path}`;
  item.iconPath = new vscode.ThemeIcon("check");
  item.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  const latest = applied.find(({ batch }) => batch === applied.at(-1)?.batch);
  item.command = { title: "Review", command: "og.ui.reviewApplied", arguments: [latest] };
  return item;
}

function appliedHunkItem(choice: AppliedChoice): vscode.TreeItem {
  const { line, diff } = choice.hunk;
  const item = new vscode.TreeItem(`line ${line + 1}`);
  item.description = `${size(diff)} · change ${choice.batch}`;
  item.tooltip = new vscode.MarkdownString().appendCodeblock(diff, "diff");
  item.contextValue = "applied";
  item.command = { title: "Review", command: "og.ui.reviewApplied", arguments: [choice] };
  return item;
}

function fileItem(file: FileView): vscode.TreeItem {
  const { path, uri, hunks, generated } = file;
  const edits = hunks.filter(({ operation }) => operation === "edit");
  const obstacle = hunks.find(({ state }) => state !== "pending")?.state;
  const unnoticed = hunks.filter(({ noticed }) => noticed === false).length;
  const summary = [
    generated ? "generated" : edits.length > 0 && count(edits.length, "hunk"),
    ...hunks.filter((hunk) => !edits.includes(hunk)).map(title),
    obstacle,
    unnoticed > 0 && (hunks.length > 1 ? `no check notices ${unnoticed}` : UNNOTICED),
  ];
  const item = pathItem(path, summary.filter(Boolean).join(", "));
  item.resourceUri = vscode.Uri.parse(uri);
  item.iconPath = obstacle ? new vscode.ThemeIcon("warning") : vscode.ThemeIcon.File;
  if (!isFolded(file)) item.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
  return item;
}

function hunkItem(hunk: HunkView): vscode.TreeItem {
  const obstacle = obstacles[hunk.state];
  const item = new vscode.TreeItem(title(hunk));
  item.description = isDescribed(hunk) ? visible(hunk.diff.trim().replaceAll("\n", ", ")) : size(hunk.diff);
  if (hunk.noticed === false) item.description += ` · ${UNNOTICED}`;
  if (obstacle) item.description = hunk.state;
  item.tooltip = new vscode.MarkdownString(obstacle).appendCodeblock(hunk.diff, "diff");
  return item;
}

function title({ operation, line, to }: HunkView): string {
  const titles = {
    edit: `line ${line + 1}`,
    create: "new",
    delete: "delete",
    rename: `rename to ${to ?? ""}`,
    binary: "binary",
    mode: "mode",
    link: "link",
  };
  return visible(titles[operation]);
}
