// Code lenses that are plain text until they have stood still, and only then take a click.

import * as vscode from "vscode";
import { ClickGuard } from "../guard";
import { admitClick } from "../reporting";

const REDRAW_MS = 1000;

export interface LensSource {
  onDidChangeCodeLenses: vscode.Event<void>;
  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[];
}

export class GuardedLenses implements vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  readonly guard = new ClickGuard(() => this.redraw());
  private retry?: ReturnType<typeof setTimeout>;
  /** The lines and titles of the lenses in each document that is in sight. */
  private readonly layouts = new Map<string, string>();

  constructor(
    private readonly scheme: string,
    private readonly source: LensSource,
  ) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.languages.registerCodeLensProvider({ scheme: this.scheme }, this),
      vscode.commands.registerCommand(this.clickCommand, (command: vscode.Command) => this.click(command)),
      this.source.onDidChangeCodeLenses(() => this.changed.fire()),
      // The old lenses move with the text, well before VS Code asks for new ones.
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (this.layouts.has(document.uri.toString())) this.guard.restart();
      }),
      vscode.window.onDidChangeVisibleTextEditors((editors) => this.forgetHidden(editors)),
    );
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    clearTimeout(this.retry);
    const lenses = this.source.provideCodeLenses(document);
    if (lenses.length === 0) return [];
    const layout = JSON.stringify(lenses.map(({ range, command }) => [range.start.line, command?.title]));
    if (this.layouts.get(document.uri.toString()) !== layout) this.guard.restart();
    this.layouts.set(document.uri.toString(), layout);
    return lenses.map(({ range, command }) => new vscode.CodeLens(range, command && this.guarded(command)));
  }

  private get clickCommand(): string {
    return `og.lens.${this.scheme}`;
  }

  /** VS Code drops a redraw if the editor loses the keyboard first, which would leave the lenses as text. */
  private redraw(): void {
    clearTimeout(this.retry);
    this.retry = setTimeout(() => this.changed.fire(), REDRAW_MS);
    this.changed.fire();
  }

  private guarded(command: vscode.Command): vscode.Command {
    const { title } = command;
    return command.command && this.guard.isReady
      ? { title, command: this.clickCommand, arguments: [command] }
      : { title, command: "" };
  }

  private async click({ command, arguments: args = [] }: vscode.Command): Promise<void> {
    if (admitClick(this.guard)) await vscode.commands.executeCommand(command, ...(args as unknown[]));
  }

  /** A document that comes back into sight has appeared anew. */
  private forgetHidden(editors: readonly vscode.TextEditor[]): void {
    const inSight = new Set(editors.map(({ document }) => document.uri.toString()));
    for (const uri of this.layouts.keys()) {
      if (!inSight.has(uri)) this.layouts.delete(uri);
    }
  }
}
