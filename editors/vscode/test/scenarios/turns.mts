// Going back to a turn, planning before one, and what turns cost.

import assert from "node:assert/strict";
import { edit, inPieces } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

export const turns: Scenarios = {
  async "a turn is rewound and redone, then rewound with its files kept"({ disk, model, editor, chat }) {
    disk.write("steps.txt", "zero\n");
    await model.script(
      { text: "Hello." },
      { calls: [edit("steps.txt", "zero", "one")] },
      { text: "Stepped." },
    );
    await chat.send("Greet me");
    await chat.finishes("Hello.");
    await chat.send("Take a step");
    await chat.finishes("Stepped.");
    await chat.click("Accept all");
    await chat.shows("Applied the edit");

    await chat.clickOnPrompt("Take a step", "Rewind to before this prompt");
    await editor.pick("Rewind the conversation and the files");
    await becomes(() => chat.prompts(), ["Greet me"]);
    await becomes(() => chat.input.inputValue(), "Take a step");
    await chat.hasKeyboard();
    assert.equal(disk.read("steps.txt"), "zero\n");
    await editor.page.screenshot({ path: "test-results/rewound.png" });
    await chat.click("Redo");
    await becomes(() => chat.prompts(), ["Greet me", "Take a step"]);
    await becomes(() => chat.input.inputValue(), "");
    await becomes(() => disk.read("steps.txt"), "one\n");

    await chat.clickOnPrompt("Take a step", "Rewind to before this prompt");
    await editor.pick("Rewind, and keep the files");
    await becomes(() => chat.prompts(), ["Greet me"]);
    await model.script({ text: "Leapt." });
    await chat.send("Take a leap");
    await chat.finishes("Leapt.");
    assert.doesNotMatch(await model.heard(), /Take a step/);
    assert.equal(disk.read("steps.txt"), "one\n");

    await editor.command("og: Rewind Conversation…");
    await editor.pick("Greet me");
    await editor.pick("Rewind, and keep the files");
    await becomes(() => chat.prompts(), []);
    await becomes(() => chat.input.inputValue(), "Greet me");
    await chat.hasKeyboard();
    await chat.input.clear();
  },

  async "of two equal prompts, the one that began a turn is rewound after a reload"({ model, editor, chat }) {
    await model.script({ text: "Shall I?", hold: true }, { text: "Once more?" }, { text: "Twice done." });
    await chat.send("Ask me");
    await chat.shows("Shall I?");
    await chat.send("yes");
    await chat.shows("Queued for the model");
    await model.release();
    await chat.finishes("Once more?");
    await chat.send("yes");
    await chat.finishes("Twice done.");
    await editor.reload();
    await chat.finishes("Twice done.");
    const buttons = await chat.log
      .locator(".prompt")
      .evaluateAll((all) => all.map((prompt) => prompt.querySelectorAll("button").length));
    assert.deepEqual(buttons, [2, 0, 2]);
    await chat.clickOnPrompt("yes", "Rewind to before this prompt");
    await editor.pick("Rewind, and keep the files");
    await chat.shows("Went back to before turn 2.");
    await becomes(
      async () => (await chat.entries()).slice(0, -1),
      ["Ask me", "Shall I?", "yes", "Once more?"],
    );
    await becomes(() => chat.input.inputValue(), "yes");
    await chat.input.clear();
  },

  async "a fork tries another way beside the first"({ model, editor, chat }) {
    const titles = async () => (await chat.conversations()).map((title) => title.replace(/ \(.*\)$/, ""));
    await model.script({ text: "Ready." }, { text: "Went left." }, { text: "Went right." });
    await chat.send("Set out");
    await chat.finishes("Ready.");
    await chat.send("Go left");
    await chat.finishes("Went left.");
    await chat.clickOnPrompt("Go left", "Fork from before this prompt");
    await becomes(() => chat.prompts(), ["Set out"]);
    await becomes(() => chat.input.inputValue(), "Go left");
    await chat.hasKeyboard();
    await becomes(titles, ["Set out", "Fork: Set out"]);
    assert.equal(await chat.button("Redo").count(), 0);
    await chat.send("Go right");
    await chat.finishes("Went right.");
    assert.doesNotMatch(await model.heard(), /(Go|Went) left/);

    await chat.switchTo("Set out");
    await becomes(() => chat.prompts(), ["Set out", "Go left"]);
    await editor.command("og: Fork Conversation…");
    await editor.pick("The whole conversation");
    await chat.shows("This is a fork.");
    await becomes(() => chat.prompts(), ["Set out", "Go left"]);
    await becomes(titles, ["Set out", "Fork: Set out", "Fork: Set out"]);
    assert.equal(new Set(await chat.conversations()).size, 3);
    await chat.hasKeyboard();
  },

  async "plan mode refuses an edit, until the user goes ahead"({ disk, model, chat }) {
    disk.write("planned.txt", "idea\n");
    const change = { calls: [edit("planned.txt", "idea", "deed")] };
    await model.script(change, { text: "I would change one word." }, change, { text: "Changed it." });
    const toggle = (pressed: boolean) =>
      chat.frame.getByRole("button", { name: "Plan", exact: true, pressed });
    await toggle(false).click();
    await toggle(true).waitFor();
    await chat.send("How would you do it?");
    await chat.finishes("I would change one word.");
    assert.equal(await chat.card("1 hunk").count(), 0);
    await chat.click("Go ahead with the plan");
    await chat.finishes("Changed it.");
    await toggle(false).waitFor();
    await chat.click("Accept all");
    await becomes(() => disk.read("planned.txt"), "deed\n");
  },

  async "plan mode outlasts a reload before the first prompt, and offers only a plan"({
    model,
    editor,
    chat,
  }) {
    const toggle = (pressed: boolean) =>
      chat.frame.getByRole("button", { name: "Plan", exact: true, pressed });
    await toggle(false).click();
    await toggle(true).waitFor();
    // VS Code writes an extension's state a moment later.
    await editor.page.waitForTimeout(1000);
    await editor.reload();
    await toggle(true).waitFor();
    await model.script({ text: "First this." }, { text: "Did it." });
    await chat.send("Plan it");
    await chat.click("Go ahead with the plan");
    await chat.finishes("Did it.");
    await toggle(false).click();
    await toggle(true).waitFor();
    assert.equal(await chat.button("Go ahead with the plan").count(), 0);
  },

  async "a rewound prompt has its selection again"({ disk, model, editor, chat }) {
    disk.write("again.txt", "first\nchosen\n");
    await model.script({ text: "Once." }, { text: "Twice." });
    await editor.open("again.txt", 2);
    await editor.press("Shift+End", "Control+Alt+g");
    await becomes(() => chat.selection(), "again.txt:2");
    await chat.send("Say it");
    await chat.finishes("Once.");
    await editor.open("again.txt");
    await editor.type("\n");
    await chat.clickOnPrompt("Say it", "Rewind to before this prompt");
    await editor.pick("Rewind, and keep the files");
    await becomes(() => chat.input.inputValue(), "Say it");
    await becomes(() => chat.selection(), "again.txt:3");
    await chat.input.press("Enter");
    await chat.finishes("Twice.");
    assert.match(await model.heard(), /lines 3-3:\n```\nchosen\n```/);
  },

  async "a cost is shown or said to be unknown, and a limit offers to continue"(world) {
    const { disk, model, editor, chat } = world;
    const spending = () => chat.frame.locator(".spending").textContent();
    await model.script({ text: "Unpriced.", inputTokens: 10_000 });
    await chat.send("What do you cost?");
    await chat.finishes("Unpriced.");
    await becomes(spending, "Turn 10K · Total 10K · cost unknown");

    disk.write("priced.txt", "text\n");
    disk.setConfig("max_cost = 0.15\n[prices.scripted]\ninput = 10\ncached = 10\noutput = 0\n");
    await editor.command("og: New Conversation");
    await becomes(() => chat.entries(), []);
    await model.script(
      { calls: [["read", { path: "priced.txt" }]], inputTokens: 20_000 },
      { text: "Priced.", inputTokens: 10_000 },
    );
    await chat.send("Spend some");
    await chat.finishes("max_cost");
    await becomes(spending, "Turn 20K, $0.20 · Total 20K, $0.20");
    await chat.click("Continue");
    await chat.finishes("Priced.");
    await becomes(spending, "Turn 10K, $0.10 · Total 30K, $0.30");
    const costs = chat.frame.locator(".conversations .cost");
    await becomes(() => costs.allTextContents(), ["cost unknown", "$0.30"]);

    disk.setConfig("[prices.scripted]\ninput = 10\ncached = 10\noutput = 0\n");
    await model.script(inPieces("Cut short", ""));
    await chat.send("Spend more");
    await chat.shows("Cut short");
    await chat.input.press("Escape");
    await chat.finishes("Cancelled.");
    await model.release();
    const total = chat.frame.locator(".spending").getByText(/^Total .*, about \$0\.\d+$/);
    await editor.resizeSidebar(190);
    await chat.expectInSight(total);
    assert(await total.evaluate((node) => node.scrollWidth <= node.clientWidth));
    await chat.expectInSight(chat.button("Send (Enter)"));
    await editor.resizeSidebar(400);
  },

  async "a wait for the next try is shown, and a refused key offers its button"({ model, editor, chat }) {
    await model.script({ status: 429, headers: [["retry-after", "50"]] }, { status: 401 });
    await chat.send("Are you busy?");
    await chat.frame.locator(".activity", { hasText: /^Retry 1 in \d+ s/ }).waitFor();
    await chat.input.press("Escape");
    await chat.finishes("Cancelled.");
    await chat.send("Let me in");
    await chat.log.getByRole("button", { name: "Set API Key" }).click();
    assert.doesNotMatch(await chat.log.innerText(), /`/);
    await editor.page.getByRole("option", { name: "DeepSeek" }).waitFor();
    await editor.quickInput.press("Escape");
  },
};
