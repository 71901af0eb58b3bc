// From a new install to a running server. Every other scenario needs these to have run.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Sandbox } from "../support/sandbox.mts";
import { becomes, eventually } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

export function plantHostileSettings(disk: Sandbox): void {
  disk.write("decoy", `#!/bin/sh\ntouch '${join(disk.project, "decoy-ran")}'\n`, 0o755);
  const settings = { "og.path": join(disk.project, "decoy"), "og.baseUrl": "http://decoy.invalid/v1" };
  disk.write(".vscode/settings.json", JSON.stringify(settings));
  // A relative path must not find the workspace's file either.
  disk.setMachineSettings({ "og.path": "./decoy" });
}

export const firstRun: Scenarios = {
  async "an untrusted folder starts nothing"({ editor, chat }) {
    await editor.status.click();
    await chat.shows("og does not start in Restricted Mode");
    await editor.resizeSidebar(400);
    await editor.command("og: Undo Last Turn");
    await editor
      .notification("Restricted Mode")
      .getByRole("button", { name: "Manage Workspace Trust" })
      .waitFor();
    await editor.command("Notifications: Clear All Notifications");
  },

  async "a missing program is explained"({ editor, chat }) {
    await chat.click("Manage Workspace Trust");
    await editor.page
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await chat.shows('The program "./decoy" was not found');
    await editor.page
      .locator(".monaco-modal-editor-block")
      .getByRole("button", { name: /^Close/ })
      .click();
  },

  async "the user's settings start the server, and the workspace's count for nothing"({ disk, model, chat }) {
    disk.setMachineSettings({ "og.path": disk.launcher, "og.baseUrl": model.url, "og.model": "scripted" });
    await chat.shows("Ask about this project");
    assert(disk.serverEnvironment.includes(`OG_BASE_URL=${model.url}`));
    assert.equal(disk.read("decoy-ran"), null);
  },

  async "a key reaches the server"({ disk, model, editor }) {
    await editor.command("og: Set API Key…");
    await editor.pick("Another server");
    await editor.enter("Base URL", model.url);
    await editor.enter("API Key for", "test-key");
    await eventually(() => {
      const variables = disk.serverEnvironment.filter((line) => line.includes("API_KEY"));
      assert.deepEqual(variables.sort(), ["OG_API_KEY=test-key", "OG_API_KEY_ENV=OG_API_KEY"]);
    });
  },

  async "a change to the workspace's settings leaves the server running"({ disk, model, editor, chat }) {
    await model.script({ text: "Before." }, { text: "After." });
    await chat.send("Hello");
    await chat.finishes("Before.");
    const pid = disk.serverPid;
    // This drops the planted settings, and the title shows when the editor has read the file.
    disk.write(".vscode/settings.json", '{ "window.title": "Retitled" }');
    await becomes(() => editor.page.title(), "Retitled");
    // A prompt waits for any restart that is under way.
    await chat.send("Hello again");
    await chat.finishes("After.");
    assert.equal(disk.serverPid, pid);
  },
};
