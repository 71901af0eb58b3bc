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

  async "a restart keeps the reply that it cuts short, and a message sent meanwhile"({
    disk,
    model,
    editor,
    chat,
  }) {
    await model.script({ text: "Half of it", hold: true }, { text: "After." });
    await chat.send("Hello");
    await chat.shows("Half of it");
    const [pid, release] = [disk.serverPid, disk.holdNextServer()];
    await editor.command("og: Restart Server");
    await eventually(() => assert.notEqual(disk.serverPid, pid));
    await model.release();
    await chat.send("Hello again");
    await release();
    await chat.finishes("After.");
    assert.deepEqual(await chat.entries(), [
      "Hello",
      "Half of it",
      "og stopped before this turn ended. Send a message to go on.",
      "Hello again",
      "After.",
    ]);

    disk.setConfig(`session_dir = "${disk.home}/elsewhere"\n`);
    await editor.command("og: Restart Server");
    await chat.shows("The last conversation could not be opened.");
    disk.setConfig("");
    await chat.click("Try Again");
    await model.script({ text: "Back." });
    await chat.frame.getByRole("alert").waitFor({ state: "hidden" });
    await chat.send("Still there?");
    await chat.finishes("Back.");
    assert.match(await model.heard(), /Hello again/);
  },

  "a review survives a crash of the server": (world) =>
    survives("crash.txt", world, () => process.kill(world.disk.serverPid, "SIGKILL")),

  "a review survives a reload of the window": (world) =>
    survives("reload.txt", world, () => world.editor.reload()),

  async "a reloaded window has its conversation, its unsent message and its model"({ model, editor, chat }) {
    await model.script({ text: "I ignore tools." }, { text: "Noted." }, { text: "Afresh." });
    await editor.command("og: Pick Model…");
    await editor.pick("other");
    await editor.notification("og now uses other").waitFor();
    await chat.send("Remember me");
    await chat.finishes("Noted.");
    await chat.input.fill("half a thought");
    await editor.reload();
    await chat.finishes("Noted.");
    assert.equal(await chat.input.inputValue(), "half a thought");

    await editor.command("og: New Conversation");
    await chat.frame.getByText("Ask about this project").waitFor();
    assert.equal(await chat.button("Set API Key").count(), 0);
    await chat.button("other").waitFor();
    await chat.input.press("Enter");
    await chat.finishes("Afresh.");
    assert.equal((await model.lastRequest()).model, "other");
  },
};
