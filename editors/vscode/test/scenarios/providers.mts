// Going from one provider to another. No request is made of a vendor.

import assert from "node:assert/strict";
import { becomes, eventually } from "../support/wait.mts";
import type { Scenarios, World } from "../support/world.mts";

async function useSettings({ disk, model }: World, more: object): Promise<void> {
  const pid = disk.serverPid;
  disk.setMachineSettings({ "og.path": disk.launcher, "og.baseUrl": model.url, ...more });
  await eventually(() => assert.notEqual(disk.serverPid, pid));
}

export const providers: Scenarios = {
  async "the model that og chose is still named after a reload"(world) {
    const { model, editor, chat } = world;
    await useSettings(world, {});
    await chat.button("Pick model").waitFor();
    await model.script({ text: "Chosen." });
    await chat.send("Choose");
    await chat.finishes("Chosen.");
    const { model: id } = await model.lastRequest();
    await editor.command("og: New Conversation");
    await chat.button(id).waitFor();
    await editor.reload();
    await chat.button(id).waitFor();
    await useSettings(world, { "og.model": "scripted" });
  },

  async "signing in to ChatGPT runs og in a terminal, and then restarts it"({ disk, model, editor }) {
    const pid = disk.serverPid;
    await editor.command("og: Set API Key…");
    await editor.pick("ChatGPT");
    await editor.pick(`Keep using ${model.url}`);
    await eventually(() => assert.notEqual(disk.serverPid, pid));
    assert.equal(disk.read("../login.args"), "login chatgpt\n");
    await editor.command("View: Toggle Panel Visibility");
  },

  async "a vendor's key takes the place of another server"(world) {
    const { disk, editor } = world;
    const variables = () => disk.serverEnvironment.filter((line) => /^OG_|API_KEY/.test(line));
    const setKey = async (key: string) => {
      await editor.command("og: Set API Key…");
      await editor.pick("Anthropic");
      await editor.enter("API Key for Anthropic", key);
    };
    await setKey("vendor-key");
    await editor.pick("Use Anthropic");
    await becomes(variables, ["ANTHROPIC_API_KEY=vendor-key"]);
    await setKey("");
    await becomes(variables, []);
    await useSettings(world, { "og.model": "scripted" });
  },
};
