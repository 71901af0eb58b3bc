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
  isPlanning?: boolean;
}

type ModelSettings = Pick<Settings, "path" | "model" | "baseUrl">;

interface KeptModel {
  id?: string;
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

  /** The one that the user picked. */
  get model(): string | undefined {
    return this.keptModel("model");
  }

  /** The one that og chose by itself, when it last answered. */
  get defaultModel(): string | undefined {
    return this.keptModel("defaultModel");
  }

  keepConversations(current: KeptConversation, others: KeptConversation[]): void {
    this.keep("conversation", current);
    this.keep("others", others);
  }

  keepModel(id: string | undefined): void {
    this.keep("model", { id, settings: modelSettings() } satisfies KeptModel);
  }

  keepDefaultModel(id: string | undefined): void {
    this.keep("defaultModel", { id, settings: modelSettings() } satisfies KeptModel);
  }

  /** It gives way to a later change of the settings, which may name another model or server. */
  private keptModel(key: string): string | undefined {
    const kept = this.state.get<KeptModel>(key);
    return isDeepStrictEqual(kept?.settings, modelSettings()) ? kept?.id : undefined;
  }

  private keep(key: string, value: object): void {
    if (JSON.stringify(value) !== JSON.stringify(this.state.get(key))) void this.state.update(key, value);
  }
}

function modelSettings(): ModelSettings {
  const { path, model, baseUrl } = readSettings();
  return { path, model, baseUrl };
}
