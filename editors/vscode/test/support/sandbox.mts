// A temporary home, with a project and the editor's settings in it.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

const USER_SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.autoIndent": "none",
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "files.autoSave": "off",
  "files.watcherExclude": { "**/unwatched.txt": true },
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "workbench.colorTheme": "Dark Modern",
  "workbench.editor.enablePreviewFromQuickOpen": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export class Sandbox {
  readonly home = mkdtempSync(join(tmpdir(), "og-vscode-"));
  readonly project = join(this.home, "project");
  readonly userData = join(this.home, "editor");
  /** Becomes og, after it has noted its process id and environment. It only pretends to sign in. */
  readonly launcher = join(this.home, "launch-og");
  readonly env = { PATH: process.env.PATH, HOME: this.home, TMPDIR: this.home };

  constructor() {
    assert(process.env.OG_BIN, "OG_BIN is not set. Run ./check.");
    const note = `if [ "$1" = lsp ]; then env > ~/server.env; echo $$ > ~/server.pid; fi`;
    const wait = `if [ "$1" = lsp ] && [ -p ~/gate ]; then cat ~/gate; rm ~/gate; fi`;
    const login = `if [ "$1" = login ]; then echo "$*" > ~/login.args; exit; fi`;
    put(this.launcher, `#!/bin/sh\n${note}\n${wait}\n${login}\nexec '${process.env.OG_BIN}' "$@"\n`, 0o755);
    put(join(this.userData, "User/settings.json"), JSON.stringify(USER_SETTINGS));
    this.setMachineSettings({});
  }

  get serverPid(): number {
    return Number(readFileSync(join(this.home, "server.pid"), "utf8"));
  }

  get serverEnvironment(): string[] {
    return readFileSync(join(this.home, "server.env"), "utf8").split("\n");
  }

  /** The logs that the server holds open, one for each conversation that it has open. */
  openLogs(): string[] {
    const folder = `/proc/${this.serverPid}/fd`;
    const files = readdirSync(folder).map((descriptor) => readlinkSync(join(folder, descriptor)));
    return [...new Set(files)]
      .filter((file) => file.endsWith(".jsonl"))
      .map((file) => readFileSync(file, "utf8"));
  }

  /** Keeps the next server from starting, and gives the function that lets it. */
  holdNextServer(): () => Promise<void> {
    const gate = join(this.home, "gate");
    execFileSync("mkfifo", [gate]);
    return () => writeFile(gate, "");
  }

  /** Runs og in the project, as from a terminal beside the editor. */
  async runOg(args: string[], variables: Record<string, string>): Promise<void> {
    const env = { ...this.env, ...variables };
    const running = promisify(execFile)(this.launcher, args, { cwd: this.project, env });
    running.child.stdin?.end();
    await running;
  }

  setMachineSettings(settings: object): void {
    put(join(this.userData, "Machine/settings.json"), JSON.stringify(settings));
  }

  /** og reads its config file again for each turn. */
  setConfig(toml: string): void {
    put(join(this.home, ".config/og/config.toml"), toml);
  }

  write(path: string, text: string, mode?: number): void {
    put(join(this.project, path), text, mode);
  }

  /** Null if there is no such file. */
  read(path: string): string | null {
    const file = join(this.project, path);
    return existsSync(file) ? readFileSync(file, "utf8") : null;
  }

  /** The modification time of everything in the project, and the text of each file. */
  snapshot(): [path: string, time: bigint, text: string | null][] {
    const paths = [".", ...readdirSync(this.project, { recursive: true, encoding: "utf8" })];
    return paths.sort().map((path) => {
      const stat = lstatSync(join(this.project, path), { bigint: true });
      return [path, stat.mtimeNs, stat.isFile() ? this.read(path) : null];
    });
  }

  remove(): void {
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }
}

function put(file: string, text: string, mode?: number): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
}
