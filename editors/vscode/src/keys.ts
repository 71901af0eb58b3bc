// API keys live in SecretStorage, each under the environment variable that takes it to og.

import * as vscode from "vscode";

const BASE_URL_KEY = "OG_API_KEY";

/** Each vendor that og knows by name, in the order in which it tries their keys. */
const providers = [
  { label: "Anthropic", variable: "ANTHROPIC_API_KEY", page: "https://platform.claude.com/settings/keys" },
  { label: "OpenAI", variable: "OPENAI_API_KEY", page: "https://platform.openai.com/api-keys" },
  { label: "Google Gemini", variable: "GEMINI_API_KEY", page: "https://aistudio.google.com/apikey" },
  { label: "OpenRouter", variable: "OPENROUTER_API_KEY", page: "https://openrouter.ai/settings/keys" },
  { label: "OpenCode Zen", variable: "OPENCODE_API_KEY", page: "https://opencode.ai/auth" },
  { label: "DeepSeek", variable: "DEEPSEEK_API_KEY", page: "https://platform.deepseek.com/api_keys" },
  { label: "Mistral", variable: "MISTRAL_API_KEY", page: "https://console.mistral.ai/api-keys" },
  { label: "xAI", variable: "XAI_API_KEY", page: "https://console.x.ai" },
  { label: "GitHub Copilot", variable: "COPILOT_GITHUB_TOKEN", page: "https://github.com/settings/copilot" },
  {
    label: "Amazon Bedrock",
    variable: "AWS_BEARER_TOKEN_BEDROCK",
    page: "https://console.aws.amazon.com/bedrock/home#/api-keys",
  },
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
  const source = provider.page ? `[Get a key](${provider.page}). ` : "";
  const key = await vscode.window.showInputBox({
    title: `og: API Key for ${provider.label}`,
    prompt: `${source}It is kept in VS Code's secret storage. Leave it empty to remove the saved key.`,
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
