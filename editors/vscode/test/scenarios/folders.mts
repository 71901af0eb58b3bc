// This leaves the project for a workspace of two folders, so it runs last.

import assert from "node:assert/strict";
import { edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

export const folders: Scenarios = {
  async "each folder has its own conversation"({ disk, model, editor, chat }) {
    disk.write("left/same.txt", "left\n");
    disk.write("right/same.txt", "right\n");
    disk.write("both.code-workspace", JSON.stringify({ folders: [{ path: "left" }, { path: "right" }] }));
    await editor.page.goto(new URL(`?workspace=${disk.project}/both.code-workspace`, editor.page.url()).href);
    await editor.status.click();
    await model.script(
      { text: "On the left." },
      { calls: [edit("same.txt", "right", "RIGHT")] },
      { text: "Proposed." },
    );
    await chat.send("Where are you?");
    await chat.finishes("On the left.");

    await chat.click("left");
    await editor.pick("right");
    await becomes(() => chat.entries(), []);
    await chat.send("Shout");
    await chat.click("Accept all");
    await becomes(() => disk.read("right/same.txt"), "RIGHT\n");
    assert.equal(disk.read("left/same.txt"), "left\n");

    await chat.click("right");
    await editor.pick("left");
    await becomes(() => chat.entries(), ["Where are you?", "On the left."]);
  },
};
