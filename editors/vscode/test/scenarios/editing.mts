// What og does at the cursor, and in the file that the user is editing.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { edit } from "../support/model.mts";
import { becomes, eventually } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

export const editing: Scenarios = {
  async "a quick edit of the selection opens as a diff"({ disk, model, editor, chat }) {
    disk.write("quick.txt", "keep\nwhisper\n");
    await model.script({ text: "```\nSHOUT\n```" });
    await editor.open("quick.txt", 2);
    await editor.press("Shift+End", "Control+Alt+k");
    await editor.enter("Quick Edit of quick.txt:2", "louder");
    await editor.expectProposed("keep\nSHOUT\n");
    assert.equal((await model.lastRequest()).tools, undefined);
    await editor.readyLens("Accept", 0, 1);
    await editor.press("Alt+y");
    await chat.shows("Applied the edit to quick.txt:2");
    await editor.expectBuffer("quick.txt", "keep\nSHOUT\n", "saved");
  },

  async "a completion comes on request, and while typing only once that is turned on"(world) {
    const { disk, model, editor, chat } = world;
    const ghost = editor.page.locator(".ghost-text-decoration, .ghost-text-decoration-preview").first();
    const useSettings = async (more: object) => {
      const pid = disk.serverPid;
      disk.setMachineSettings({
        "og.path": disk.launcher,
        "og.baseUrl": model.url,
        "og.model": "scripted",
        ...more,
      });
      await eventually(() => assert.notEqual(disk.serverPid, pid));
    };
    disk.write("ghost.txt", "");
    // The server would now answer a request that VS Code made by itself.
    disk.setConfig('completion_model = "scripted"\n');
    const before = (await model.requests()).length;
    await editor.open("ghost.txt");
    await editor.type("two");
    await editor.expectShown("two");
    await model.script({ text: "Nothing else asked." }, { text: "fold" });
    await chat.send("Anything?");
    await chat.finishes("Nothing else asked.");
    await editor.open("ghost.txt");
    await editor.press("End", "Alt+\\");
    await ghost.waitFor();
    await editor.press("Tab");
    await ghost.waitFor({ state: "hidden" });
    await editor.expectShown("twofold");
    assert.equal((await model.requests()).length, before + 2);

    disk.setConfig("");
    await useSettings({ "og.completionModel": "other", "og.completeWhileTyping": true });
    await model.script({ text: "more" });
    await editor.type("-");
    await ghost.waitFor();
    await editor.expectShown("twofold-more");
    assert.equal((await model.lastRequest()).model, "other");
    await editor.press("Escape");
    await useSettings({});
  },

  async "a completion is shown and taken though the list of suggestions was open"({ disk, model, editor }) {
    disk.write("listed.txt", "flood floor\n");
    await editor.open("listed.txt", 2);
    await editor.type("flo");
    await editor.press("Control+Space");
    await editor.page.locator(".suggest-widget.visible").getByText("flood").waitFor();
    await model.script({ text: "wers" });
    await editor.press("Alt+\\");
    const ghost = editor.page.locator(".ghost-text-decoration, .ghost-text-decoration-preview").first();
    await ghost.waitFor();
    await editor.press("Tab");
    await ghost.waitFor({ state: "hidden" });
    await editor.expectShown("flood floor\nflowers");
  },

  async "a review sees unsaved text, and its findings outlast an edit"({ disk, model, editor, chat }) {
    const git = (...args: string[]) => execFileSync("git", args, { cwd: disk.project, env: disk.env });
    disk.write("audit.txt", "safe\nsound\n");
    git("init", "--quiet");
    git("add", "--all");
    git("-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "commit", "--quiet", "-m", "Begin");
    await editor.open("audit.txt");
    await model.script(
      { calls: [edit("audit.txt", "safe\nsound", "risky\nbroken")] },
      { text: "Proposed." },
      { text: "audit.txt:1: This is risky.\naudit.txt:2: This is broken." },
    );
    await chat.send("Spoil it");
    await chat.click("Accept all");
    await editor.expectBuffer("audit.txt", "risky\nbroken\n", "saved");

    await chat.input.fill("/revi");
    await chat.frame.getByRole("option", { name: /^\/review/, selected: true }).waitFor();
    await chat.input.press("Enter");
    await becomes(() => chat.input.inputValue(), "/review ");
    await chat.input.press("Enter");
    await chat.finishes("This is broken.");
    assert.match(await model.heard(), /^\+risky\n\+broken$/m);
    const warned = () => editor.linesWith(".squiggly-warning");
    await becomes(warned, [1, 2]);
    await chat.log.getByRole("link", { name: "audit.txt:2" }).last().click();
    await editor.expectCursor("audit.txt", 2);
    await editor.open("audit.txt");
    await editor.type("\n");
    await editor.press("Control+s");
    await becomes(() => disk.read("audit.txt"), "\nrisky\nbroken\n");
    await becomes(warned, [2, 3]);
    await editor.press("End");
    await editor.type("?");
    await becomes(warned, [3]);
    rmSync(join(disk.project, ".git"), { recursive: true });
  },
};
