// Runs `og lsp`, and carries messages to it and from it.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn, State, type StaticFeature } from "vscode-languageclient/node";
import { answerReload, answerSave } from "./buffers";
import type { Problem } from "./chat/messages";
import { keyVariables } from "./keys";
import type { Memory } from "./memory";
import * as problems from "./problems";
import type { Event, Requests } from "./protocol";
import { readSettings } from "./settings";

/** The trigger kinds of LSP 3.18. The language client has those of an earlier draft, which are one less. */
const INVOKED = 1;
const AUTOMATIC = 2;

interface InlineList {
  items: { insertText: string }[];
}

const pluginCapabilities: StaticFeature = {
  fillClientCapabilities(capabilities) {
    // A save would run the user's formatters over a file that they never opened, or change its encoding.
    capabilities.experimental = { og: { closedFiles: false, items: true } };
    // og's own status bar item shows the turn.
    capabilities.window = { ...capabilities.window, workDoneProgress: false };
  },
  getState: () => ({ kind: "static" }),
  initialize: () => undefined,
  clear: () => undefined,
};

export class Server {
  readonly log = vscode.window.createOutputChannel("og");
  /** Why the server is not running. */
  problem?: Problem;
  /** The model that the server was told to start with. */
  model?: string;
  /** The server was given a base URL or a key. */
  hasProvider = false;
  /** Runs before one of the server's own commands, as from a code action. */
  beforeCommand?: (name: string) => Promise<void>;
  private client?: LanguageClient;
  private starting = Promise.resolve();

  private readonly events = new vscode.EventEmitter<Event>();
  private readonly started = new vscode.EventEmitter<void>();
  private readonly stopped = new vscode.EventEmitter<void>();
  readonly onEvent = this.events.event;
  readonly onDidStart = this.started.event;
  readonly onDidStop = this.stopped.event;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly memory: Memory,
  ) {}

  restart(): Promise<void> {
    this.starting = this.starting
      .then(() => this.start())
      .catch((error: unknown) => {
        this.log.appendLine(String(error));
        this.fail(problems.stopped);
      });
    return this.starting;
  }

  /** Waits for any restart that is under way, whether or not it succeeds. */
  settled(): Promise<void> {
    return this.starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) await client.dispose();
  }

  async request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method][0],
  ): Promise<Requests[Method][1]> {
    await this.starting;
    if (method === "og/prompt" || method === "og/decide") await this.sendOpenFilesDiagnostics();
    return this.runningClient().sendRequest(method, params);
  }

  /** The language client has a provider of its own for this, which is always on, and so is not registered. */
  async complete(
    document: vscode.TextDocument,
    position: vscode.Position,
    cause: "request" | "typing",
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    await this.starting;
    const client = this.runningClient();
    const params = {
      ...client.code2ProtocolConverter.asTextDocumentPositionParams(document, position),
      context: { triggerKind: cause === "request" ? INVOKED : AUTOMATIC },
    };
    try {
      const { items } = await client.sendRequest<InlineList>("textDocument/inlineCompletion", params, token);
      const range = new vscode.Range(position, position);
      return items.map(({ insertText }) => new vscode.InlineCompletionItem(insertText, range));
    } catch (error) {
      if (token.isCancellationRequested) return [];
      throw error;
    }
  }

  /** The server takes a save that it does not hear of for the work of a running command. */
  async sendSave(uri: vscode.Uri): Promise<void> {
    if (uri.scheme !== "file" || !this.client?.isRunning()) return;
    await this.client.sendNotification("textDocument/didSave", { textDocument: { uri: uri.toString() } });
  }

  /** Sends what other language servers now report for these files. */
  async sendDiagnostics(uris: readonly vscode.Uri[]): Promise<void> {
    for (const uri of uris.filter(({ scheme }) => scheme === "file")) {
      if (!this.client?.isRunning()) return;
      const others = vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "og");
      await this.client.sendNotification("og/diagnostics", {
        uri: uri.toString(),
        diagnostics: this.client.code2ProtocolConverter.asDiagnosticsSync(others),
      });
    }
  }

  /**
   * VS Code may draw an error before it tells of it, and it tells nothing of a file that has none.
   * og needs the first for a prompt, and the second to wait for the errors that an edit causes.
   */
  private sendOpenFilesDiagnostics(): Promise<void> {
    return this.sendDiagnostics(vscode.workspace.textDocuments.map(({ uri }) => uri));
  }

  private runningClient(): LanguageClient {
    if (!this.client?.isRunning()) throw new problems.ProblemError(this.problem ?? problems.stopped);
    return this.client;
  }

  private async start(): Promise<void> {
    await this.stop();
    const program = readSettings().path;
    // Never the workspace, where a relative path, or any name on Windows, would find its files.
    const cwd = this.context.extensionPath;
    const problem = await obstacleToRunning(program, cwd);
    if (problem) {
      this.fail(problem);
      return;
    }
    const keys = await keyVariables(this.context.secrets);
    const environment = () => this.environment(keys);
    this.client = this.connect(program, {
      cwd,
      // The language client reads this again when it restarts a server that crashed.
      get env() {
        return environment();
      },
    });
    await this.client.start();
    const { version } = this.context.extension.packageJSON as { version: string };
    const mismatch = problems.versionMismatch(
      this.client.initializeResult?.serverInfo?.version ?? "unknown",
      version,
    );
    if (!mismatch) return;
    await this.stop();
    this.fail(mismatch);
  }

  /** Also notes what the server is started with. */
  private environment(keys: Record<string, string>): NodeJS.ProcessEnv {
    const { model, baseUrl, completionModel } = readSettings();
    this.model = this.memory.model ?? (model || undefined);
    this.hasProvider = baseUrl !== "" || Object.keys(keys).length > 0;
    return {
      ...process.env,
      ...(this.model && { OG_MODEL: this.model }),
      ...(baseUrl && { OG_BASE_URL: baseUrl }),
      ...(completionModel && { OG_COMPLETION_MODEL: completionModel }),
      ...keys,
    };
  }

  private connect(command: string, options: { cwd: string; env: NodeJS.ProcessEnv }): LanguageClient {
    const client = new LanguageClient(
      "og",
      { command, args: ["lsp"], options },
      {
        documentSelector: [{ scheme: "file" }, { scheme: "untitled" }],
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          executeCommand: async (name, args, next): Promise<unknown> => {
            await this.beforeCommand?.(name);
            await this.sendOpenFilesDiagnostics();
            return next(name, args);
          },
        },
      },
    );
    client.registerFeature(pluginCapabilities);
    client.onNotification("og/event", (event: Event) => {
      if (client === this.client) this.events.fire(event);
    });
    client.onRequest("og/save", answerSave);
    client.onRequest("og/reload", answerReload);
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Stopped) {
        this.fail(client === this.client ? problems.stopped : undefined);
      } else if (newState === State.Running) {
        this.problem = undefined;
        this.started.fire();
      }
    });
    return client;
  }

  private fail(problem: Problem | undefined): void {
    this.problem = problem;
    this.stopped.fire();
  }
}

async function obstacleToRunning(program: string, cwd: string): Promise<Problem | undefined> {
  if (!vscode.workspace.workspaceFolders?.length) return problems.noFolder;
  if (!vscode.workspace.isTrusted) return problems.untrusted;
  try {
    await promisify(execFile)(program, ["--version"], { cwd, timeout: 20_000 });
    return undefined;
  } catch (error) {
    return problems.cannotRun(program, error as Error);
  }
}
