// Paths in the chat's text. Each becomes a link once the extension has found its file in the project.

import type { Place } from "../src/chat/messages";
import { visible } from "../src/text";
import { element, hasSelection, post } from "./dom";

/** A word that may be a path, with any line, column or range after it. */
const WORD = /[\p{L}\p{N}_./+-]+(?:(?::|#L)\d+(?:[-:]L?\d+)?)?/gu;
const PLACE = /^([^:#\n]+)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?|#[\w-]*)?$/;
const LONGEST_PATH = 400;
/** A command's output may list many thousands of files. */
const MOST_PATHS = 1000;

/** Reads `a.rs`, `a.rs:12`, `a.rs:12:5`, `a.rs:12-20` or `a.rs#L12-L20`. */
export function parsePlace(text: string): Place | undefined {
  if (text.length > LONGEST_PATH) return undefined;
  const [, path, line] = PLACE.exec(text) ?? [];
  return path ? { path, line: line ? Number(line) : undefined } : undefined;
}

export class Links {
  private readonly existing = new Set<string>();
  private readonly asked = new Set<string>();
  private unasked: string[] = [];

  /** `root` holds every link. */
  constructor(private readonly root: HTMLElement) {
    root.addEventListener("click", (event) => {
      // A drag that selects part of a link ends in a click too.
      if (!(event.target instanceof Node && hasSelection(event.target))) open(event);
    });
    root.addEventListener("keydown", (event) => {
      if (event.key === "Enter") open(event);
    });
  }

  /** Marks the paths in the text of `parent`, apart from those in a link or in highlighted code. */
  mark(parent: HTMLElement): void {
    const walker = document.createTreeWalker(parent, NodeFilter.SHOW_TEXT);
    const texts: Text[] = [];
    while (walker.nextNode()) texts.push(walker.currentNode as Text);
    for (const text of texts) {
      if (!text.parentElement?.closest("a, .path, [class^='language-']")) this.markIn(text);
    }
  }

  /** It looks like the text around it until its file is known to exist. */
  link({ path, line }: Place, ...label: (Node | string)[]): HTMLElement {
    const link = element("span", { className: "path" }, ...label);
    link.dataset.path = path;
    if (line) link.dataset.line = String(line);
    if (this.existing.has(path)) enable(link);
    else this.ask(path);
    return link;
  }

  confirm(paths: string[]): void {
    if (paths.length === 0) return;
    for (const path of paths) this.existing.add(path);
    for (const link of this.root.querySelectorAll<HTMLElement>(".path:not([role])")) {
      if (this.existing.has(link.dataset.path ?? "")) enable(link);
    }
  }

  /** Files may have been made since, so a path that was missing is asked about again when it next comes up. */
  forgetMissing(): void {
    this.asked.clear();
  }

  forgetAll(): void {
    this.asked.clear();
    this.existing.clear();
  }

  private markIn(text: Text): void {
    const parts: (Node | string)[] = [];
    let end = 0;
    for (const { word, start } of wordsIn(text)) {
      const place = parsePlace(word);
      if (!place || !looksLikeFile(place)) continue;
      parts.push(text.data.slice(end, start), this.link(place, word));
      end = start + word.length;
      if (parts.length >= 2 * MOST_PATHS) break;
    }
    if (parts.length > 0) text.replaceWith(...parts, text.data.slice(end));
  }

  private ask(path: string): void {
    if (this.asked.has(path)) return;
    this.asked.add(path);
    if (this.unasked.push(path) > 1) return;
    queueMicrotask(() => {
      post({ type: "checkPaths", paths: this.unasked });
      this.unasked = [];
    });
  }
}

/** Inline code that ends like a file's name is one word, so that it may hold spaces or brackets. */
function wordsIn({ data, parentElement }: Text): { word: string; start: number }[] {
  const isInlineCode = parentElement?.matches(":not(pre) > code") ?? false;
  if (isInlineCode && /\.\p{L}\w*$/u.test(parsePlace(data)?.path ?? "")) return [{ word: data, start: 0 }];
  return Array.from(data.matchAll(WORD))
    .filter(([word]) => word.length <= LONGEST_PATH)
    .map(({ 0: word, index }) => ({ word: word.replace(/\.+$/, ""), start: index }));
}

function looksLikeFile({ path, line }: Place): boolean {
  return /\p{L}/u.test(path) && (line !== undefined || /[./][\p{L}\p{N}]/u.test(path));
}

function enable(link: HTMLElement): void {
  const { path = "", line } = link.dataset;
  // A Markdown link's words could pass for another path.
  Object.assign(link, { role: "link", tabIndex: 0, title: visible(line ? `${path}:${line}` : path) });
}

function open(event: UIEvent): void {
  const { target } = event;
  const link = target instanceof Element ? target.closest<HTMLElement>(".path[role]") : null;
  const { path, line } = link?.dataset ?? {};
  if (!path) return;
  // A link in a row's title must not also fold the row.
  event.preventDefault();
  post({ type: "open", place: { path, line: line ? Number(line) : undefined } });
}
