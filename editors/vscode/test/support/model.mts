// The scripted model, as a child process.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

type Call = [name: string, args: object];

export interface Reply {
  text?: string;
  reasoning?: string;
  calls?: Call[];
  hold?: boolean;
  paceMs?: number;
  /** It answers only a request that has this text, so that conversations may ask in any order. */
  when?: string;
  inputTokens?: number;
  status?: number;
  headers?: [name: string, value: string][];
  /** The bytes of each chunk, in place of all the above. */
  raw?: number[][];
}

interface Request {
  model: string;
  messages: { content: unknown }[];
  tools?: unknown;
}

export const edit = (path: string, oldText: string, newText: string): Call => [
  "edit",
  { path, oldText, newText },
];
export const bash = (command: string): Call => ["bash", { command }];
export const check = (command: string): Call => ["bash", { command, check: true }];

/** One piece of a streamed reply. A piece with a `finish` reason is the last. */
function piece(content: string, finish?: "stop" | "length"): number[] {
  const data = JSON.stringify({ choices: [{ index: 0, delta: { content }, finish_reason: finish }] });
  return [...Buffer.from(`data: ${data}\n\n${finish ? "data: [DONE]\n\n" : ""}`)];
}

/** A reply whose second piece waits to be released. It ends with no count of tokens. */
export function inPieces(first: string, second: string): Reply {
  return { raw: [piece(first), piece(second, "stop")], hold: true };
}

/** A reply whose stream ends too early, once it is released. */
export function brokenOff(text: string): Reply {
  return { raw: [piece(text), piece("")], hold: true };
}

export function cutAtLimit(text: string): Reply {
  return { raw: [piece(text, "length")] };
}

export class Model {
  readonly url: string;
  private readonly process: ChildProcessWithoutNullStreams;

  static async start(): Promise<Model> {
    assert(process.env.SCRIPTED_MODEL_BIN, "SCRIPTED_MODEL_BIN is not set. Run ./check.");
    const child = spawn(process.env.SCRIPTED_MODEL_BIN);
    const [url] = (await once(createInterface(child.stdout), "line")) as [string];
    return new Model(url, child);
  }

  private constructor(url: string, child: ChildProcessWithoutNullStreams) {
    this.url = url;
    this.process = child;
  }

  async script(...replies: Reply[]): Promise<void> {
    await fetch(new URL("/script", this.url), { method: "POST", body: JSON.stringify(replies) });
  }

  async release(): Promise<void> {
    await fetch(new URL("/release", this.url), { method: "POST" });
  }

  async requests(): Promise<Request[]> {
    return (await (await fetch(new URL("/requests", this.url))).json()) as Request[];
  }

  /** The last of those that have this text. */
  async lastRequest(text = ""): Promise<Request> {
    const last = (await this.requests()).findLast((request) => JSON.stringify(request).includes(text));
    assert(last, "the model has had no such request");
    return last;
  }

  /** Every message of that request, as one text. */
  async heard(text = ""): Promise<string> {
    const { messages } = await this.lastRequest(text);
    return messages
      .map(({ content }) => (typeof content === "string" ? content : JSON.stringify(content)))
      .join("\n");
  }

  stop(): void {
    this.process.stdin.end();
  }
}
