import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
import { becomes, eventually, SLOWLY } from "../support/wait.mts";
import type { Scenarios, World } from "../support/world.mts";

/** Approves a command that changes `name` in place, and gives the function that lets it end. */
async function startCommand({ disk, model, chat }: World, name: string): Promise<() => Promise<void>> {
  disk.setConfig('approve = "none"\n');
  disk.write(name, "before\n");
  const command = `echo during > ${name}; echo began $((6 * 7)); until grep -q after ${name}; do sleep 0.05; done`;
  await model.script({ calls: [bash(command)] }, { text: "Ran it." });
  await chat.send("Run it");
  await chat.click("Run once");
  await chat.shows("began 42");
  return async () => {
    disk.write(name, "after\n");
    await chat.finishes("Ran it.");
  };
}

async function expectIdle({ editor, chat }: World): Promise<void> {
  await becomes(async () => (await editor.status.textContent())?.trim(), "og");
  await chat.frame.locator(".activity").waitFor({ state: "hidden" });
}

export const undo: Scenarios = {
  async "a double-click on undo takes back one turn, and redo brings it back"(world) {
    const { disk, model, editor, chat } = world;
    const names = ["earlier.txt", "later.txt"];
    const texts = () => names.map((name) => disk.read(name));
    for (const path of names) {
      await model.script({ calls: [["write", { path, content: "made\n" }]] }, { text: `Wrote ${path}.` });
      await chat.send("Write it");
      await chat.finishes(`Wrote ${path}.`);
      await chat.click("Accept all");
      await becomes(() => disk.read(path), "made\n");
    }
    await editor.changes.filter({ hasText: "later.txt" }).hover();
    await editor.page.getByRole("button", { name: "Undo Last Turn" }).dblclick(SLOWLY);
    await chat.shows(/Undid/);
    await editor.command("og: Redo Last Undo or Rewind");
    await chat.shows(/Redid/);
    await becomes(texts, ["made\n", "made\n"]);
    assert.equal(await chat.log.getByText(/Undid/).count(), 1);
    assert.equal(await editor.notification("og:").count(), 0);

    await chat.send("/undo");
    await becomes(() => chat.log.getByText(/Undid/).count(), 2);
    assert.deepEqual(texts(), ["made\n", null]);
    // So soon after the last redo, this one would count as its second click.
    await editor.page.waitForTimeout(500);
    await editor.changes.first().hover();
    await editor.page.getByRole("button", { name: "Redo Last Undo" }).click();
    await becomes(texts, ["made\n", "made\n"]);
    await expectIdle(world);
  },

  async "a change has the number that /undo takes"({ disk, model, editor, chat }) {
    const names = ["number-0.txt", "number-1.txt"];
    for (const [seq, path] of names.entries()) {
      await model.script({ calls: [["write", { path, content: "made\n" }]] }, { text: `Wrote ${path}.` });
      await chat.send("Write it");
      await chat.finishes(`Wrote ${path}.`);
      await chat.click("Accept all");
      await editor.changes.filter({ hasText: `${path}applied` }).click();
      await editor.expectCursor(`Change ${seq}.diff`, 3);
    }
    await chat.send("/undo 1");
    await becomes(() => names.map((name) => disk.read(name)), ["made\n", null]);
    await editor.lens("Reverted").waitFor();
  },

  async "an undo keeps a hunk whose lines have changed since"({ disk, model, editor, chat }) {
    const gap = "-\n".repeat(8);
    disk.write("part.txt", `one\n${gap}two\n`);
    await model.script(
      { calls: [edit("part.txt", "one", "ONE"), edit("part.txt", "two", "TWO")] },
      { text: "Proposed." },
    );
    await chat.send("Shout");
    await chat.finishes("Proposed.");
    await chat.click("Accept all");
    await becomes(() => disk.read("part.txt"), `ONE\n${gap}TWO\n`);
    disk.write("part.txt", `ONE\n${gap}mine\n`);
    await chat.send("/undo");
    await chat.shows("Undid 1 hunk of part.txt.");
    await chat.shows("lines of part.txt have changed since, so og kept 1 hunk of its own there.");
    await becomes(() => disk.read("part.txt"), `one\n${gap}mine\n`);
    await editor.changes.filter({ hasText: "applied" }).locator(".monaco-tl-twistie").click();
    await becomes(() => editor.changes.allTextContents(), ["part.txtapplied", "line 10+1 −1 · change 0"]);
  },

  async "the undo of a command's work asks first, and opens the chat to do so"(world) {
    const { disk, editor, chat } = world;
    const finish = await startCommand(world, "asked.txt");
    await finish();
    const question = chat.card("These changed while a command ran: asked.txt. Undo");
    await editor.page.getByRole("tab", { name: /^Explorer/ }).click();
    await chat.input.waitFor({ state: "hidden" });
    await editor.command("og: Undo Last Turn");
    await question.getByText("Take it back anyway?").waitFor();
    await editor.page.screenshot({ path: "test-results/undo-question.png" });
    await chat.click("Reject");
    await chat.shows("Nothing was undone.");
    await expectIdle(world);
    assert.equal(disk.read("asked.txt"), "after\n");

    await chat.send("/undo");
    await question.getByRole("button", { name: "Yes" }).click();
    await becomes(() => disk.read("asked.txt"), "before\n");
    await expectIdle(world);
  },

  async "undo leaves every file that the user saved during a command"(world) {
    const { disk, editor, chat } = world;
    const texts = ["mine.py", "mine.md", "mine.unknown"];
    for (const name of texts) disk.write(name, "\n");
    disk.write("mine.ipynb", JSON.stringify({ cells: [], metadata: {}, nbformat: 4, nbformat_minor: 2 }));
    const finish = await startCommand(world, "theirs.txt");
    for (const name of texts) {
      await editor.open(name);
      await editor.type("1");
      await editor.press("Control+s");
      await becomes(() => disk.read(name), "1\n");
    }
    await editor.saveAs("saved-as.txt");
    await becomes(() => disk.read("saved-as.txt"), "1\n");
    await editor.addCellTo("mine.ipynb");
    await editor.page.locator(".tab.active.dirty").waitFor();
    await editor.press("Control+s");
    await eventually(() => assert.match(disk.read("mine.ipynb") ?? "", /cell_type/));
    await editor.page.locator(".tab.active.dirty").waitFor({ state: "hidden" });
    await editor.command("View: Close All Editors");
    await finish();

    await editor.command("og: Undo Last Turn");
    await chat.card("These changed while a command ran: theirs.txt. Undo").waitFor();
    await chat.click("Yes");
    await becomes(() => disk.read("theirs.txt"), "before\n");
    for (const name of [...texts, "saved-as.txt"]) assert.equal(disk.read(name), "1\n");
    assert.match(disk.read("mine.ipynb") ?? "", /cell_type/);
  },
};
