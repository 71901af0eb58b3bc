// API keys live in SecretStorage, each under the environment variable that takes it to og.

import * as vscode from "vscode";
import { readSettings } from "./settings";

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

/** A sign-in is og's own to keep, and takes effect through `onSignedIn`. */
export async function setApiKey(
  { secrets, extensionPath }: vscode.ExtensionContext,
  onSignedIn: () => Promise<void>,
): Promise<void> {
  const stored = await keyVariables(secrets);
  const provider = await vscode.window.showQuickPick(
    [
      ...providers.map((entry) => ({ ...entry, description: entry.variable in stored ? "key saved" : "" })),
      { label: "ChatGPT", description: "sign in with your plan, with no key" },
    ],
    { title: "og: Set API Key", placeHolder: "Which provider is the key for?" },
  );
  if (!provider) return;
  if (!("variable" in provider)) {
    if (!(await signInToChatGpt(extensionPath))) return;
    await offerToLeaveServer(provider.label, secrets);
    return onSignedIn();
  }
  if (provider.variable === BASE_URL_KEY && !(await confirmBaseUrl())) return;
  const source = provider.page ? `[Get a key](${provider.page}). ` : "";
  const key = await vscode.window.showInputBox({
    title: `og: API Key for ${provider.label}`,
    prompt: `${source}It is kept in VS Code's secret storage. Leave it empty to remove the saved key.`,
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return;
  await (key.trim() ? secrets.store(provider.variable, key.trim()) : secrets.delete(provider.variable));
  if (key.trim() && provider.variable !== BASE_URL_KEY) await offerToLeaveServer(provider.label, secrets);
}

/** As a task, so that no shell reads the program's path, and the terminal keeps what it printed. */
async function signInToChatGpt(cwd: string): Promise<boolean> {
  const login = new vscode.ProcessExecution(readSettings().path, ["login", "chatgpt"], { cwd });
  const task = new vscode.Task({ type: "process" }, vscode.TaskScope.Workspace, "Sign in", "og", login);
  task.presentationOptions = { focus: true };
  const ended = new Promise<boolean>((resolve) => {
    const listener = vscode.tasks.onDidEndTaskProcess(({ execution: { task: other }, exitCode }) => {
      if (other.source !== task.source || other.name !== task.name) return;
      listener.dispose();
      resolve(exitCode === 0);
    });
  });
  await vscode.tasks.executeTask(task);
  return ended;
}

/** Another server wins over every vendor, for as long as it is set. */
async function offerToLeaveServer(vendor: string, secrets: vscode.SecretStorage): Promise<void> {
  const { baseUrl, model } = readSettings();
  if (!baseUrl && !(await secrets.get(BASE_URL_KEY))) return;
  const server = baseUrl || "the other server";
  const leave = { label: `Use ${vendor}`, detail: `Forgets ${server}, with its key and its model.` };
  const choice = await vscode.window.showQuickPick([leave, { label: `Keep using ${server}` }], {
    title: "og: Choose the Provider",
    ignoreFocusOut: true,
  });
  if (choice !== leave) return;
  // The key goes first, so that it is never left without its server.
  await secrets.delete(BASE_URL_KEY);
  const settings = vscode.workspace.getConfiguration("og");
  if (model) await settings.update("model", undefined, vscode.ConfigurationTarget.Global);
  if (baseUrl) await settings.update("baseUrl", undefined, vscode.ConfigurationTarget.Global);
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
