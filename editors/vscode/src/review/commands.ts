// The review's commands. Each acts on the row or lens that called it, or else on the active diff.

import * as vscode from "vscode";
import type { Conversation } from "../conversation";
import type { Conversations } from "../conversations";
import { debounce, oncePerDoubleClick } from "../debounce";
import type { DecideParams, Event, Verdict } from "../protocol";
import { admitClick, registerCommands } from "../reporting";
import type { Server } from "../server";
import { count, hunkCount } from "../text";
import { Applied, APPLIED_SCHEME, type AppliedChoice } from "./applied";
import { Changes } from "./changes";
import { type Choice, decision, type FileChoice } from "./choice";
import { DiffCloser, hunkAtCursor, openDiff } from "./diffs";
import { GuardedLenses } from "./guarded-lenses";
import { hunkLenses } from "./lenses";
import { conflictsUri, foldGeneratedFiles, Previews, SCHEME } from "./previews";

/** A button in an editor's title passes its URI. */
type Source = Choice | vscode.Uri | undefined;

export function registerReview(server: Server, conversations: Conversations): vscode.Disposable {
  const previews = new Previews(server, conversations);
  const closer = new DiffCloser(conversations);
  const applied = new Applied(server, conversations);
  const changes = new Changes(conversations, applied);
  const proposedLenses = new GuardedLenses(SCHEME, hunkLenses(previews));
  const appliedLenses = new GuardedLenses(APPLIED_SCHEME, applied);

  /** Guards a click in an editor's title or on a row. A key passes no source, and a lens is guarded already. */
  const guarded =
    <From extends Source | AppliedChoice>(action: (source: From) => unknown) =>
    (source: From): unknown => {
      const isAdmitted =
        source instanceof vscode.Uri
          ? admitClick(proposedLenses.guard)
          : !source || source.inDiff === true || admitClick(changes.guard);
      return isAdmitted ? action(source) : undefined;
    };

  const everything = () => proposalOf(conversations.current);
  const fileFrom = (source: Source): Choice | undefined => {
    const from = source ?? vscode.window.activeTextEditor?.document.uri;
    return from instanceof vscode.Uri ? previews.choiceIn(from) : from;
  };
  const hunkFrom = (source?: Choice): Choice | undefined => {
    const editor = vscode.window.activeTextEditor;
    const file = editor && previews.choiceIn(editor.document.uri);
    return source ?? (file && hunkAtCursor(editor, file));
  };
  const decide = async (
    choice: Choice | undefined,
    verdict: Verdict,
    why?: Pick<DecideParams, "reason" | "later">,
  ) => {
    if (!choice) return;
    closer.note(choice);
    await server.request("og/decide", { ...decision(choice, verdict), ...why });
  };

  return vscode.Disposable.from(
    followProposal(conversations, changes, previews, closer),
    followApplied(conversations, changes, applied),
    vscode.workspace.registerTextDocumentContentProvider(APPLIED_SCHEME, applied),
    appliedLenses.register(),
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, previews),
    proposedLenses.register(),
    foldGeneratedFiles(),
    registerCommands({
      review: (row?: FileChoice) => {
        const { current, others } = conversations;
        const { sessionId, edits } = row ?? proposalOf([current, ...others].find((one) => one?.edits));
        const file = row?.file ?? edits.files[0];
        return file && openDiff({ sessionId, file, hunk: row?.hunk }, conversations);
      },
      rebase: async (choice: Choice = everything()) => {
        await conversations.open(choice.sessionId);
        await conversations.prompt({ text: "/rebase" });
      },
      showConflicts: (choice: FileChoice) =>
        vscode.window.showTextDocument(conflictsUri(choice), { preview: false }),
      reviewApplied: (choice?: AppliedChoice) => applied.open(choice),
      keepHunk: (choice?: AppliedChoice) => applied.keep(choice),
      revertHunk: guarded((choice?: AppliedChoice) => applied.revert(choice)),
      showMoreChanges: () => changes.showMore(),
      acceptHunk: guarded((source?: Choice) => decide(hunkFrom(source), "accept")),
      rejectHunk: guarded((source?: Choice) => decide(hunkFrom(source), "reject")),
      acceptFile: guarded((source: Source) => decide(fileFrom(source), "accept")),
      rejectFile: guarded((source: Source) => decide(fileFrom(source), "reject")),
      acceptProposal: guarded((row: Choice) => decide(row, "accept")),
      rejectProposal: guarded((row: Choice) => decide(row, "reject")),
      acceptAll: oncePerDoubleClick(() => decide(everything(), "accept")),
      rejectAll: oncePerDoubleClick(() => decide(everything(), "reject")),
      rejectWithReason: async (source?: Choice) => {
        const choice = fileFrom(source) ? hunkFrom(source) : everything();
        if (!choice) return;
        const hunks = hunkCount(choice.edits);
        const hasMore = (decision(choice, "reject").hunks?.length ?? hunks) < hunks;
        const reason = await vscode.window.showInputBox({
          title: `og: Reject ${choice.hunk ? "Hunk" : choice.file ? "File" : `the Whole Proposal (${count(hunks, "hunk")})`}`,
          prompt: `Say what you want instead. The model tries again${hasMore ? " once you have decided the rest" : ""}.`,
          ignoreFocusOut: true,
        });
        if (reason === undefined) return;
        const later = hasMore && reason.trim() !== "";
        await decide(choice, "reject", { reason, later });
        if (later) conversations.noteHeldReason(choice.sessionId);
      },
    }),
  );
}

function proposalOf(conversation: Conversation | undefined): Choice {
  if (!conversation?.edits) throw new Error("There is nothing to review. Ask for a change first.");
  return { sessionId: conversation.id, edits: conversation.edits };
}

/** A notice tells what became of hunks. */
function isNotice(event: Event): boolean {
  return event.type === "itemAdded" && event.item.kind === "notice";
}

/** Keeps the Changes view and the open reviews in step with what has been applied. */
function followApplied(conversations: Conversations, changes: Changes, applied: Applied): vscode.Disposable {
  const redraw = debounce(30, () => {
    changes.refresh();
    applied.refresh();
  });
  const reload = () => {
    applied.invalidate();
    redraw();
  };
  return vscode.Disposable.from(
    conversations.onDidSwitch(() => {
      changes.showFewer();
      reload();
    }),
    conversations.onEvent(({ conversation, event }) => {
      if (conversation !== conversations.current) return;
      if (isNotice(event) || ["approvalClosed", "idle"].includes(event.type)) reload();
    }),
  );
}

/** Keeps the Changes view, the open diffs and the menus in step with the proposals. */
function followProposal(
  conversations: Conversations,
  changes: Changes,
  previews: Previews,
  closer: DiffCloser,
): vscode.Disposable {
  const view = vscode.window.createTreeView("og.changes", { treeDataProvider: changes });
  const refresh = debounce(30, async () => {
    const { current, others, listed } = conversations;
    const hunks = hunkCount(...listed.map(({ edits }) => edits));
    view.badge = hunks > 0 ? { value: hunks, tooltip: "Hunks to review" } : undefined;
    changes.refresh();
    await vscode.commands.executeCommand("setContext", "og.hasProposal", current?.edits !== undefined);
    await vscode.commands.executeCommand(
      "setContext",
      "og.hasOtherProposal",
      others.some(({ edits }) => edits),
    );
    await closer.closeDecided();
    previews.refresh();
  });
  return vscode.Disposable.from(
    view,
    conversations.onDidChangeList(refresh),
    conversations.onEvent(({ event }) => {
      if (event.type.startsWith("approval") || isNotice(event)) refresh();
    }),
    // Typing below the last hunk moves nothing, so no event tells of it.
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (previews.shows(document.uri)) refresh();
    }),
  );
}
