import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import { type Scenarios, WINDOW } from "../support/world.mts";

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

  async "a click does not land on a command that has just appeared"({ disk, model, chat }) {
    await model.script({ calls: [bash("touch meant"), bash("touch unmeant")] }, { text: "Ran one." });
    await chat.send("Run both");
    await chat.card("Run this command?").getByText("touch meant", { exact: true }).waitFor();
    // No real click could be timed to come just as the next card does.
    await chat.frame.locator(".approvals").evaluate((cards) => {
      const observer = new MutationObserver(() => {
        if (!cards.textContent.includes("touch unmeant")) return;
        observer.disconnect();
        cards.querySelector("button")?.click();
      });
      observer.observe(cards, { childList: true });
    });
    await chat.click("Run once");
    await chat.card("Run this command?").getByText("touch unmeant", { exact: true }).waitFor();
    await chat.button("Run once").click({ trial: true });
    await chat.button("Run once").dispatchEvent("click", { detail: 2 });
    await chat.click("Reject");
    await chat.finishes("Ran one.");
    assert.deepEqual([disk.read("meant"), disk.read("unmeant")], ["", null]);
  },

  async "in a small window, a long command leaves its buttons in sight"({ disk, model, editor, chat }) {
    disk.write("small.txt", "before\n");
    const command = Array.from({ length: 40 }, (_, index) => `touch file-${index}`).join("\n");
    await model.script(
      { calls: [edit("small.txt", "before", "after"), bash(command)] },
      { text: "Left it." },
    );
    await editor.page.setViewportSize({ width: 1366, height: 680 });
    await editor.resizeSidebar(240);
    await chat.send("Run a lot");
    await chat.expectInSight(chat.frame.getByText("Scroll to read all of it.").last());
    for (const name of ["Review", "Accept all and run", "Reject", "Send (Enter)"]) {
      await chat.expectInSight(chat.button(name));
    }
    await chat.expectInSight(chat.card("Run this command?").locator("pre"));
    await chat.click("Reject");
    await chat.finishes("Left it.");
    await chat.click("Reject all");
    await editor.page.setViewportSize(WINDOW);
    await editor.resizeSidebar(400);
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
      await editor.expectBuffer(name, "a = 1\nb = 3\n", "saved");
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
    await editor.answerNotification("og asks to run a command", "Open Chat");
    await chat.shows(/Always saves the rule: touch/);
    await chat.click("Always");
    await chat.finishes("Twice.");
    assert.equal(await chat.log.locator(".tool.done").count(), 2);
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
