// code-server with the packaged extension installed, and a linter beside it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "./sandbox.mts";
import { eventually } from "./wait.mts";

export async function startCodeServer(sandbox: Sandbox): Promise<{ url: string; stop: () => Promise<void> }> {
  const { env, userData } = sandbox;
  const extensions = join(userData, "extensions");
  const folders = ["--user-data-dir", userData, "--extensions-dir", extensions];
  cpSync(new URL("../linter", import.meta.url), join(extensions, "linter"), { recursive: true });
  execFileSync("code-server", [...folders, "--install-extension", "og.vsix"], { env });

  const options = [
    "--auth",
    "none",
    "--bind-addr",
    "127.0.0.1:0",
    "--disable-telemetry",
    "--disable-update-check",
  ];
  const child = spawn("code-server", [...folders, ...options], { env, detached: true });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += String(chunk)));
  const url = await eventually(() => {
    const address = /listening on (http:\S+)/.exec(log)?.[1];
    assert(address, `code-server did not start:\n${log}`);
    return address;
  });
  const stop = async () => {
    // Its process group holds the extension host and og too.
    if (child.pid) process.kill(-child.pid, "SIGKILL");
    await once(child, "exit");
  };
  return { url, stop };
}
