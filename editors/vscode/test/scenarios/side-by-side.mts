import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios, World } from "../support/world.mts";

const GAP = "\n".repeat(8);
const pair = (one: string, two: string) => `one=${one}\n${GAP}two=${two}\n`;

async function propose({ model, chat }: World, prompt: string, call: [string, object]): Promise<void> {
  await model.script({ calls: [call] }, { text: "Proposed." });
  await chat.send(prompt);
  await chat.finishes("Proposed.");
}

async function beginAnother({ editor, chat }: World): Promise<void> {
  await editor.command("og: New Conversation");
  await becomes(() => chat.entries(), []);
  await chat.hasKeyboard();
}

export const sideBySide: Scenarios = {
  async "two tasks edit and test one file at once, and both are accepted"(world) {
    const { disk, model, editor, chat } = world;
    disk.write("pair.sh", pair("0", "0"));
    disk.write("pair-test.sh", '. ./pair.sh\necho "saw $one and $two"\n');
    for (const [name, value] of Object.entries({ one: "red", two: "blue" })) {
      const when = `Paint ${name}`;
      await model.script(
        { when, calls: [edit("pair.sh", `${name}=0`, `${name}=${value}`)] },
        { when, text: `Testing ${name}.`, calls: [bash("sh pair-test.sh")], hold: true },
        { when, text: `Painted ${name}.` },
      );
    }
    await chat.send("Paint one");
    await chat.shows("Testing one.");
    await beginAnother(world);
    await chat.send("Paint two");
    await chat.shows("Testing two.");
    await becomes(() => chat.conversations(), ["Paint one: running", "Paint two: running"]);
    await editor.status.getByText("2 running").waitFor();
    await model.release();
    await model.release();
    await editor.notification("og proposes edits in “Paint one”").waitFor();
    await becomes(() => chat.conversations(), ["Paint one: 1 hunk pending", "Paint two: 1 hunk pending"]);
    const [first, second] = [await model.heard("Paint one"), await model.heard("Paint two")];
    assert(first.includes("saw red and 0") && !first.includes("=blue"), first);
    assert(second.includes("saw 0 and blue") && !second.includes("=red"), second);
    const rows = ["Paint one1 hunk", "pair.sh1 hunk", "Paint two1 hunk", "pair.sh1 hunk"];
    await becomes(() => editor.changes.allTextContents(), rows);

    await editor.changes.nth(1).click();
    await editor.expectProposed(pair("red", "0"));
    await editor.lens("From “Paint one”").waitFor();
    await editor.clickLens("Accept", 0, 1);
    await becomes(() => chat.conversations(), ["Paint one: finished", "Paint two: 1 hunk pending"]);
    await chat.click("Review");
    await editor.expectProposed(pair("red", "blue"));
    await editor.lens("From “Paint two”").waitFor();
    await editor.clickLens("Accept", 0, 1);
    await chat.shows("Applied the edit to pair.sh:10");
    await editor.expectBuffer("pair.sh", pair("red", "blue"), "saved");
    await chat.switchTo("Paint one");
    await chat.shows("Applied the edit to pair.sh:1.");
  },

  async "two proposals outlast a reload, and the one that loses is redone"(world) {
    const { disk, model, editor, chat } = world;
    disk.write("shared.txt", "plain\n");
    await propose(world, "Make it bold", edit("shared.txt", "plain", "bold"));
    await beginAnother(world);
    await propose(world, "Make it tall", edit("shared.txt", "plain", "tall"));
    await editor.reload();
    await chat.shows("Make it tall");
    const pending = ["Make it bold: 1 hunk pending", "Make it tall: 1 hunk pending"];
    await becomes(async () => (await chat.conversations()).sort(), pending);

    await becomes(() => editor.changes.count(), 4);
    const heading = editor.changes.filter({ hasText: "Make it bold" });
    await heading.hover();
    await heading.getByRole("button", { name: "Accept Proposal" }).click();
    await becomes(() => disk.read("shared.txt"), "bold\n");
    await chat.shows("1 hunk cannot be applied");
    await chat.click("Review");
    await model.script(
      { calls: [["read", { path: "shared.txt" }]] },
      { calls: [edit("shared.txt", "bold", "bold and tall")] },
      { text: "Redone." },
    );
    await editor.clickLens("Ask the model to redo", 0, 1);
    await chat.finishes("Redone.");
    await chat.click("Accept all");
    await chat.shows("Applied the edit to shared.txt");
    await editor.expectBuffer("shared.txt", "bold and tall\n", "saved");
  },

  async "a conversation out of view says that it waits, and that it has finished"(world) {
    const { model, editor, chat } = world;
    await model.script(
      { text: "About to ask.", calls: [["bash", { command: "touch asked", real: true }]], hold: true },
      { text: "Nearly there.", hold: true },
    );
    await chat.send("Work behind");
    await chat.shows("About to ask.");
    await beginAnother(world);
    await model.release();
    await becomes(() => chat.conversations(), ["Work behind: waiting for you", "New conversation"]);
    await editor.status.getByText("waiting for you").waitFor();
    await editor.answerNotification("og asks to run a command in “Work behind”", "Open Chat");
    await chat.click("Run once");
    await chat.shows("Nearly there.");

    await beginAnother(world);
    await editor.command("og: Resume Conversation…");
    await editor.page.getByRole("option", { name: /Work behind, running · / }).waitFor();
    await editor.quickInput.press("Escape");
    await model.release();
    await becomes(() => chat.conversations(), ["Work behind: finished", "New conversation"]);
    await editor.answerNotification("og has finished in “Work behind”", "Open Chat");
    await chat.finishes("Nearly there.");
  },

  async "a conversation is closed once it has no work, news or job"(world) {
    const { disk, model, chat } = world;
    const titles = ["Just chat", "Start a job", "Finish later", "Propose it"];
    const expectOpen = (...expected: string[]) =>
      becomes(() => titles.filter((title) => disk.openLogs().some((log) => log.includes(title))), expected);
    await model.script(
      { text: "Chatted." },
      { calls: [["bash", { command: "sleep 602", background: true }]] },
      { text: "Started." },
      { text: "Finishing.", hold: true },
    );
    await chat.send("Just chat");
    await chat.finishes("Chatted.");
    await expectOpen("Just chat");
    await beginAnother(world);
    await expectOpen();
    await chat.send("Start a job");
    await chat.finishes("Started.");
    await beginAnother(world);
    await chat.send("Finish later");
    await chat.shows("Finishing.");
    await beginAnother(world);
    await model.release();
    await becomes(async () => (await chat.conversations()).includes("Finish later: finished"), true);
    await propose(world, "Propose it", ["write", { path: "closing.txt", content: "new\n" }]);
    await expectOpen("Start a job", "Finish later", "Propose it");

    await chat.switchTo("Finish later");
    await chat.switchTo("Just chat");
    await expectOpen("Just chat", "Start a job", "Propose it");
    await model.script({ text: "Chatted again." });
    await chat.send("More");
    await chat.finishes("Chatted again.");
    assert.deepEqual(await chat.entries(), ["Just chat", "Chatted.", "More", "Chatted again."]);

    // Its hunk is decided while it is out of view.
    await world.editor.status.getByText("1 hunk").click();
    await world.editor.clickLens("Reject", 0, 1);
    await expectOpen("Just chat", "Start a job");
    await chat.switchTo("Start a job");
    await chat.send("/jobs");
    await chat.shows("Job 1 is running");
    await chat.switchTo("Just chat");
    await chat.close("Start a job");
    await expectOpen("Just chat");
  },

  async "a task from a terminal is listed, and its hunk is decided in the editor"(world) {
    const { disk, model, editor, chat } = world;
    disk.write("joined.txt", "saved\n");
    await editor.open("joined.txt");
    await editor.type("un");
    await editor.expectShown("unsaved\n");
    await model.script(
      { text: "Here." },
      { calls: [edit("joined.txt", "unsaved", "joined")] },
      { text: "Sent." },
    );
    // Its answer also shows that the server has heard what was typed.
    await chat.send("Stay here");
    await chat.finishes("Here.");
    const variables = { OG_BASE_URL: model.url, OG_MODEL: "scripted" };
    await disk.runOg(["--attach", "--approve", "draft", "-p", "From the terminal"], variables);
    await becomes(() => chat.conversations(), ["Stay here", "From the terminal: 1 hunk pending"]);
    assert.deepEqual(await chat.entries(), ["Stay here", "Here."]);
    await editor.status.getByText("1 hunk").click();
    await editor.expectProposed("joined\n");
    await editor.lens("From “From the terminal”").waitFor();
    await editor.clickLens("Accept", 0, 1);
    await chat.switchTo("From the terminal");
    await chat.shows("Applied the edit to joined.txt");
    await chat.shows("Sent.");
    await editor.expectBuffer("joined.txt", "joined\n", "unsaved");
  },
};
