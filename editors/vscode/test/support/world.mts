// One editor in one browser, which every scenario shares.

import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { Chat } from "./chat.mts";
import { startCodeServer } from "./code-server.mts";
import { Model } from "./model.mts";
import type { Sandbox } from "./sandbox.mts";
import { PATIENCE_MS } from "./wait.mts";
import { Workbench } from "./workbench.mts";

export const WINDOW = { width: 1400, height: 860 };

export interface World {
  disk: Sandbox;
  model: Model;
  editor: Workbench;
  chat: Chat;
}

export type Scenarios = Record<string, (world: World) => Promise<void>>;

export async function withWorld(disk: Sandbox, use: (world: World) => Promise<void>): Promise<void> {
  const cleanups: (() => unknown)[] = [() => disk.remove()];
  try {
    const model = await Model.start();
    cleanups.push(() => model.stop());
    const server = await startCodeServer(disk);
    cleanups.push(server.stop);
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    const browser = await chromium.launch({ executablePath, env: disk.env });
    cleanups.push(() => browser.close());
    const page = await browser.newPage({
      viewport: WINDOW,
      permissions: ["clipboard-read", "clipboard-write"],
    });
    page.setDefaultTimeout(PATIENCE_MS);
    await page.goto(`${server.url}?folder=${disk.project}`);
    const editor = new Workbench(page, disk.project);
    await editor.status.waitFor({ timeout: 4 * PATIENCE_MS });
    await use({ disk, model, editor, chat: new Chat(page) });
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}
