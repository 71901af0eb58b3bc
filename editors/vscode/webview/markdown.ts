// Model text as HTML. Raw HTML stays text, an image is only a link, and links go to the web or the project.

import highlighter from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import { copyable } from "./copy";
import { element } from "./dom";
import { type Links, parsePlace } from "./links";
import { patch } from "./patch";

const WEB_ADDRESS = /^https?:\/\//i;

const markdown = new MarkdownIt({
  html: false,
  // Models list things a line each, such as the findings of a review.
  breaks: true,
  highlight: (code, language) =>
    highlighter.getLanguage(language) ? highlighter.highlight(code, { language }).value : "",
}).disable("image");
markdown.validateLink = (address) => WEB_ADDRESS.test(address) || parsePlace(address) !== undefined;

export function renderMarkdown(into: HTMLElement, text: string, links: Links): void {
  const rendered = element("div", { innerHTML: markdown.render(text) });
  for (const anchor of rendered.querySelectorAll("a")) direct(anchor, links);
  links.mark(rendered);
  for (const block of rendered.querySelectorAll("pre")) {
    const next = block.nextSibling;
    block.parentNode?.insertBefore(copyable(block), next);
  }
  patch(into, rendered);
}

/** Only a web address stays an anchor, which VS Code opens in a browser. */
function direct(anchor: HTMLAnchorElement, links: Links): void {
  const address = anchor.getAttribute("href") ?? "";
  if (WEB_ADDRESS.test(address)) {
    // A title could pass for the address.
    anchor.title = anchor.href;
    return;
  }
  const place = parsePlace(markdown.normalizeLinkText(address));
  anchor.replaceWith(...(place ? [links.link(place, ...anchor.childNodes)] : anchor.childNodes));
}
