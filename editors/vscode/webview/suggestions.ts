// Completes `@path` and `/command` in the message box.

import type { SlashCommand } from "../src/protocol";
import { visible } from "../src/text";
import { element, post } from "./dom";

export class Suggestions {
  readonly node = element("ul", { id: "suggestions", role: "listbox", hidden: true });
  /** What each option would put after the `@` or the `/`. */
  private names: string[] = [];
  private selected = 0;
  /** Asked for anew whenever the user begins one, since files define them. */
  private commands?: SlashCommand[];

  constructor(private readonly input: HTMLTextAreaElement) {
    input.ariaAutoComplete = "list";
    input.setAttribute("aria-controls", this.node.id);
    input.addEventListener("input", () => this.search());
    input.addEventListener("blur", () => this.close());
    // A click in the list must not blur the box first.
    this.node.onmousedown = (event) => event.preventDefault();
  }

  offerPaths(query: string, paths: string[]): void {
    if (query !== this.pathQuery) return;
    this.node.ariaLabel = "Files";
    this.list(paths, (path) => [visible(path)]);
  }

  offerCommands(commands: SlashCommand[]): void {
    const query = this.commandQuery;
    if (query === undefined || !this.commands) return;
    this.commands = commands;
    const descriptions = new Map(commands.map(({ name, description }) => [name, description]));
    const names = [...descriptions.keys()].filter((name) => name.startsWith(query)).sort();
    this.node.ariaLabel = "Commands";
    this.list(names, (name) => [`/${visible(name)}`, element("small", {}, descriptions.get(name) ?? "")]);
  }

  /** Whether the list took the key. */
  handle(key: string): boolean {
    const name = this.names[this.selected];
    if (name === undefined || (this.pathQuery ?? this.commandQuery) === undefined) return false;
    // A command that is typed in full is sent.
    if (key === "Enter" && name === this.commandQuery) return false;
    if (key === "ArrowDown") this.select(this.selected + 1);
    else if (key === "ArrowUp") this.select(this.selected + this.names.length - 1);
    else if (key === "Enter" || key === "Tab") this.insert(name);
    else if (key === "Escape") this.close();
    else return false;
    return true;
  }

  close(): void {
    this.commands = undefined;
    this.list([], () => []);
  }

  private get beforeCursor(): string {
    return this.input.value.slice(0, this.input.selectionStart);
  }

  private get pathQuery(): string | undefined {
    return /(?:^|\s)@(\S*)$/.exec(this.beforeCursor)?.[1];
  }

  private get commandQuery(): string | undefined {
    return /^\/([\w:-]*)$/.exec(this.beforeCursor)?.[1];
  }

  private search(): void {
    const query = this.pathQuery;
    if (query !== undefined) {
      post({ type: "findPaths", query });
    } else if (this.commandQuery === undefined) {
      this.close();
    } else {
      if (!this.commands) post({ type: "listCommands" });
      this.offerCommands((this.commands ??= []));
    }
  }

  private list(names: string[], label: (name: string) => (Node | string)[]): void {
    this.names = names;
    this.node.hidden = names.length === 0;
    this.node.replaceChildren(
      ...names.map((name, index) =>
        element(
          "li",
          { id: `suggestion-${index}`, role: "option", onclick: () => this.insert(name) },
          ...label(name),
        ),
      ),
    );
    this.select(0);
  }

  private select(index: number): void {
    this.selected = index % Math.max(this.names.length, 1);
    const options = [...this.node.children];
    const chosen = options[this.selected];
    for (const option of options) option.ariaSelected = String(option === chosen);
    this.input.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  }

  private insert(name: string): void {
    const end = this.input.selectionStart;
    const typed = this.pathQuery ?? this.commandQuery ?? "";
    this.input.setRangeText(`${name} `, end - typed.length, end, "end");
    this.input.dispatchEvent(new Event("input"));
  }
}
