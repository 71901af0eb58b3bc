import assert from "node:assert/strict";
import { readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { bash, check, edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const GAP = "\n".repeat(8);
const values = (one: number, two: number, three: number) =>
  `\none=${one}\n${GAP}two=${two}\n${GAP}three=${three}\n`;
/** Exits with the number of values that are wrong. */
const TEST = `. ./values.sh
wrong=$(((one != 1) + (two != 2) + (three != 3)))
echo "$wrong wrong, with $(grep -c mine values.sh) typed"
exit $wrong
`;

export const drafts: Scenarios = {
  async "three rounds of edit and test need no question, while the user types"({
    disk,
    model,
    editor,
    chat,
  }) {
    disk.write("values.sh", values(0, 0, 0));
    disk.write("test.sh", TEST);
    const before = disk.snapshot();
    const rounds = ["one", "two", "three"].map((name, index) => ({
      text: `Round ${index + 1}.`,
      hold: index > 0,
      calls: [edit("values.sh", `${name}=0`, `${name}=${index + 1}`), check("sh test.sh")],
    }));
    await model.script(...rounds, { text: "All pass." });
    await editor.open("values.sh");
    await editor.type("# mine\n");
    await editor.expectShown(`# mine\n${values(0, 0, 0)}`);
    await chat.send("Fix the values");
    for (const round of [2, 3]) {
      await chat.shows(`Round ${round}.`);
      await editor.open("values.sh");
      await editor.type("# mine\n");
      await editor.expectShown("# mine\n".repeat(round) + values(0, 0, 0));
      // An answer shows that the server has heard all that was typed before the request.
      await chat.send("/jobs");
      await becomes(() => chat.log.getByText("There are no jobs.").count(), round - 1);
      await model.release();
    }
    await chat.finishes("All pass.");
    assert.match(
      await model.heard(),
      /2 wrong, with 1 typed[^]*1 wrong, with 2 typed[^]*0 wrong, with 3 typed/,
    );
    await becomes(() => chat.verdict(), "passed: 1 check passed on this text");

    await chat.click("Review");
    await editor.clickLens("Reject", 1, 3);
    await becomes(() => chat.verdict(), "failed: 1 check failed on this text");
    await chat.checks.getByText("1 wrong, with 3 typed").waitFor();
    assert.deepEqual(disk.snapshot(), before);

    await chat.click("Accept all");
    const fixed = "# mine\n".repeat(3) + values(1, 0, 3);
    await editor.expectBuffer("values.sh", fixed, "unsaved");
    await editor.press("Control+s");
    await becomes(() => disk.read("values.sh"), fixed);
  },

  async "a command's binary file, mode and link are hunks"({ disk, model, editor, chat }) {
    disk.write("run.sh", "old\n");
    disk.write(".gitignore", "out/\n");
    const before = disk.snapshot();
    const command = `printf 'a\\0b' > logo.png; ln -s run.sh shortcut; echo new > run.sh; chmod +x run.sh
      mkdir out; echo '<b>built</b>' > out/app`;
    await model.script({ calls: [bash(command)] }, { text: "Made." });
    await chat.send("Make things");
    await chat.finishes("Made.");
    await chat.shows("never applied: out/");
    assert.equal(await chat.checks.count(), 0);
    await becomes(
      () => editor.changes.allTextContents(),
      ["logo.pngbinary", "run.sh1 hunk, mode", "shortcutlink"],
    );
    assert.deepEqual(disk.snapshot(), before);

    await chat.click("Review");
    await editor.clickLens("Accept binary change", 0, 1);
    await becomes(() => disk.read("logo.png"), "a\0b");
    await editor.expectProposed("new\n");
    await editor.lens("Accept mode change").waitFor();
    await editor.lens("Accept").waitFor();
    await editor.press("Alt+n");
    await chat.card("2 hunks in 2 files").waitFor();
    await editor.page.locator(".monaco-diff-editor").waitFor({ state: "hidden" });
    await editor.clickLens("Accept mode change", 0, 1);
    await becomes(() => statSync(join(disk.project, "run.sh")).mode & 0o100, 0o100);
    await editor.clickLens("Accept link change", 0, 1);
    await becomes(() => readlinkSync(join(disk.project, "shortcut")), "run.sh");
    await becomes(() => editor.page.locator(".tab", { hasText: "(proposed)" }).count(), 0);
    assert.deepEqual([disk.read("run.sh"), disk.read("out/app")], ["old\n", null]);
  },

  async "a command's output streams from the draft, and its exit code is shown"({ model, editor, chat }) {
    await model.script({
      calls: [bash("echo built $((6 * 7)); exit 3"), bash("echo testing $((6 * 8)); sleep 600")],
    });
    await chat.send("Build it");
    await chat.log.locator(".tool.failed").getByText("exit 3", { exact: true }).waitFor();
    await chat.shows("testing 48");
    await editor.command("og: New Conversation");
    await becomes(() => chat.entries(), []);
    await chat.switchTo("Build it");
    await chat.shows("testing 48");
    await chat.input.press("Escape");
    await chat.finishes("testing 48");
  },

  async "a command on the real files asks, and accepts the proposal first"({ disk, model, chat }) {
    disk.write("real.txt", "before\n");
    const command = "cp real.txt real-copy.txt";
    await model.script(
      { calls: [edit("real.txt", "before", "after"), ["bash", { command, real: true }]] },
      { text: "Copied." },
    );
    await chat.send("Edit, then copy");
    await chat.card("Run this on your real files?").getByText("first accepts 1 pending hunk").waitFor();
    assert.equal(disk.read("real.txt"), "before\n");
    await chat.click("Accept all and run");
    await chat.finishes("Copied.");
    assert.equal(disk.read("real-copy.txt"), "after\n");
  },

  async "of thousands of hunks, deletions are listed first"({ disk, model, editor, chat }) {
    disk.write("z.txt", "last\n");
    disk.write("z.bin", "a\0b");
    const command = "mkdir made; for n in $(seq 5000); do echo $n > made/$n; done; rm z.bin z.txt";
    await model.script({ calls: [bash(command)] }, { text: "Made." });
    await chat.send("Make many");
    await chat.finishes("Made.");
    await chat.card("5002 hunks in 5002 files").getByText("It deletes 2 files.").waitFor();
    await becomes(
      async () => (await editor.changes.allTextContents()).slice(0, 2),
      ["z.binbinary", "z.txtdelete"],
    );
    await becomes(() => editor.lastChange(), "4802 more proposed files");
    await editor.changes.filter({ hasText: "more proposed files" }).click();
    await becomes(() => editor.lastChange(), "4602 more proposed files");
    await chat.click("Reject all");
    await becomes(() => editor.changes.count(), 0);
    assert.deepEqual([disk.read("z.txt"), disk.read("made/1")], ["last\n", null]);
  },

  async "jobs are listed during a turn, and stopped"({ model, editor, chat }) {
    await model.script(
      { calls: [["bash", { command: "sleep 601", background: true }]] },
      { text: "Serving.", hold: true },
    );
    await chat.send("Serve it");
    await chat.shows("Serving.");
    await editor.command("og: List Background Jobs");
    await chat.shows("Job 1 is running, in the draft: sleep 601");
    await editor.status.getByText("og: answering").waitFor();
    await model.release();
    await chat.finishes("Serving.");
    await chat.send("/jobs stop 1");
    await chat.finishes("Job 1 was stopped");
    assert.doesNotMatch(await model.heard(), /\/jobs stop 1/);
  },

  async "a turn's applied edits are one hunk for each place, and one of two is reverted"({
    disk,
    model,
    editor,
    chat,
  }) {
    disk.setConfig('approve = "edits"\n');
    disk.write("place.txt", `one\n${GAP}two\n`);
    await model.script(
      { calls: [edit("place.txt", "one", "ONE"), edit("place.txt", "two", "TOO")] },
      { calls: [edit("place.txt", "TOO", "TWO")] },
      { text: "Done." },
    );
    await chat.send("Shout");
    await chat.finishes("Done.");
    assert.equal(disk.read("place.txt"), `ONE\n${GAP}TWO\n`);

    await editor.command("og: Review Applied Changes");
    await editor.clickLens("Keep", 0, 2);
    await editor.lens("Kept").waitFor();
    await editor.press("Alt+n");
    await editor.lens("Reverted").waitFor();
    await becomes(() => disk.read("place.txt"), `ONE\n${GAP}two\n`);
  },

  async "an accepted hunk is reverted from the Changes view"({ disk, model, editor, chat }) {
    disk.write("back.txt", `one\n${GAP}two\n`);
    await model.script(
      { calls: [edit("back.txt", "one", "ONE"), edit("back.txt", "two", "TWO")] },
      { text: "Proposed." },
    );
    await chat.send("Shout");
    await chat.finishes("Proposed.");
    await chat.click("Accept all");
    await editor.changes.filter({ hasText: "applied" }).locator(".monaco-tl-twistie").click();
    const row = editor.changes.filter({ hasText: /^line 1\+/ });
    await row.hover();
    await row.getByRole("button", { name: "Revert Hunk" }).click();
    await becomes(() => disk.read("back.txt"), `one\n${GAP}TWO\n`);
    await becomes(() => editor.changes.allTextContents(), ["back.txtapplied", "line 10+1 −1 · change 0"]);
    await chat.send("/undo");
    await becomes(() => disk.read("back.txt"), `one\n${GAP}two\n`);
    await chat.send("/redo");
    await chat.shows(/Redid/);
    await becomes(() => disk.read("back.txt"), `one\n${GAP}TWO\n`);
  },
};
