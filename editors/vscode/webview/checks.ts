// What the checks say, above the proposal's card. The words are the server's.

import type { CheckLevel, CheckLine } from "../src/protocol";
import { visible } from "../src/text";
import { button, element, icon, iconButton, run } from "./dom";

const icons: Partial<Record<CheckLevel, string>> = {
  failed: "error",
  warning: "warning",
  running: "loading codicon-modifier-spin",
  passed: "check",
  unknown: "question",
};

export class Checks {
  private readonly lines = element("ul", { ariaLive: "polite" });
  readonly node = element(
    "section",
    { className: "checks", ariaLabel: "Checks", hidden: true },
    element(
      "header",
      {},
      element("h2", {}, "Checks"),
      iconButton("refresh", "Run the checks again", run("og.ui.check")),
      iconButton("add", "Add a check", run("og.ui.addCheck")),
      iconButton("trash", "Remove a check", run("og.ui.removeCheck")),
    ),
    this.lines,
  );
  private drawn = "";

  show(report: CheckLine[]): void {
    if (JSON.stringify(report) === this.drawn) return;
    this.drawn = JSON.stringify(report);
    this.node.hidden = report.length === 0;
    this.lines.replaceChildren(...report.map(row));
  }
}

function row({ level, text, check }: CheckLine): HTMLElement {
  const mark = Object.assign(icon(icons[level] ?? "info"), {
    role: "img",
    ariaLabel: level,
    ariaHidden: null,
  });
  // The server parts a check's name, result and evidence with spaces, which this font would hide.
  const words =
    check === undefined
      ? element("span", {}, visible(text))
      : Object.assign(button(visible(text).replace(/ {2,}/g, " · "), run("og.ui.checkOutput", check), ""), {
          title: "Show the output",
        });
  return element("li", { className: level }, mark, words);
}
