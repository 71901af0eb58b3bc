import type { FromPage } from "../src/chat/messages";

const host = acquireVsCodeApi();

export function post(message: FromPage): void {
  host.postMessage(message);
}

/** Children that are strings stay text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function icon(name: string): HTMLElement {
  return element("span", { className: `codicon codicon-${name}`, ariaHidden: "true" });
}

export function button(label: string, onclick: () => void, className = "secondary"): HTMLButtonElement {
  return element("button", { className, onclick }, label);
}

export function iconButton(name: string, title: string, onclick: () => void): HTMLButtonElement {
  return element("button", { className: "plain", title, ariaLabel: title, onclick }, icon(name));
}

export function run(command: string): () => void {
  return () => post({ type: "run", command });
}
