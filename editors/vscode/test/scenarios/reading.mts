// Reading the chat: selecting, copying, scrolling and following links.

import assert from "node:assert/strict";
import { bash, brokenOff, cutAtLimit, inPieces } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const WIDE_CODE = `const wide = "${"wide ".repeat(40)}";\n`;

export const reading: Scenarios = {
  async "a reply is selected, scrolled and copied while it streams"({ model, editor, chat }) {
    const rest = Array.from({ length: 50 }, (_, index) => `Line ${index + 1}.`).join("\n");
    await model.script(
      inPieces(`Pick these words.\n\n\`\`\`js\n${WIDE_CODE}`, `const more = 1;\n\`\`\`\n\n${rest}`),
    );
    await chat.send("Go");
    const code = chat.log.locator("pre");
    await becomes(() => code.textContent(), WIDE_CODE);
    await chat.click("Copy");
    await becomes(() => editor.clipboard(), WIDE_CODE);
    await code.evaluate((block) => (block.scrollLeft = 100));
    await chat.log.getByText("Pick these words.").dblclick({ position: { x: 5, y: 8 } });
    await model.release();
    await chat.finishes("Line 50.");
    assert.equal(await chat.log.evaluate(() => getSelection()?.toString().trim()), "Pick");
    assert.equal(await code.evaluate((block) => block.scrollLeft), 100);
    await chat.expectInSight(code);

    // The feedback passes, so it is read in the same step as the click.
    const feedback = await chat.log.getByRole("button", { name: /^Cop/ }).evaluate((button: HTMLElement) => {
      button.click();
      return button.ariaLabel;
    });
    assert.equal(feedback, "Copied");
    await becomes(() => editor.clipboard(), `${WIDE_CODE}const more = 1;\n`);
    await chat.click("Go to the latest");
    await becomes(() => chat.distanceFromEnd(), 0);
  },

  async "a retried reply replaces one that broke off inside a code block"({ model, editor, chat }) {
    await model.script(brokenOff("First try.\n\n```js\nconst dead ="), {
      text: "Second try.\n\n```js\nconst alive = 1;\n```\n\nWhole.",
    });
    await chat.send("Try");
    await chat.shows("const dead =");
    await model.release();
    await chat.finishes("Whole.");
    assert.doesNotMatch(await chat.log.innerText(), /First try|dead|Whole\.[^]*Retry/);
    assert.deepEqual(await chat.log.locator("pre").allTextContents(), ["const alive = 1;\n"]);
    await chat.click("Copy");
    await becomes(() => editor.clipboard(), "const alive = 1;\n");
  },

  async "a reply that is continued after the output limit is one document"({ model, editor, chat }) {
    const code = "const first = 1;\nconst second = 2;\n";
    const expectWhole = async () => {
      await chat.finishes("Joined.");
      assert.deepEqual(await chat.log.locator("pre").allTextContents(), [code]);
      assert.equal(await chat.log.locator(".answer").count(), 1);
    };
    await model.script(cutAtLimit("```js\nconst first = 1;\nconst sec"), {
      text: "ond = 2;\n```\n\nJoined.",
    });
    await chat.send("Write at length");
    await expectWhole();
    await chat.click("Copy");
    await becomes(() => editor.clipboard(), code);
    await editor.reload();
    await expectWhole();
  },

  async "a row opens where it is, and its output is copied"({ disk, model, editor, chat }) {
    disk.write("blame.txt", "one\ntwo\n");
    await model.script(
      { text: "Filler.\n\n".repeat(40), calls: [bash("echo blame.txt:$((1 + 1)); seq 30")] },
      { text: "Counted." },
    );
    await chat.send("Count");
    await chat.finishes("Counted.");
    await becomes(() => chat.distanceFromEnd(), 0);
    const row = chat.log.locator(".tool.done");
    const arrow = row.locator(".codicon-chevron-right");
    const top = () => row.evaluate((node) => node.getBoundingClientRect().top);
    const before = await top();
    await arrow.click();
    await chat.frame.getByRole("button", { name: "Go to the latest" }).waitFor();
    assert.equal(await top(), before);
    await row.getByRole("button", { name: "Copy" }).click();
    await becomes(async () => (await editor.clipboard()).includes("blame.txt:2\n1\n2\n3\n"), true);
    await row.getByRole("link", { name: "blame.txt:2" }).click();
    await editor.expectCursor("blame.txt", 2);
  },

  async "findings keep their lines, and the project's paths are links"({ disk, model, editor, chat }) {
    disk.write("src/found.txt", "one\ntwo\nthree\n");
    disk.write("src/two words.txt", "one\ntwo\n");
    const findings = [
      "src/found.txt:3: this is wrong.",
      "`src/two words.txt:2`: so is this, as [the first line](src/found.txt#L1) shows.",
      `Not src/missing.txt:1, ../launch-og:1, ${disk.launcher} or [this](../server.env). But see src/found.txt.`,
    ];
    await model.script({ text: findings.join("\n") });
    await chat.send("Find fault");
    await chat.finishes("But see");
    const links = chat.log.getByRole("link");
    await becomes(
      () => links.allTextContents(),
      ["src/found.txt:3", "src/two words.txt:2", "the first line", "src/found.txt"],
    );
    assert.equal((await chat.log.locator(".answer").innerText()).trim().split("\n").length, 3);
    await links.nth(0).click();
    await editor.expectCursor("found.txt", 3);
    await links.nth(1).click();
    await editor.expectCursor("two words.txt", 2);
    await links.nth(2).press("Enter");
    await editor.expectCursor("found.txt", 1);
  },
};
