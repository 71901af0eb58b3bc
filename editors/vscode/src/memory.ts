// What a workspace keeps across a reload of its window or a restart of the server.

import { isDeepStrictEqual } from "node:util";
import type * as vscode from "vscode";
import { readSettings, type Settings } from "./settings";

export interface KeptConversation {
  /** Its folder. */
  uri: string;
  /** Absent until its first prompt, since og has saved nothing by then. */
  sessionId?: string;
  busy: boolean;
}

type ModelSettings = Pick<Settings, "path" | "model" | "baseUrl">;

interface PickedModel {
  id: string;
  settings: ModelSettings;
}

export class Memory {
  constructor(private readonly state: vscode.Memento) {}

  get conversation(): KeptConversation | undefined {
    return this.state.get("conversation");
  }

  /** Those that were open beside it. */
  get others(): KeptConversation[] {
    return this.state.get("others", []);
  }

  /** A pick gives way to a later change of the settings, which may name another model or server. */
  get model(): string | undefined {
    const picked = this.state.get<PickedModel>("model");
    return isDeepStrictEqual(picked?.settings, modelSettings()) ? picked?.id : undefined;
  }

  keepConversations(current: KeptConversation, others: KeptConversation[]): void {
    this.keep("conversation", current);
    this.keep("others", others);
  }

  keepModel(id: string): void {
    this.keep("model", { id, settings: modelSettings() } satisfies PickedModel);
  }

  private keep(key: string, value: object): void {
    if (JSON.stringify(value) !== JSON.stringify(this.state.get(key))) void this.state.update(key, value);
  }
}

function modelSettings(): ModelSettings {
  const { path, model, baseUrl } = readSettings();
  return { path, model, baseUrl };
}
