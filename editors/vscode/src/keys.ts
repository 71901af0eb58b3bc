// API keys live in SecretStorage, each under the environment variable that takes it to og.

import * as vscode from "vscode";

const BASE_URL_KEY = "OG_API_KEY";

const providers = [
  { label: "Anthropic", variable: "ANTHROPIC_API_KEY" },
  { label: "OpenAI", variable: "OPENAI_API_KEY" },
  { label: "Google Gemini", variable: "GEMINI_API_KEY" },
  { label: "OpenRouter", variable: "OPENROUTER_API_KEY" },
  { label: "OpenCode", variable: "OPENCODE_API_KEY" },
  { label: "Another server", variable: BASE_URL_KEY },
];

export async function keyVariables(secrets: vscode.SecretStorage): Promise<Record<string, string>> {
  const variables: Record<string, string> = {};
  for (const { variable } of providers) {
    const key = await secrets.get(variable);
    if (key) variables[variable] = key;
  }
  return BASE_URL_KEY in variables ? { ...variables, OG_API_KEY_ENV: BASE_URL_KEY } : variables;
}

export async function setApiKey(secrets: vscode.SecretStorage): Promise<void> {
  const stored = await keyVariables(secrets);
  const provider = await vscode.window.showQuickPick(
    providers.map((entry) => ({ ...entry, description: entry.variable in stored ? "key saved" : "" })),
    { title: "og: Set API Key", placeHolder: "Which provider is the key for?" },
  );
  if (!provider || (provider.variable === BASE_URL_KEY && !(await confirmBaseUrl()))) return;
  const key = await vscode.window.showInputBox({
    title: `og: API Key for ${provider.label}`,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove the saved key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return;
  await (key.trim() ? secrets.store(provider.variable, key.trim()) : secrets.delete(provider.variable));
}

/** The user names the server before the key, so that no key goes where they did not mean. */
async function confirmBaseUrl(): Promise<boolean> {
  const settings = vscode.workspace.getConfiguration("og");
  const baseUrl = await vscode.window.showInputBox({
    title: "og: Base URL",
    prompt: "The key is sent to this server. Leave it empty to use base_url from og's config file.",
    placeHolder: "https://example.com/v1",
    value: settings.get("baseUrl"),
    ignoreFocusOut: true,
  });
  if (baseUrl === undefined) return false;
  await settings.update("baseUrl", baseUrl.trim() || undefined, vscode.ConfigurationTarget.Global);
  return true;
}
