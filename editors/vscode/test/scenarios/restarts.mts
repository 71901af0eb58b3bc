import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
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
  await editor.expectBuffer(name, "new\n", "saved");
  await becomes(() => disk.read(name), "new\n");
}

const INTERRUPTED = "The turn was interrupted: og was stopped during this turn.";

/** A language server that only says which version it is. */
const OLD_SERVER = `#!/usr/bin/env node
if (process.argv[2] === "lsp") process.stdin.on("data", (data) => {
  for (const [, id] of String(data).matchAll(/"id":(\\d+)/g)) {
    const result = { capabilities: {}, serverInfo: { name: "og", version: "0.1.7" } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: Number(id), result });
    process.stdout.write("Content-Length: " + body.length + "\\r\\n\\r\\n" + body);
  }
});
`;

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
    // og also names the model, if an earlier scenario has picked one.
    const entries = (await chat.entries()).filter((entry) => !entry.startsWith("Going on with"));
    assert.deepEqual(entries, ["Hello", "Half of it", `${INTERRUPTED}Continue`, "Hello again", "After."]);
    assert.equal(await chat.button("Continue").count(), 0);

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

  async "each turn that a reload cuts short offers to continue"({ model, editor, chat }) {
    await model.script(
      { text: "Building.", calls: [bash("echo began $((6 * 7)); sleep 603")] },
      { text: "Nearly built", hold: true },
      { text: "Taken up again." },
    );
    await chat.send("Build it all");
    await chat.shows("began 42");
    await editor.reload();
    await chat.finishes(INTERRUPTED);
    await chat.log.locator(".tool.cancelled").waitFor();
    assert.equal(await chat.log.locator(".notice.error").count(), 0);
    await chat.click("Continue");
    await chat.shows("Nearly built");
    await editor.reload();
    await becomes(() => chat.log.getByText(INTERRUPTED).count(), 2);
    await model.release();
    await chat.click("Continue");
    await chat.finishes("Taken up again.");
    assert.deepEqual(await chat.prompts(), ["Build it all", "continue", "continue"]);
    assert.doesNotMatch(await chat.log.innerText(), /Cancelled\./);
    assert.match(await model.heard(), /interrupted/);
    assert.doesNotMatch(await model.heard(), /user cancelled/i);
  },

  async "a program of another version is named, with what to do"({ disk, model, chat }) {
    const settings = { "og.baseUrl": model.url, "og.model": "scripted" };
    disk.write("old-og.cjs", OLD_SERVER, 0o755);
    disk.setMachineSettings({ ...settings, "og.path": `${disk.project}/old-og.cjs` });
    await chat.shows("This extension needs og 0.2, but the program's version is 0.1.7. Install both");
    await chat.input.waitFor({ state: "hidden" });
    disk.setMachineSettings({ ...settings, "og.path": disk.launcher });
    await model.script({ text: "It matches." });
    await chat.send("And now?");
    await chat.finishes("It matches.");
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
    assert.equal(await chat.input.inputValue(), "");
    await chat.send("Another thought");
    await chat.finishes("Afresh.");
    assert.equal((await model.lastRequest()).model, "other");
    await chat.switchTo("Remember me");
    await becomes(() => chat.input.inputValue(), "half a thought");
  },
};
