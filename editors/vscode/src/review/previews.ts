// The read-only documents that show each file as the proposal would leave it.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { editsAmong, hasTextDiff, isFolded } from "../approvals";
import type { Conversations } from "../conversations";
import type { FileView, HunkView } from "../protocol";
import type { Server } from "../server";
import { size } from "../text";
import { description, type FileChoice } from "./choice";

export const SCHEME = "og-proposal";
const FOLDED = " (generated).diff";

/** A file of one conversation's proposal. */
export type OwnedFile = Pick<FileChoice, "sessionId" | "file">;

/**
 * The query names the conversation, since several may change one file. A file with no diff of text gets a
 * document of another name, which describes its hunks.
 */
export function previewUri({ sessionId, file }: OwnedFile): vscode.Uri {
  const uri = vscode.Uri.parse(file.uri).with({ scheme: SCHEME, query: sessionId });
  if (hasTextDiff(file)) return uri;
  const path = uri.path + (isFolded(file) ? FOLDED : " (proposed).diff");
  return uri.with({ path, query: `${sessionId}&described` });
}

/** The diffs of a file's hunks that are in conflict, which its preview leaves out. */
export function conflictsUri({ sessionId, file }: OwnedFile): vscode.Uri {
  const uri = vscode.Uri.parse(file.uri);
  return uri.with({
    scheme: SCHEME,
    path: `${uri.path} (in conflict).diff`,
    query: `${sessionId}&conflicts`,
  });
}

export function conflictsIn({ hunks }: FileView): HunkView[] {
  return hunks.filter(({ state }) => state === "conflict");
}

export function foldGeneratedFiles(): vscode.Disposable {
  return vscode.languages.registerFoldingRangeProvider(
    { scheme: SCHEME, pattern: `**/*${FOLDED}` },
    { provideFoldingRanges: ({ lineCount }) => [new vscode.FoldingRange(0, lineCount - 1)] },
  );
}

/** The left side of a new file's diff. */
export function absentUri(owned: OwnedFile): vscode.Uri {
  return previewUri(owned).with({ query: `${owned.sessionId}&absent` });
}

/** Whether this is the right side of a diff. */
export function isProposedText({ scheme, query }: vscode.Uri): boolean {
  return scheme === SCHEME && !query.includes("&");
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

  /** Whether any preview is of this file. */
  shows(file: vscode.Uri): boolean {
    return [...this.shown.values()].some(
      (choice) => vscode.Uri.parse(choice.file.uri).toString() === file.toString(),
    );
  }

  refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME) this.changed.fire(uri);
    }
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const preview = await this.load(uri);
    const isUnchanged = isDeepStrictEqual(preview?.choice, this.choiceIn(uri));
    if (preview?.choice) this.shown.set(uri.toString(), preview.choice);
    else this.shown.delete(uri.toString());
    // Drawing the lenses again would drop a click that is on its way.
    if (!isUnchanged) this.loaded.fire();
    return preview?.text ?? "";
  }

  private async load(uri: vscode.Uri): Promise<{ choice?: FileChoice; text: string } | undefined> {
    const sessionId = this.conversations.listed.find(({ id }) => id === uri.query.split("&")[0])?.id;
    if (!sessionId) return undefined;
    const proposal = await this.server.request("og/proposal", { sessionId });
    const edits = editsAmong(proposal.approvals);
    const clashing = edits?.files.find(
      (file) => conflictsUri({ sessionId, file }).toString() === uri.toString(),
    );
    if (clashing) return { text: conflictsIn(clashing).map(description).join("") };
    const file = edits?.files.find(
      (other) => previewUri({ sessionId, file: other }).toString() === uri.toString(),
    );
    if (!edits || !file) return undefined;
    // The proposal has no text for a file that is only renamed, or wholly in conflict.
    const text = hasTextDiff(file)
      ? (proposal.files.find(({ path }) => path === file.path)?.text ??
        (await documentOf(file))?.getText() ??
        "")
      : describe(file);
    const owner = this.conversations.ownerTitle(sessionId);
    return { choice: { sessionId, edits, file, inDiff: true, owner }, text };
  }
}

function describe(file: FileView): string {
  const text = file.hunks.map(description).join("");
  return isFolded(file) ? `A generated file: ${size(text)} lines. Unfold this to read them.\n${text}` : text;
}

/** The user may have renamed or deleted the file since it was proposed. */
export async function documentOf(file: FileView): Promise<vscode.TextDocument | undefined> {
  return vscode.workspace.openTextDocument(vscode.Uri.parse(file.uri)).then(undefined, () => undefined);
}
