// Drives `og acp` with the official SDK. It reads a plan as JSON, and prints all that it heard.
//
// steps:   [method, params] in order. `sessionId`, `cwd` and `mcpServers` are filled in.
// answers: for each permission request an option's id, "cancel" or "error", or an object with one
//          as `pick` and the `buffers` to type first.
// buffers: unsaved text by path. Present, the client offers to read and write files.
// lagMs:   for so long after a file changes, the client still gives what it gave last.
// cancelAt: the kind of update at which to cancel.

import { spawn } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { Readable, Writable } from "node:stream";

import { PROTOCOL_VERSION, client, ndJsonStream } from "@agentclientprotocol/sdk";

const plan = JSON.parse(readFileSync(0, "utf8"));
const heard = { results: [], updates: [], questions: [], writes: [], buffers: plan.buffers };
const cwd = process.cwd();
const og = spawn("og", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
let agent, sessionId;
const cancel = () => agent.notify("session/cancel", { sessionId });

const loaded = {};
function reloaded(path) {
  const lags = Date.now() - statSync(path).mtimeMs < plan.lagMs;
  if (!lags) loaded[path] = readFileSync(path, "utf8").replaceAll("\r\n", "\n");
  return loaded[path] ?? "";
}

await client({ name: "test" })
  .onNotification("session/update", async ({ params: { update } }) => {
    heard.updates.push(update);
    if (update.sessionUpdate === plan.cancelAt) {
      delete plan.cancelAt;
      await cancel();
    }
  })
  .onRequest("session/request_permission", async ({ params }) => {
    heard.questions.push(params);
    const answer = plan.answers.shift();
    const optionId = answer.pick ?? answer;
    Object.assign(plan.buffers ?? {}, answer.buffers);
    if (optionId === "error") throw new Error("no dialog");
    if (optionId !== "cancel") return { outcome: { outcome: "selected", optionId } };
    await cancel();
    return { outcome: { outcome: "cancelled" } };
  })
  .onRequest("fs/read_text_file", ({ params: { path } }) => ({
    content: plan.buffers[relative(cwd, path)] ?? reloaded(path),
  }))
  .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
    heard.writes.push(relative(cwd, path));
    delete plan.buffers[relative(cwd, path)];
    writeFileSync(path, content);
    return {};
  })
  .connectWith(ndJsonStream(Writable.toWeb(og.stdin), Readable.toWeb(og.stdout)), async (context) => {
    agent = context;
    const fs = { readTextFile: !!plan.buffers, writeTextFile: !!plan.buffers };
    const clientCapabilities = { fs, auth: { terminal: true } };
    heard.agent = await agent.request("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities,
    });
    for (const [method, params] of plan.steps) {
      sessionId = params.sessionId ?? sessionId;
      const asked = agent.request(method, { sessionId, cwd, mcpServers: [], ...params });
      const result = await asked.catch((error) => ({ error: error.message, code: error.code }));
      sessionId = result.sessionId ?? sessionId;
      heard.results.push(result);
    }
  });

og.stdin.end();
og.on("exit", (code) => {
  console.log(JSON.stringify(heard));
  process.exitCode = code;
});
