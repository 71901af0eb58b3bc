// The read-only documents that show each file as the proposal would leave it.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { editsAmong, hasTextDiff } from "../approvals";
import type { Conversations } from "../conversations";
import type { FileView } from "../protocol";
import type { Server } from "../server";
import { description, type FileChoice } from "./choice";

export const SCHEME = "og-proposal";

/** A file with no diff of text gets a document of another name, which describes its hunks. */
export function previewUri(file: FileView): vscode.Uri {
  const uri = vscode.Uri.parse(file.uri).with({ scheme: SCHEME });
  return hasTextDiff(file) ? uri : uri.with({ path: `${uri.path} (proposed).diff`, query: "described" });
}

/** The left side of a new file's diff. */
export function absentUri(file: FileView): vscode.Uri {
  return previewUri(file).with({ query: "absent" });
}

export class Previews implements vscode.TextDocumentContentProvider {
  private readonly shown = new Map<string, FileChoice>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly loaded = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly onDidLoad = this.loaded.event;

  constructor(
    private readonly server: Server,
    private readonly conversations: Conversations,
  ) {}

  /** The hunks that came with a preview's text, so that no decision covers one that is not in it. */
  choiceIn(uri: vscode.Uri): FileChoice | undefined {
    return this.shown.get(uri.toString());
  }

  refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME) this.changed.fire(uri);
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const preview = await this.load(uri);
    const isUnchanged = isDeepStrictEqual(preview?.choice, this.choiceIn(uri));
    if (preview) this.shown.set(uri.toString(), preview.choice);
    else this.shown.delete(uri.toString());
    // Drawing the lenses again would drop a click that is on its way.
    if (!isUnchanged) this.loaded.fire();
    return preview?.text ?? "";
  }

  private async load(uri: vscode.Uri): Promise<{ choice: FileChoice; text: string } | undefined> {
    const sessionId = this.conversations.current?.id;
    if (!sessionId) return undefined;
    const proposal = await this.server.request("og/proposal", { sessionId });
    const edits = editsAmong(proposal.approvals);
    const file = edits?.files.find((other) => previewUri(other).toString() === uri.toString());
    if (!edits || !file) return undefined;
    // The proposal has no text for a file that is only renamed, or wholly in conflict.
    const text = hasTextDiff(file)
      ? (proposal.files.find(({ path }) => path === file.path)?.text ??
        (await documentOf(file))?.getText() ??
        "")
      : file.hunks.map(description).join("");
    return { choice: { sessionId, edits, file, inDiff: true }, text };
  }
}

/** The user may have renamed or deleted the file since it was proposed. */
export async function documentOf(file: FileView): Promise<vscode.TextDocument | undefined> {
  return vscode.workspace.openTextDocument(vscode.Uri.parse(file.uri)).then(undefined, () => undefined);
}
