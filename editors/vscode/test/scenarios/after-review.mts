// From a review to a project that works: saves, installs, the running app, and second thoughts.

import assert from "node:assert/strict";
import { bash, edit } from "../support/model.mts";
import { becomes, eventually } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const GAP = "\n".repeat(8);
const SERVER = `require("http").createServer((_, reply) => reply.end(require("fs").readFileSync("page.txt"))).listen(8377)`;

export const afterReview: Scenarios = {
  async "accepting saves og's edits, and offers to save a file with typing in it"({
    disk,
    model,
    editor,
    chat,
  }) {
    const names = ["looked-at.txt", "typed-in.txt"];
    for (const name of names) {
      disk.write(name, `\n${GAP}old\n`);
      await editor.open(name);
    }
    await editor.type("mine");
    await editor.expectShown(`mine\n${GAP}old\n`);
    await model.script({ calls: names.map((name) => edit(name, "old", "new")) }, { text: "Proposed." });
    await chat.send("Renew both");
    await chat.finishes("Proposed.");
    await chat.click("Accept all");
    await chat.shows("Save 1 file to have the accepted edits on disk");
    assert.deepEqual(
      names.map((name) => disk.read(name)),
      [`\n${GAP}new\n`, `\n${GAP}old\n`],
    );
    await chat.click("Save");
    await becomes(() => disk.read("typed-in.txt"), `mine\n${GAP}new\n`);
  },

  async "a real command asks to save typing, but not a file that was reloaded"({
    disk,
    model,
    editor,
    chat,
  }) {
    const real = (command: string): [string, object] => ["bash", { command, real: true }];
    disk.write("under.txt", "one\n");
    await editor.open("under.txt");
    disk.write("under.txt", "two\n");
    await editor.expectShown("two\n");
    await model.script(
      { calls: [real("touch -c under.txt")] },
      { text: "Touched." },
      { calls: [real("sed -i s/two/three/ under.txt")] },
      { text: "Replaced." },
    );
    await chat.send("Touch it");
    await chat.click("Run once");
    await chat.finishes("Touched.");
    await editor.open("under.txt");
    await editor.type("my ");
    await editor.expectShown("my two\n");
    await chat.send("Replace it");
    await chat.click("Run once");
    await chat.click("Save and run");
    await chat.finishes("Replaced.");
    await editor.expectBuffer("under.txt", "my three\n", "saved");
  },

  async "a lock file is folded at the end, and its install is offered for real"({
    disk,
    model,
    editor,
    chat,
  }) {
    disk.write(".gitignore", "node_modules/\n");
    disk.write(
      "install.sh",
      "mkdir -p node_modules; echo 1 > node_modules/x; seq 100 130 > package-lock.json\n",
    );
    disk.write("uses.txt", "nothing\n");
    await model.script(
      { calls: [["bash", { command: "sh install.sh", network: true }], edit("uses.txt", "nothing", "x")] },
      { text: "Installed." },
    );
    await chat.send("Add x");
    await chat.click("Run once");
    await chat.finishes("Installed.");
    await becomes(
      () => editor.changes.allTextContents(),
      ["uses.txt1 hunk", "package-lock.jsongenerated, new"],
    );
    await chat.click("Review");
    await editor.clickLens("Accept", 0, 1);
    await editor.expectShown("A generated file: +31 −0 lines. Unfold this to read them.");
    await editor.clickLens("Accept new file", 0, 1);
    await chat.card("Run this on your real files?").getByText("sh install.sh", { exact: true }).waitFor();
    assert.equal(disk.read("node_modules/x"), null);
    await chat.click("Run once");
    await becomes(() => disk.read("node_modules/x"), "1\n");
    await chat.finishes("Installed.");
  },

  async "a job's page shows the draft, and is opened only when asked for"({ disk, model, editor, chat }) {
    disk.write("page.txt", "old page\n");
    disk.write("serve.cjs", SERVER);
    const listens = bash("until (: < /dev/tcp/127.0.0.1/8377) 2>/dev/null; do sleep 0.05; done");
    await model.script(
      {
        calls: [
          edit("page.txt", "old", "new"),
          ["bash", { command: "node serve.cjs", background: true }],
          listens,
        ],
      },
      { text: "Serving." },
    );
    await chat.send("Show me");
    await chat.finishes("Serving.");
    const browser = editor.page.context();
    const [page] = await Promise.all([browser.waitForEvent("page"), chat.click("Open in Browser")]);
    await page.getByText("new page").waitFor();
    assert.match(page.url(), /\/proxy\/\d+/);
    await page.close();
    await editor.command("og: New Conversation");
    await chat.switchTo("Show me");
    await chat.shows("unreviewed code");
    await chat.send("/jobs stop 1");
    await chat.finishes("Job 1 was stopped");
    await chat.click("Reject all");
    await chat.shows("Rejected");
    assert.equal(browser.pages().length, 1);
  },

  async "the last hunk is rejected, and restored"({ disk, model, chat }) {
    disk.write("regret.txt", "old\n");
    await model.script({ calls: [edit("regret.txt", "old", "new")] }, { text: "Proposed." });
    await chat.send("Renew it");
    await chat.finishes("Proposed.");
    await chat.click("Reject all");
    await chat.click("Restore what was rejected");
    await chat.card("1 hunk in 1 file").waitFor();
    assert.equal(await chat.button("Restore what was rejected").count(), 0);
    await chat.click("Accept all");
    await becomes(() => disk.read("regret.txt"), "new\n");
  },

  async "reasons for single hunks wait, and are sent together"({ disk, model, editor, chat }) {
    disk.write("why.txt", `one\n${GAP}two\n${GAP}three\n`);
    const calls = ["one", "two", "three"].map((word) => edit("why.txt", word, word.toUpperCase()));
    await model.script({ calls }, { text: "Proposed." }, { text: "Heard both." });
    await chat.send("Shout");
    await chat.finishes("Proposed.");
    const requests = (await model.requests()).length;
    await chat.click("Review");
    for (const [index, reason] of ["too loud", "too soon"].entries()) {
      await becomes(() => editor.lens("Accept").count(), 3 - index);
      await editor.command("og: Reject with a Reason…");
      await editor.enter("Reject Hunk", reason);
      await chat.card(`${2 - index} hunk`).waitFor();
    }
    await chat.button("Send reasons now").click({ trial: true });
    assert.equal((await model.requests()).length, requests);
    await chat.click("Send reasons now");
    await chat.finishes("Heard both.");
    await eventually(async () => assert.match(await model.heard(), /too loud[^]*too soon/));
    await chat.click("Accept all");
    await becomes(() => disk.read("why.txt"), `one\n${GAP}two\n${GAP}THREE\n`);
  },
};
