import assert from "node:assert/strict";
import { edit } from "../support/model.mts";
import { becomes, eventually } from "../support/wait.mts";
import type { Scenarios, World } from "../support/world.mts";

async function survives(name: string, world: World, interrupt: () => unknown): Promise<void> {
  const { disk, model, editor, chat } = world;
  disk.write(name, "old\n");
  await model.script({ calls: [edit(name, "old", "new")] }, { text: "Proposed." });
  await chat.send(`Renew ${name}`);
  await chat.finishes("Proposed.");
  const pid = disk.serverPid;
  await interrupt();
  await eventually(() => assert.notEqual(disk.serverPid, pid));
  await chat.shows(`Renew ${name}`);
  await chat.click("Review");
  await editor.expectProposed("new\n");
  await editor.clickLens("Accept", 0, 1);
  await chat.shows(`Applied the edit to ${name}`);
  await editor.expectBuffer(name, "new\n", "unsaved");
  await editor.press("Control+s");
  await becomes(() => disk.read(name), "new\n");
}

export const restarts: Scenarios = {
  "a review survives a restart of the server": (world) =>
    survives("restart.txt", world, () => world.editor.command("og: Restart Server")),

  async "a message sent during a restart joins its conversation"({ disk, model, editor, chat }) {
    await model.script({ text: "Before." }, { text: "After." });
    await chat.send("Hello");
    await chat.finishes("Before.");
    const [pid, release] = [disk.serverPid, disk.holdNextServer()];
    await editor.command("og: Restart Server");
    await eventually(() => assert.notEqual(disk.serverPid, pid));
    await chat.send("Hello again");
    await release();
    await becomes(() => chat.entries(), ["Hello", "Before.", "Hello again", "After."]);
  },

  "a review survives a crash of the server": (world) =>
    survives("crash.txt", world, () => process.kill(world.disk.serverPid, "SIGKILL")),

  async "a review survives a reload of the window"(world) {
    const { model, editor } = world;
    // The next server then tells of the picked model before it tells of the review.
    await model.script({ text: "I ignore tools." });
    await editor.command("og: Pick Model…");
    await editor.pick("other");
    await editor.notification("og now uses other").waitFor();
    await survives("reload.txt", world, () => editor.command("Developer: Reload Window"));
  },
};
