import assert from "node:assert/strict";
import { edit } from "../support/model.mts";
import { becomes, SLOWLY } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const MIDDLE = "2\n3\n4\n5\n6\n7\n8\n9\n";

export const review: Scenarios = {
  async "two files are reviewed by hunk, after typing above one"({ disk, model, editor, chat }) {
    disk.write("a.txt", `title\n\nfirst\n${MIDDLE}last\n`);
    disk.write("b.txt", "closed\n");
    const calls = [
      edit("a.txt", "first", "FIRST\nEXTRA"),
      edit("a.txt", "last", "LAST"),
      edit("b.txt", "closed", "CLOSED"),
    ];
    await model.script({ calls }, { text: "Proposed.", hold: true });
    await chat.send("Shout");
    await chat.shows("Proposed.");
    await editor.open("a.txt");
    await editor.type("typed ");
    await model.release();
    await chat.card("3 hunks in 2 files").waitFor();
    // The proposal has arrived, and the keyboard is still the user's.
    await editor.type("on\n");
    await editor.expectShown(`typed on\ntitle\n\nfirst\n${MIDDLE}last\n`);
    await becomes(() => editor.changes.allTextContents(), ["a.txt2 hunks", "b.txt1 hunk"]);

    await editor.press("Control+Alt+j");
    await editor.expectProposed(`typed on\ntitle\n\nFIRST\nEXTRA\n${MIDDLE}LAST\n`);
    await editor.clickLens("Reject", 1, 2);
    await editor.expectProposed(`typed on\ntitle\n\nFIRST\nEXTRA\n${MIDDLE}last\n`);
    await editor.press("Alt+y");
    await editor.expectProposed("CLOSED\n");
    await editor.clickLens("Accept", 0, 1);
    await chat.shows("Applied the edit to b.txt:1");

    await editor.expectBuffer("a.txt", `typed on\ntitle\n\nFIRST\nEXTRA\n${MIDDLE}last\n`, "unsaved");
    await editor.expectBuffer("b.txt", "CLOSED\n", "saved");
    assert.equal(disk.read("a.txt"), `title\n\nfirst\n${MIDDLE}last\n`);
    await becomes(() => editor.changes.allTextContents(), ["a.txtapplied", "b.txtapplied"]);
    await becomes(() => editor.page.locator(".tab", { hasText: "(proposed)" }).count(), 0);
  },

  async "a new file and a closed CRLF file are accepted, then undone"({ disk, model, editor, chat }) {
    disk.write("dos.txt", "one\r\ntwo\r\n");
    await model.script(
      {
        calls: [["write", { path: "new/made.txt", content: "made\n" }], edit("dos.txt", "two", "two\nthree")],
      },
      { text: "Proposed." },
    );
    await chat.send("Add things");
    await editor.changes.filter({ hasText: "made.txt" }).click();
    await editor.expectProposed("made\n");
    await editor.lens("Accept new file").waitFor();
    assert.equal(disk.read("new/made.txt"), null);
    await chat.click("Accept all");
    await becomes(() => disk.read("new/made.txt"), "made\n");
    await becomes(() => disk.read("dos.txt"), "one\r\ntwo\r\nthree\r\n");
    await editor.expectBuffer("dos.txt", "one\ntwo\nthree\n", "saved");

    await editor.command("og: Undo Last Turn");
    await becomes(() => disk.read("new/made.txt"), null);
    await editor.expectShown("one\ntwo\n");
    await becomes(() => disk.read("dos.txt"), "one\r\ntwo\r\n");
  },

  async "the settings for saving leave a closed file alone"({ disk, model, editor, chat }) {
    disk.write(".vscode/settings.json", '{ "files.trimTrailingWhitespace": true }');
    disk.write("break.md", "hard  \nbreak\n");
    await model.script({ calls: [edit("break.md", "break", "BREAK")] }, { text: "Proposed." });
    await chat.send("Shout");
    await chat.click("Accept all");
    await becomes(() => disk.read("break.md"), "hard  \nBREAK\n");
    await editor.command("og: Undo Last Turn");
    await becomes(() => disk.read("break.md"), "hard  \nbreak\n");
    disk.write(".vscode/settings.json", "{}");
  },

  async "a file is renamed and another deleted, each from its own row"({ disk, model, editor, chat }) {
    disk.write("old.txt", "kept\n");
    disk.write("junk.txt", "junk\n");
    await model.script(
      {
        calls: [
          ["move", { path: "old.txt", to: "young.txt" }],
          ["move", { path: "junk.txt" }],
        ],
      },
      { text: "Proposed." },
    );
    await chat.send("Tidy up");
    // The end of the turn draws the rows again, which can lose a click.
    await chat.finishes("Proposed.");
    const row = editor.changes.filter({ hasText: "rename to young.txt" });
    await row.hover();
    await row.getByRole("button", { name: "Accept File" }).click();
    await becomes(
      () => ["old.txt", "young.txt", "junk.txt"].map((path) => disk.read(path)),
      [null, "kept\n", "junk\n"],
    );
    await chat.card("1 hunk in 1 file").waitFor();
    await chat.click("Review");
    await editor.clickLens("Accept deletion", 0, 1);
    await becomes(() => disk.read("junk.txt"), null);
    await editor.changes.filter({ hasText: "junk.txtapplied" }).click();
    await editor.page.locator(".view-line", { hasText: "=== junk.txt:1" }).waitFor();
  },

  async "accepting a rename in its diff opens the next file"({ disk, model, editor, chat }) {
    disk.write("m1.txt", "moved\n");
    disk.write("m3.txt", "next\n");
    await model.script(
      { calls: [["move", { path: "m1.txt", to: "m2.txt" }], edit("m3.txt", "next", "NEXT")] },
      { text: "Proposed." },
    );
    await chat.send("Move on");
    await chat.finishes("Proposed.");
    await chat.click("Review");
    await editor.clickLens("Accept rename to m2.txt", 0, 1);
    await editor.expectProposed("NEXT\n");
    await editor.clickLens("Accept", 0, 1);
    await becomes(() => [disk.read("m2.txt"), disk.read("m3.txt")], ["moved\n", "NEXT\n"]);
  },

  async "a double-click decides one hunk or one row"({ disk, model, editor, chat }) {
    const names = ["d1.txt", "d2.txt", "d3.txt", "d4.txt"];
    for (const name of names) disk.write(name, "old\n");
    await model.script({ calls: names.map((name) => edit(name, "old", name)) }, { text: "Proposed." });
    await chat.send("Change all four");
    await chat.finishes("Proposed.");
    const row = editor.changes.filter({ hasText: "d1.txt" });
    await row.hover();
    await row.getByRole("button", { name: "Reject File" }).dblclick(SLOWLY);
    await chat.shows("Rejected the edit to d1.txt");
    await chat.click("Review");
    await editor.expectProposed("d2.txt\n");
    await (await editor.readyLens("Reject", 0, 1)).dblclick(SLOWLY);
    await editor.expectProposed("d3.txt\n");
    // The title's button stays where it is, and stands for the next file at once.
    await editor.readyLens("Reject", 0, 1);
    await editor.page
      .locator(".editor-actions")
      .getByRole("button", { name: "Reject File" })
      .dblclick(SLOWLY);
    await editor.expectProposed("d4.txt\n");
    await editor.clickLens("Accept", 0, 1);
    await chat.shows("Applied the edit to d4.txt");
    await editor.expectBuffer("d4.txt", "d4.txt\n", "saved");
  },

  async "the buttons of a removal are above it"({ disk, model, editor, chat }) {
    disk.write("cut.txt", `top\n${MIDDLE}doomed\nlines\nend\n`);
    disk.write("gone.txt", "doomed\nfile\n");
    await model.script(
      { calls: [edit("cut.txt", "doomed\nlines\n", ""), ["move", { path: "gone.txt" }]] },
      { text: "Proposed." },
    );
    await chat.send("Cut them");
    await chat.finishes("Proposed.");
    await chat.click("Review");
    for (const title of ["Accept", "Accept deletion"]) {
      const lens = await editor.readyLens(title, 0, 1);
      const removed = editor.page.locator(".view-line:visible", { hasText: "doomed" }).last();
      const [button, line] = [await lens.boundingBox(), await removed.boundingBox()];
      assert(button && line && button.y < line.y, `${title} is not above the removed lines`);
      await lens.click();
    }
    await becomes(() => disk.read("gone.txt"), null);
    await editor.expectBuffer("cut.txt", `top\n${MIDDLE}end\n`, "saved");
  },

  async "a review is done by keyboard alone"({ disk, model, editor, chat }) {
    const names = ["k1.txt", "k2.txt", "k3.txt"];
    for (const name of names) disk.write(name, `top\n${MIDDLE}end\n`);
    const calls = names.flatMap((name) => [edit(name, "top", name), edit(name, "end", "END")]);
    await model.script({ calls }, { text: "Proposed." });
    await chat.send("Change all three");
    await editor.changes.first().waitFor();
    await editor.press("Control+Alt+j");
    const steps = [
      { shown: `k1.txt\n${MIDDLE}END\n`, hunks: 2, key: "Alt+n" },
      { shown: `top\n${MIDDLE}END\n`, hunks: 1, key: "Alt+y" },
      { shown: `k2.txt\n${MIDDLE}END\n`, hunks: 2, key: "Shift+Alt+n" },
      { shown: `k3.txt\n${MIDDLE}END\n`, hunks: 2, key: "Shift+Alt+y" },
    ];
    for (const { shown, hunks, key } of steps) {
      await editor.expectProposed(shown);
      await becomes(() => editor.lens("Accept").count(), hunks);
      await editor.press(key);
    }
    await becomes(() => editor.changes.allTextContents(), ["k1.txtapplied", "k3.txtapplied"]);
    await becomes(
      () => names.map((name) => disk.read(name)),
      [`top\n${MIDDLE}END\n`, `top\n${MIDDLE}end\n`, `k3.txt\n${MIDDLE}END\n`],
    );
  },

  async "a conflict is shown, and never applied"({ disk, model, editor, chat }) {
    disk.write("clash.txt", "ours\n");
    await model.script({ calls: [edit("clash.txt", "ours", "theirs")] }, { text: "Proposed." });
    await chat.send("Change it");
    await chat.finishes("Proposed.");
    await editor.open("clash.txt");
    await editor.type("all ");
    await chat.shows("1 hunk cannot be applied");
    await chat.click("Review");
    await editor.page.locator(".codelens-decoration", { hasText: "Conflict" }).waitFor();
    assert.equal(await editor.lens("Accept").count(), 0);
    await chat.click("Accept all");
    await chat.shows("Not applied, in conflict with your changes");
    await editor.clickLens("Show edit", 0, 1);
    await editor.page.locator(".view-line", { hasText: "+theirs" }).waitFor();
    await chat.button("Ask the model to redo").waitFor();
    await chat.click("Reject all");
    await editor.page.locator(".tab", { hasText: "(in conflict)" }).waitFor({ state: "hidden" });
    await editor.expectBuffer("clash.txt", "all ours\n", "unsaved");
    assert.equal(disk.read("clash.txt"), "ours\n");
  },

  async "a reason for rejecting starts a turn"({ disk, model, editor, chat }) {
    disk.write("name.txt", "x\n");
    await model.script(
      { calls: [edit("name.txt", "x", "y")] },
      { text: "Proposed." },
      { text: "Understood." },
    );
    await chat.send("Rename it");
    await chat.click("Review");
    await editor.clickLens("Reject with a reason…", 0, 1);
    await editor.page.locator(".quick-input-title", { hasText: "Reject Hunk" }).waitFor();
    await editor.quickInput.fill("too short");
    await chat.input.click();
    await chat.hasKeyboard();
    await editor.quickInput.press("Enter");
    await chat.finishes("Understood.");
    assert.match(await model.heard(), /too short/);
    assert.equal(disk.read("name.txt"), "x\n");
  },
};
