import assert from "node:assert/strict";
import { edit, inPieces } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const HOSTILE = [
  '<img src="x" onerror="document.title = 1"> <script>document.title = 1</script> <b>bold</b>',
  "![pixel](https://example.invalid/pixel.png)",
  "[run](command:og.ui.acceptAll) [script](javascript:alert(1)) [file](file:///a.txt)",
  '```"><i>\n</code></pre><i>out</i>\n```',
  "```html\n<iframe></iframe>\n```",
].join("\n\n");

export const conversation: Scenarios = {
  async "an answer streams, with its tool calls and token use"({ disk, model, editor, chat }) {
    disk.write("notes.txt", "remember the milk\n");
    await model.script(
      { reasoning: "I should read it.", calls: [["read", { path: "notes.txt" }]] },
      {
        text: "It says **milk**.\n\n```rust\nfn buy() -> u32 { 2 }\n```\n\nThat is all.",
        hold: true,
        paceMs: 10,
      },
    );
    await editor.open("notes.txt");
    await editor.press("Control+Alt+g");
    await chat.hasKeyboard();
    await editor.type("What do my notes say?\n");
    await becomes(() => chat.log.locator("strong").allTextContents(), ["milk"]);
    await editor.status.getByText("og: answering").waitFor();
    await model.release();
    await chat.finishes("That is all.");
    await chat.shows(/used · .* cached · .* left/);
    await chat.log.locator(".tool.done summary").click();
    await chat.shows("remember the milk");

    await model.script(inPieces("No tokens ", "are counted."));
    await model.release();
    await chat.send("And now?");
    await chat.finishes("No tokens are counted.");
    assert.match(await chat.frame.locator(".usage").innerText(), /^[1-9].* used/);
  },

  async "hostile Markdown stays text"({ model, chat }) {
    await model.script({ text: `${HOSTILE}\n\nThe end.` });
    await chat.send("<u>prompt</u>");
    await chat.finishes("The end.");
    assert.equal(await chat.log.locator("img, script, iframe, b, i, u").count(), 0);
    const links = await chat.log
      .locator("a")
      .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    assert.deepEqual(links, ["https://example.invalid/pixel.png"]);
    for (const text of [
      "<b>bold</b>",
      "<u>prompt</u>",
      "[run](command:og.ui.acceptAll)",
      "<iframe></iframe>",
    ]) {
      await chat.shows(text);
    }
  },

  async "a turn is steered, and another cancelled"({ model, chat }) {
    await model.script(
      { text: "First thought.", hold: true },
      { text: "Steered." },
      { text: "Endless.", hold: true },
    );
    await chat.send("/start");
    await chat.shows("First thought.");
    await chat.send("in French");
    await chat.log.locator(".prompt", { hasText: "in French" }).getByText("Queued for the model").waitFor();
    await chat.shows(/Waiting for the model… \d+ s/);
    await model.release();
    await chat.finishes("Steered.");
    const warning = "There is no command /start, so the model gets it as text.";
    assert.deepEqual(await chat.entries(), ["/start", warning, "First thought.", "in French", "Steered."]);
    assert.match(await model.heard(), /in French/);
    await chat.send("Go on");
    await chat.shows("Endless.");
    await chat.send("in German");
    await chat.shows("Queued for the model");
    await chat.input.press("Escape");
    await chat.finishes("Cancelled before it was sent");
    await model.release();
  },

  async "a diagnostic has a quick fix that asks og"({ disk, model, editor, chat }) {
    disk.write("broken.json", "[1 2]\n");
    await model.script({ text: "A comma is missing." });
    await editor.open("broken.json");
    await editor.page.locator(".squiggly-error").waitFor();
    await editor.press("End", "ArrowLeft", "ArrowLeft");
    await editor.page.locator(".lightBulbWidget").waitFor();
    await editor.press("Control+.");
    await editor.page.locator(".action-widget").getByText('og: Fix "Expected comma"').waitFor();
    await editor.press("Enter");
    await chat.finishes("A comma is missing.");
    assert.match(await model.heard(), /Fix this problem on line 1: Expected comma/);
  },

  async "a conversation is resumed"({ model, editor, chat }) {
    await editor.command("og: Resume Conversation…");
    await editor.pick("What do my notes say?");
    await chat.shows("That is all.");
    await model.script({ text: "Two litres." });
    await chat.send("How much?");
    await chat.finishes("Two litres.");
    assert.deepEqual((await chat.entries()).slice(-2), ["How much?", "Two litres."]);
    assert.match(await model.heard(), /remember the milk/);
  },

  async "a plan replaces the last one, stays text, and is resumed"({ model, editor, chat }) {
    const plan = (...states: string[]): [string, object] => {
      const texts = ["**Read** <b>it</b>", "Mend it", "Test it"];
      return ["plan", { steps: states.map((state, index) => ({ text: texts[index], state })) }];
    };
    const expectPlan = async () => {
      const steps = chat.frame.getByRole("list", { name: "Plan" }).getByRole("listitem");
      await becomes(() => steps.allTextContents(), ["**Read** <b>it</b>", "Mend it", "Test it"]);
      const states = await steps.getByRole("img").evaluateAll((all) => all.map((mark) => mark.ariaLabel));
      assert.deepEqual(states, ["Done", "Doing", "To do"]);
    };
    await model.script(
      { calls: [plan("doing", "todo")] },
      { calls: [plan("done", "doing", "todo")] },
      { text: "Under way." },
    );
    await chat.send("Make a list");
    await chat.finishes("Under way.");
    await expectPlan();
    await editor.command("og: New Conversation");
    await becomes(() => chat.entries(), []);
    await chat.hasKeyboard();
    await chat.close("Make a list");
    await editor.command("og: Resume Conversation…");
    await editor.pick("Make a list");
    await expectPlan();
  },

  async "a resumed conversation shows what became of its hunks and its turns"({ disk, model, editor, chat }) {
    disk.write("fate.txt", "one\ntwo\n");
    await model.script(
      { calls: [edit("fate.txt", "one", "ONE")] },
      { text: "First proposal." },
      { calls: [edit("fate.txt", "two", "TWO")] },
      { text: "Second proposal." },
      { status: 404 },
      { text: "Endless.", hold: true },
    );
    await chat.send("Tempt fate");
    await chat.finishes("First proposal.");
    await chat.click("Accept all");
    await chat.shows("Applied the edit to fate.txt:1.");
    await chat.send("Again");
    await chat.finishes("Second proposal.");
    await chat.click("Reject all");
    await chat.shows("Rejected the edit to fate.txt:2.");
    await chat.send("Fail");
    await chat.finishes("404");
    await chat.button("Open Settings").waitFor();
    await chat.click("Pick Model");
    await editor.page.locator(".quick-input-title", { hasText: "Pick Model" }).waitFor();
    await editor.quickInput.press("Escape");
    await chat.send("Go on");
    await chat.shows("Endless.");
    await chat.input.press("Escape");
    await chat.finishes("Cancelled.");
    await model.release();
    const entries = await chat.entries();

    await editor.command("og: New Conversation");
    await becomes(() => chat.entries(), []);
    await chat.close("Tempt fate");
    await editor.command("og: Resume Conversation…");
    await editor.pick("Tempt fate");
    await chat.finishes("Cancelled.");
    await becomes(() => chat.entries(), entries);
    assert.equal(await chat.log.locator(".notice.review").count(), 2);
    assert.match(await chat.log.locator(".notice.error").innerText(), /404/);
  },
};
