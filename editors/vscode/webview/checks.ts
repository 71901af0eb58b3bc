// The commands that ran in the draft, as the proposal's card lists them.

import type { CheckView } from "../src/protocol";
import { visible } from "../src/text";
import { button, element, icon, run } from "./dom";

export function checkList(checks: CheckView[]): HTMLElement {
  return element(
    "div",
    { className: "checks" },
    element("h3", {}, "Checks", button("Run again", run("og.ui.check"))),
    element("div", { className: "rows" }, element("ul", { ariaLabel: "Checks" }, ...checks.map(checkRow))),
  );
}

function checkRow({ command, exit, current }: CheckView): HTMLElement {
  const text = visible(command.trim().replace(/\s*\n\s*/g, " ⏎ "));
  const outcome = typeof exit === "number" ? `exit ${exit}` : "did not finish";
  return element(
    "li",
    { className: current ? "current" : "stale" },
    icon(exit === 0 ? "check" : "error"),
    element("code", { title: visible(command) }, text),
    element(
      "span",
      { className: "outcome" },
      `${outcome}, ${current ? "on exactly this text" : "on other text"}`,
    ),
  );
}
