// Model text as HTML. Raw HTML stays text, an image is only a link, and links go only to the web.

import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { element, iconButton, post } from "./dom";

const markdown = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    highlighter.getLanguage(language) ? highlighter.highlight(code, { language }).value : "",
}).disable("image");
markdown.validateLink = (address) => /^https?:\/\//i.test(address);

export function renderMarkdown(into: HTMLElement, text: string): void {
  into.innerHTML = markdown.render(text);
  // A title could pass for the address.
  for (const link of into.querySelectorAll("a")) link.title = link.href;
  for (const block of into.querySelectorAll("pre")) {
    const frame = element("div", { className: "code" });
    block.replaceWith(frame);
    frame.append(
      block,
      iconButton("copy", "Copy", () => post({ type: "copy", text: block.textContent })),
    );
  }
}
