import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const scenarios: Scenarios = {
  async "an approved command sees the accepted edit"({ disk, model, editor, chat }) {
    disk.write("seen.txt", "before\n");
    await editor.open("seen.txt");
    await model.script(
      { calls: [edit("seen.txt", "before", "after"), bash("cp seen.txt copy.txt")] },
      { text: "Copied." },
    );
    await chat.send("Edit, then copy");
    await chat.shows("Running it first accepts 1 pending hunk");
    assert.equal(disk.read("copy.txt"), null);
    await chat.click("Accept all and run");
    await chat.finishes("Copied.");
    assert.equal(disk.read("copy.txt"), "after\n");
    await editor.expectBuffer("seen.txt", "after\n", "saved");
  },

  async "a command's output is shown while it runs"({ disk, model, chat }) {
    const command = "echo built $((6 * 7)); until [ -e finish ]; do sleep 0.05; done";
    await model.script({ calls: [bash(command)] }, { text: "Built." });
    await chat.send("Build it");
    await chat.click("Run once");
    await chat.shows("built 42");
    disk.write("finish", "");
    await chat.finishes("Built.");
  },

  async "an unsaved buffer is edited as it stands, and saved only on a yes"({ disk, model, editor, chat }) {
    disk.write("draft.txt", "saved\n");
    await editor.open("draft.txt");
    await editor.type("mine\ndraft\n");
    await editor.expectShown("mine\ndraft\nsaved\n");
    await model.script(
      { calls: [edit("draft.txt", "draft", "final"), bash("cp draft.txt out.txt")] },
      { text: "Copied." },
    );
    await chat.send("Finish my draft");
    await chat.click("Accept all and run");
    await chat.card("Save before this runs?").waitFor();
    await editor.expectBuffer("draft.txt", "mine\nfinal\nsaved\n", "unsaved");
    assert.equal(disk.read("draft.txt"), "saved\n");
    await chat.click("Save and run");
    await chat.finishes("Copied.");
    assert.equal(disk.read("out.txt"), "mine\nfinal\nsaved\n");
  },

  async "a formatter runs under open buffers, and another edit follows"({ disk, model, editor, chat }) {
    const names = ["watched.txt", "unwatched.txt"];
    for (const name of names) {
      disk.write(name, "a=1\nb=2\n");
      await editor.open(name);
    }
    await model.script(
      { calls: [bash(`sed -i 's/=/ = /' ${names.join(" ")}`)] },
      { calls: names.map((name) => edit(name, "b = 2", "b = 3")) },
      { text: "Formatted." },
    );
    await chat.send("Format, then edit");
    await chat.click("Run once");
    await chat.finishes("Formatted.");
    await editor.expectShown("a = 1\nb = 2\n");
    await editor.expectBuffer("watched.txt", "a = 1\nb = 2\n", "saved");
    await chat.click("Accept all");
    for (const name of names) {
      await editor.expectBuffer(name, "a = 1\nb = 3\n", "unsaved");
      await editor.press("Control+s");
      await becomes(() => disk.read(name), "a = 1\nb = 3\n");
    }
  },

  async "a command's hidden characters are shown, and it is rejected with a reason"({ disk, model, chat }) {
    await model.script(
      { calls: [bash("touch \u202etxt.a\r\u001b[2K\ntouch second")] },
      { text: "I will not." },
    );
    await chat.send("Do it");
    const card = chat.card("Run this command?");
    assert.equal(
      await card.locator("pre").textContent(),
      "touch <U+202E>txt.a<U+000D><U+001B>[2K\ntouch second",
    );
    await card.getByRole("textbox").fill("it looks odd");
    await card.getByRole("textbox").press("Enter");
    await chat.finishes("I will not.");
    assert.match(await model.heard(), /it looks odd/);
    assert.equal(disk.read("second"), null);
  },

  async "a hidden chat asks by notification, and always is remembered"({ disk, model, editor, chat }) {
    await model.script(
      { calls: [bash("touch stamp")], hold: true },
      { calls: [bash("touch stamp")] },
      { text: "Twice." },
    );
    await chat.send("Stamp it");
    await editor.status.getByText("og: ").waitFor();
    await editor.page.getByRole("tab", { name: /^Explorer/ }).click();
    await chat.input.waitFor({ state: "hidden" });
    await model.release();
    await editor.status.getByText("waiting for you").waitFor();
    await editor.notification("og asks to run a command").getByRole("button", { name: "Open Chat" }).click();
    await chat.shows(/Always saves the rule: touch/);
    await chat.click("Always");
    await chat.finishes("Twice.");
    assert.equal(await chat.log.locator(".tool.ok").count(), 2);
    assert.equal(disk.read("stamp"), "");
  },
};

/** With `approve = "none"`, each command runs on the user's files and waits for approval. */
export const commands: Scenarios = Object.fromEntries(
  Object.entries(scenarios).map(([name, play]) => [
    name,
    (world) => {
      world.disk.setConfig('approve = "none"\n');
      return play(world);
    },
  ]),
);
