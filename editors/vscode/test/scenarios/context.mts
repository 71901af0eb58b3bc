// What the model is, and what it is told besides the prompt.

import assert from "node:assert/strict";
import { edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

export const context: Scenarios = {
  async "images are pasted and dropped, and a refused message is given back"({ model, chat }) {
    await chat.attach("drop", "notes.pdf", "application/pdf", PNG);
    await chat.shows("Cannot attach notes.pdf");
    await chat.attach("paste", "dot.png", "image/png", PNG);
    await becomes(() => chat.attachedImages(), ["dot.png"]);
    await chat.attach("drop", "cut.png", "image/png", PNG.slice(0, 60));
    await becomes(() => chat.attachedImages(), ["dot.png", "cut.png"]);
    await chat.send("What are these?");
    await chat.shows("damaged");
    assert.equal(await chat.input.inputValue(), "What are these?");
    assert.deepEqual(await chat.attachedImages(), ["dot.png", "cut.png"]);

    await chat.click("Remove cut.png");
    await model.script({ text: "A red dot." });
    await chat.send("");
    await chat.finishes("A red dot.");
    assert.equal((await model.heard()).match(/data:image\/png;base64,iVBOR/g)?.length, 1);
    assert.deepEqual(await chat.attachedImages(), []);
  },

  async "a mention is completed, and its file joins the prompt"({ disk, model, editor, chat }) {
    disk.write("deep/recipe.txt", "two eggs\n");
    await model.script({ text: "An omelette." });
    await editor.type("Cook @recip");
    await chat.frame.getByRole("option", { name: "deep/recipe.txt", selected: true }).waitFor();
    await editor.press("Tab");
    await becomes(() => chat.input.inputValue(), "Cook @deep/recipe.txt ");
    await editor.press("Enter");
    await chat.finishes("An omelette.");
    assert.match(await model.heard(), /two eggs/);
  },

  async "an error that an accepted edit causes reaches the model"({ disk, model, editor, chat }) {
    disk.write("data.json", '{ "a": 1 }\n');
    await editor.open("data.json");
    await model.script({ calls: [edit("data.json", '"a": 1', '"a" 1')] }, { text: "Proposed." });
    await chat.send("Break it");
    await chat.click("Accept all");
    await editor.page.locator(".squiggly-error").waitFor();
    await model.script({ text: "Noted." });
    await chat.send("Any news?");
    await chat.finishes("Noted.");
    assert.match(await model.heard(), /Colon expected/);
  },

  async "a linter that never falls quiet is heard too"({ disk, model, editor, chat }) {
    disk.write("busy.ini", "value = right\n");
    await editor.open("busy.ini");
    await model.script(
      { calls: [edit("busy.ini", "right", "wrong")] },
      { text: "Proposed." },
      { text: "Noted." },
    );
    await chat.send("Break it");
    await chat.click("Accept all");
    await editor.page.locator(".squiggly-error").waitFor();
    await chat.send("Any news?");
    await chat.finishes("Noted.");
    assert.match(await model.heard(), /busy\.ini:1: This value is wrong/);
  },

  async "a model is picked, with its probe's verdict"({ model, editor, chat }) {
    await model.script({ text: "One voice." }, { text: "I ignore tools." }, { text: "Another voice." });
    await chat.send("Speak");
    await chat.finishes("One voice.");
    await editor.command("og: New Conversation");
    await becomes(() => chat.entries(), []);
    await chat.click("scripted");
    await editor.pick("other");
    await editor.notification("og now uses other, which calls tools unreliably").waitFor();
    await chat.switchTo("Speak");
    await chat.button("other").waitFor();
    await chat.send("Who are you?");
    await chat.finishes("Another voice.");
    assert.equal((await model.lastRequest()).model, "other");
    await chat.click("other");
    await editor.page.locator(".quick-input-list").getByText("calls tools unreliably").waitFor();
  },
};
