// What a workspace keeps across a reload of its window or a restart of the server.

import { isDeepStrictEqual } from "node:util";
import type * as vscode from "vscode";
import { readSettings, type Settings } from "./settings";

export interface LastConversation {
  /** Its folder. */
  uri: string;
  /** Absent until its first prompt, since og has saved nothing by then. */
  sessionId?: string;
  busy: boolean;
}

interface PickedModel {
  id: string;
  settings: Settings;
}

export class Memory {
  constructor(private readonly state: vscode.Memento) {}

  get conversation(): LastConversation | undefined {
    return this.state.get("conversation");
  }

  /** A pick gives way to a later change of the settings, which may name another model or server. */
  get model(): string | undefined {
    const picked = this.state.get<PickedModel>("model");
    return isDeepStrictEqual(picked?.settings, readSettings()) ? picked?.id : undefined;
  }

  keepConversation(conversation: LastConversation): void {
    this.keep("conversation", conversation);
  }

  keepModel(id: string): void {
    this.keep("model", { id, settings: readSettings() } satisfies PickedModel);
  }

  private keep(key: string, value: object): void {
    if (JSON.stringify(value) !== JSON.stringify(this.state.get(key))) void this.state.update(key, value);
  }
}
