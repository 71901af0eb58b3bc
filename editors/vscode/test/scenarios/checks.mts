import assert from "node:assert/strict";
import { check, edit } from "../support/model.mts";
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

    await editor.command("File: Save All Files");
    await editor.reload();
    await chat.checks.waitFor();
    await chat.click("Run the checks again");
    await becomes(() => chat.verdict(), "failed: 1 check failed on this text");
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
