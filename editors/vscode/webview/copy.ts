// A block of code or output, with a button that copies it.

import { element, icon, iconButton, post } from "./dom";

const FEEDBACK_MS = 2000;

export function copyable(block: HTMLElement): HTMLElement {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const show = (name: string, label: string) => {
    button.replaceChildren(icon(name));
    button.title = button.ariaLabel = label;
  };
  const button = iconButton("copy", "Copy", () => {
    post({ type: "copy", text: block.textContent });
    show("check", "Copied");
    clearTimeout(timer);
    timer = setTimeout(() => show("copy", "Copy"), FEEDBACK_MS);
  });
  return element("div", { className: "code" }, block, button);
}
