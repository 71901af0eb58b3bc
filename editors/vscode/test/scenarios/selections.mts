import assert from "node:assert/strict";
import { edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

export const selections: Scenarios = {
  async "a selection joins the prompt, and stays on its text"({ disk, model, editor, chat }) {
    disk.write("poem.txt", "roses\nviolets\nsugar\n");
    disk.write("prose.txt", "words\n");
    await model.script({ text: "A flower." }, { text: "Sweet." }, { text: "Still sweet." });
    await editor.open("poem.txt", 2);
    await editor.press("Shift+End", "Control+Alt+g");
    await chat.hasKeyboard();
    await editor.open("poem.txt");
    await editor.type("title\n\n");
    await becomes(() => chat.selection(), "poem.txt:4");
    await editor.press("ArrowDown", "Shift+End", "Delete");
    await becomes(() => chat.selection(), "poem.txt:4 (no longer there)");
    await chat.send("What is this?");
    await chat.shows("The selected text is no longer in its file.");
    await editor.open("poem.txt");
    await editor.press("Control+z");
    await becomes(() => chat.selection(), "poem.txt:4");
    await chat.input.press("Enter");
    await chat.finishes("A flower.");
    assert.match(await model.heard(), /lines 4-4:\n```\nviolets\n```/);
    await becomes(() => chat.selection(), undefined);

    await editor.open("poem.txt", 5);
    await editor.press("Shift+End");
    await becomes(() => chat.selection(), "poem.txt:5");
    await chat.send("And this?");
    await chat.finishes("Sweet.");
    assert.match(await model.heard(), /lines 5-5:\n```\nsugar\n```/);
    await editor.open("prose.txt");
    await editor.press("Shift+End");
    await becomes(() => chat.selection(), "prose.txt:1");
    await editor.page.locator(".tab", { hasText: "poem.txt" }).click();
    await becomes(() => chat.selection(), undefined);
    await editor.command("og: Explain Selection");
    await chat.finishes("Still sweet.");
    assert.match(await chat.log.locator(".prompt").last().innerText(), /^Explain this code[^]*poem\.txt:5$/);
  },

  async "a selection on a diff's proposed side is sent"({ disk, model, editor, chat }) {
    disk.write("side.txt", "old\n");
    await model.script(
      { calls: [edit("side.txt", "old", "brand new")] },
      { text: "Proposed." },
      { text: "It is newer." },
    );
    await chat.send("Renew it");
    await chat.finishes("Proposed.");
    await chat.click("Review");
    await editor.expectProposed("brand new\n");
    await editor.lens("Accept").waitFor();
    await editor.press("Shift+End", "Control+Alt+g");
    await becomes(() => chat.selection(), "side.txt:1 (proposed)");
    await chat.send("Why this?");
    await chat.finishes("It is newer.");
    assert.match(await model.heard(), /```\nbrand new\n```[^]*side\.txt:1 \(proposed\)/);
    await chat.click("Reject all");
    await chat.shows("Rejected the edit");
  },
};
