// Completes `@path` in the message box.

import { visible } from "../src/text";
import { element, post } from "./dom";

export class Mentions {
  readonly node = element("ul", { id: "mentions", role: "listbox", ariaLabel: "Files", hidden: true });
  private paths: string[] = [];
  private selected = 0;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.ariaAutoComplete = "list";
    input.setAttribute("aria-controls", this.node.id);
    input.addEventListener("input", () => this.search());
    input.addEventListener("blur", () => this.list([]));
    // A click in the list must not blur the box first.
    this.node.onmousedown = (event) => event.preventDefault();
  }

  offer(query: string, paths: string[]): void {
    if (query === this.query) this.list(paths);
  }

  /** Whether the list took the key. */
  handle(key: string): boolean {
    const path = this.paths[this.selected];
    if (path === undefined || this.query === undefined) return false;
    if (key === "ArrowDown") this.select(this.selected + 1);
    else if (key === "ArrowUp") this.select(this.selected + this.paths.length - 1);
    else if (key === "Enter" || key === "Tab") this.insert(path);
    else if (key === "Escape") this.list([]);
    else return false;
    return true;
  }

  private get query(): string | undefined {
    return /(?:^|\s)@(\S*)$/.exec(this.input.value.slice(0, this.input.selectionStart))?.[1];
  }

  private search(): void {
    const { query } = this;
    if (query === undefined) this.list([]);
    else post({ type: "findPaths", query });
  }

  private list(paths: string[]): void {
    this.paths = paths;
    this.node.hidden = paths.length === 0;
    this.node.replaceChildren(
      ...paths.map((path, index) =>
        element(
          "li",
          { id: `mention-${index}`, role: "option", onclick: () => this.insert(path) },
          visible(path),
        ),
      ),
    );
    this.select(0);
  }

  private select(index: number): void {
    this.selected = index % Math.max(this.paths.length, 1);
    const options = [...this.node.children];
    const chosen = options[this.selected];
    for (const option of options) option.ariaSelected = String(option === chosen);
    this.input.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  }

  private insert(path: string): void {
    const end = this.input.selectionStart;
    this.input.setRangeText(`${path} `, end - (this.query?.length ?? 0), end, "end");
    this.input.dispatchEvent(new Event("input"));
  }
}
