import assert from "node:assert/strict";
import { bash, check, edit } from "../support/model.mts";
import { becomes } from "../support/wait.mts";
import type { Scenarios } from "../support/world.mts";

const pair = (left: number, right: number) => `left=${left}\n${"\n".repeat(8)}right=${right}\n`;
const SAME = '. ./pair.sh; echo "<b>left</b> is $left"; echo "right is $right"; [ $left = $right ]\n';

export const checks: Scenarios = {
  async "a check runs again after a rejection, and its failure outlasts the review"({
    disk,
    model,
    editor,
    chat,
  }) {
    disk.write("pair.sh", pair(0, 0));
    disk.write("same.sh", SAME);
    const calls = [
      edit("pair.sh", "left=0", "left=1"),
      edit("pair.sh", "right=0", "right=1"),
      check("sh same.sh"),
    ];
    await model.script({ calls }, { text: "All tests pass." });
    await chat.send("Raise both");
    await chat.finishes("All tests pass.");
    await becomes(() => chat.verdict(), "passed: 1 check passed on this text");

    await chat.click("Review");
    await editor.clickLens("Accept", 0, 2);
    await chat.card("1 hunk in 1 file").waitFor();
    await chat.click("Reject all");
    await becomes(() => chat.verdict(), "failed: 1 check failed on this text");
    assert.equal(await chat.button("Accept all").count(), 0);
    await editor.status.getByText("1 check failed").waitFor();

    await chat.checks.getByRole("button", { name: "sh same.sh" }).click();
    const output = "$ sh same.sh\n<b>left</b> is 1\nright is 0\n[Exit code 1.]";
    await editor.expectShown(output);
    await editor.type("x");
    await editor.page.getByText("Cannot edit in read-only editor").first().waitFor();
    await chat.send("/output");
    await becomes(() => chat.log.locator(".notice").last().innerText(), output);

    await editor.reload();
    await chat.checks.waitFor();
    await chat.click("Run the checks again");
    await becomes(() => chat.verdict(), "failed: 1 check failed on this text");
  },

  async "evidence is drawn above the proposal, and marks the hunk that no check notices"({
    disk,
    model,
    editor,
    chat,
  }) {
    disk.setConfig('[checks]\ntests = "sh tests/left.sh"\n');
    disk.write("sides.sh", pair(0, 0));
    disk.write("tests/left.sh", ". ./sides.sh\n");
    const calls = [
      edit("sides.sh", "left=0", "left=1"),
      edit("sides.sh", "right=0", "right=1"),
      edit("tests/left.sh", "sides.sh", "sides.sh\n[ $left = 1 ]"),
    ];
    await model.script({ calls }, { text: "Raised." });
    await chat.send("Raise both");
    await chat.checks.getByText("fails without the fix").waitFor();
    await chat.checks.getByText("None notices sides.sh:10.").waitFor();
    await editor.changes.filter({ hasText: "2 hunks, no check notices 1" }).click();
    await becomes(() => editor.lens("no check notices this").count(), 1);
    await chat.click("Reject all");
    await chat.shows("Rejected");
  },

  async "attempts are listed with their cost, and another than the best is used"({ disk, model, chat }) {
    disk.setConfig(
      '[checks]\ngood = "grep -q good tried.txt"\n[prices.scripted]\ninput = 10\ncached = 10\noutput = 0\n',
    );
    const done = { when: "tool_call_id", text: "Tried.", inputTokens: 10_000 };
    await model.script(
      done,
      done,
      ...["bad", "worse"].map((word) => ({ calls: [bash(`echo ${word} > tried.txt`)] })),
    );
    const tries = chat.frame.getByRole("combobox", { name: "Attempts" });
    await tries.selectOption("2 tries");
    await chat.send("Try it");
    const attempts = chat.frame.getByRole("list", { name: "Attempts" }).getByRole("listitem");
    await becomes(() => attempts.filter({ hasText: /\(\$0\.\d+\)(Use|Proposed)$/ }).count(), 2);
    assert.equal(await tries.inputValue(), "1");
    const other = (await attempts.first().innerText()).includes("Proposed") ? 2 : 1;
    await chat.click(`Use attempt ${other}`);
    await attempts
      .nth(other - 1)
      .getByText("Proposed")
      .waitFor();
    await chat.click("Reject all");
    await chat.shows("Rejected");
  },

  async "a check is added during a turn, and removed"({ model, editor, chat }) {
    await model.script({ text: "Thinking it over.", hold: true });
    await chat.send("Think");
    await chat.shows("Thinking it over.");
    await editor.command("og: Add Check…");
    await editor.enter("og: Add Check", "true");
    await becomes(() => chat.verdict(), "passed: 1 check passed on this text");
    await model.release();
    await chat.finishes("Thinking it over.");
    assert.equal(await chat.log.locator(".tool").count(), 0);
    await chat.click("Remove a check");
    await editor.pick("true");
    await chat.checks.waitFor({ state: "hidden" });
  },

  async "the wait for a project's check is named, and can be skipped"({ disk, model, chat }) {
    disk.setConfig('[checks]\nslow = "sleep 604"\n');
    disk.write("slow.txt", "one\n");
    await model.script({ calls: [edit("slow.txt", "one", "ONE")] }, { text: "Shouted." });
    await chat.send("Shout");
    await becomes(() => chat.verdict(), "running: 1 check running");
    await chat.shows("Running the checks");
    await chat.input.press("Escape");
    await chat.finishes("Shouted.");
    await chat.card("1 hunk in 1 file").waitFor();
    assert.equal(await chat.verdict(), "running: 1 check running");
    assert.doesNotMatch(await chat.log.innerText(), /Cancelled\./);
    await chat.send("/uncheck slow");
    await chat.checks.waitFor({ state: "hidden" });
    await chat.click("Reject all");
  },
};
