// Drives the packaged extension. Each scenario leaves a screenshot in test-results.

import { test } from "node:test";
import { afterReview } from "./scenarios/after-review.mts";
import { checks } from "./scenarios/checks.mts";
import { commands } from "./scenarios/commands.mts";
import { context } from "./scenarios/context.mts";
import { conversation } from "./scenarios/conversation.mts";
import { drafts } from "./scenarios/drafts.mts";
import { editing } from "./scenarios/editing.mts";
import { firstRun, plantHostileSettings } from "./scenarios/first-run.mts";
import { folders } from "./scenarios/folders.mts";
import { providers } from "./scenarios/providers.mts";
import { reading } from "./scenarios/reading.mts";
import { restarts } from "./scenarios/restarts.mts";
import { review } from "./scenarios/review.mts";
import { selections } from "./scenarios/selections.mts";
import { sideBySide } from "./scenarios/side-by-side.mts";
import { turns } from "./scenarios/turns.mts";
import { undo } from "./scenarios/undo.mts";
import { Sandbox } from "./support/sandbox.mts";
import { becomes } from "./support/wait.mts";
import { withWorld, type World } from "./support/world.mts";

/** Parts of names. The scenarios of the first run are played in any case. */
const wanted = process.argv.length > 2 ? process.argv.slice(2) : [""];

async function startAfresh({ disk, editor, chat }: World): Promise<void> {
  disk.setConfig("");
  await editor.press("Escape");
  await editor.command("File: Save All Files");
  await editor.command("View: Close All Editors");
  await editor.command("Notifications: Clear All Notifications");
  await editor.command("og: New Conversation");
  await chat.hasKeyboard();
  await becomes(() => chat.log.textContent(), "");
  await becomes(async () => (await chat.conversations()).at(-1) ?? "New conversation", "New conversation");
  await chat.closeOthers();
  await chat.input.focus();
}

await test("og in VS Code", async (suite) => {
  const disk = new Sandbox();
  plantHostileSettings(disk);
  await withWorld(disk, async (world) => {
    const scenarios = {
      ...firstRun,
      ...conversation,
      ...reading,
      ...selections,
      ...review,
      ...commands,
      ...undo,
      ...drafts,
      ...checks,
      ...afterReview,
      ...sideBySide,
      ...turns,
      ...editing,
      ...context,
      ...restarts,
      ...providers,
      ...folders,
    };
    for (const [name, play] of Object.entries(scenarios)) {
      if (!(name in firstRun) && !wanted.some((part) => name.includes(part))) continue;
      let hasPassed = false as boolean;
      await suite.test(name, async () => {
        if (!(name in firstRun)) await startAfresh(world);
        await play(world);
        hasPassed = true;
      });
      await world.editor.page.screenshot({ path: `test-results/${name.replace(/\W+/g, "-")}.png` });
      // The rest would meet this one's unused replies.
      if (!hasPassed) return;
    }
  });
});
