import type { FromPage, Remedy } from "../src/chat/messages";

/** VS Code keeps this for the page across a reload of the window. */
interface Typed {
  /** The conversation whose text is in the message box. It is empty for one that has not begun. */
  owner: string;
  /** What has not been sent, by its owner. */
  texts: Record<string, string>;
  lastSent: string;
}

const host = acquireVsCodeApi<Typed>();

export function loadTyped(): Typed {
  return { owner: "", texts: {}, lastSent: "", ...host.getState() };
}

export function saveTyped(typed: Typed): void {
  host.setState(typed);
}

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

export function run(command: string, ...args: unknown[]): () => void {
  return () => post({ type: "run", command, args });
}

export function remedyButtons(remedies: Remedy[], firstClass = "secondary"): HTMLElement {
  const buttons = remedies.map(({ title, command, args = [] }, index) =>
    button(title, run(command, ...args), index === 0 ? firstClass : "secondary"),
  );
  return element("div", { className: "buttons" }, ...buttons);
}

export function hasSelection(node: Node): boolean {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && node.contains(selection.anchorNode);
}

export function isScrolledToEnd({ scrollTop, clientHeight, scrollHeight }: Element): boolean {
  return scrollTop + clientHeight >= scrollHeight - 1;
}
