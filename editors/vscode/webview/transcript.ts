// The conversation so far: prompts, answers, tool calls and notices.

import type { Ending, Event, PlanStep, Status, StepState } from "../src/protocol";
import { visible } from "../src/text";
import { button, element, icon, run } from "./dom";
import { renderMarkdown } from "./markdown";

const toolIcons: Record<Status, string> = {
  ok: "check",
  failed: "error",
  declined: "circle-slash",
  cancelled: "debug-stop",
};

const stepMarks: Record<StepState, { name: string; label: string }> = {
  todo: { name: "circle-large", label: "To do" },
  doing: { name: "arrow-right", label: "Doing" },
  done: { name: "check", label: "Done" },
};

const noticeIcons: Partial<Record<string, string>> = { review: "diff", warning: "warning", error: "error" };

const endings: Partial<Record<Ending, string>> = {
  cancelled: "Cancelled.",
  stepLimit: "The turn reached its step limit. Send a message to go on.",
  repeated: "The model kept repeating a call, so the turn ended. Tell it what to try instead.",
};

/** Text that is still arriving. */
interface Stream {
  type: "text" | "reasoning";
  text: string;
  body: HTMLElement;
}

export class Transcript {
  readonly node = element("div", { className: "transcript", role: "log", ariaLabel: "Conversation" });
  private readonly runningTools = new Map<string, HTMLDetailsElement>();
  private readonly unrendered = new Set<Stream>();
  private stream?: Stream;

  replace(events: Event[]): void {
    this.node.replaceChildren();
    this.runningTools.clear();
    this.stream = undefined;
    for (const event of events) {
      if (event.type === "text") this.stream = undefined;
      this.add(event);
    }
  }

  /** No turn is running, so nothing goes on: not even a call that a crash cut short. */
  settle(): void {
    this.stream = undefined;
    for (const id of this.runningTools.keys()) this.finishTool(id, "cancelled", "");
  }

  add(event: Event): void {
    switch (event.type) {
      case "text":
      case "reasoning":
        this.extend(event.type, event.text);
        break;
      case "toolStarted":
        this.startTool(event.id, event.summary);
        break;
      case "toolOutput":
        this.showOutput(event.id, event.text);
        break;
      case "toolFinished":
        this.finishTool(event.id, event.status, event.output, event.exit);
        break;
      case "notice":
        this.notice(event.kind, event.text);
        break;
      case "plan":
        this.showPlan(event.steps);
        break;
      case "workedInPlace":
        this.offerReview();
        break;
      case "usage":
        this.stream = undefined;
        break;
      case "turnEnded": {
        const text = event.error ?? endings[event.reason];
        if (text) this.notice(event.error ? "error" : "info", text);
        break;
      }
    }
  }

  /** It may come in the middle of an answer, which goes on above it. */
  notice(kind: string, text: string): void {
    this.node.append(
      kind === "prompt"
        ? element("div", { className: "prompt" }, text)
        : element(
            "div",
            { className: `notice ${kind}` },
            icon(noticeIcons[kind] ?? "info"),
            element("span", {}, text),
          ),
    );
  }

  private showPlan(steps: PlanStep[]): void {
    this.node.querySelector(":scope > .plan")?.remove();
    if (steps.length === 0) return;
    this.node.append(element("ul", { className: "plan", ariaLabel: "Plan" }, ...steps.map(stepRow)));
  }

  /** The button opens the latest changes, so only the latest offer stays. */
  private offerReview(): void {
    this.node.querySelector(".in-place")?.remove();
    this.node.append(
      element(
        "div",
        { className: "notice in-place" },
        icon("diff"),
        element("span", {}, "This turn changed your files in place."),
        button("Review changes", run("og.ui.reviewApplied"), "primary"),
      ),
    );
  }

  /** Markdown is rendered once for each frame, however fast the pieces come. */
  private extend(type: Stream["type"], piece: string): void {
    if (this.stream?.type !== type) {
      const body = element("div", { className: "answer" });
      this.node.append(type === "text" ? body : foldedRow("lightbulb", "Reasoning", body));
      this.stream = { type, text: "", body };
    }
    this.stream.text += piece;
    if (this.unrendered.size === 0) requestAnimationFrame(() => this.render());
    this.unrendered.add(this.stream);
  }

  private render(): void {
    for (const { body, text } of this.unrendered) renderMarkdown(body, text);
    this.unrendered.clear();
  }

  private startTool(id: string, summary: string): void {
    const row = foldedRow("loading codicon-modifier-spin", visible(summary));
    row.classList.add("tool");
    this.node.append(row);
    this.runningTools.set(id, row);
    this.stream = undefined;
  }

  /** A running command's row opens to show the end of its output. */
  private showOutput(id: string, text: string): void {
    const row = this.runningTools.get(id);
    if (!row) return;
    let output = row.querySelector("pre");
    if (!output) {
      output = row.appendChild(element("pre", { tabIndex: 0 }));
      row.open = true;
    }
    const isAtEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 1;
    output.append(text);
    if (isAtEnd) output.scrollTop = output.scrollHeight;
  }

  private finishTool(id: string, status: Status, output: string, exit = 0): void {
    const row = this.runningTools.get(id);
    if (!row) return;
    this.runningTools.delete(id);
    const outcome = exit === 0 ? status : "failed";
    row.classList.add(outcome);
    row.querySelector(".codicon")?.replaceWith(icon(toolIcons[outcome]));
    if (outcome !== "ok") {
      row.querySelector("summary")?.append(element("em", {}, exit === 0 ? status : `exit ${exit}`));
    }
    const live = row.querySelector("pre");
    if (live) {
      live.remove();
      if (outcome === "ok") row.open = false;
    }
    row.append(element("pre", { tabIndex: 0 }, output || "No output."));
  }
}

function stepRow({ text, state }: PlanStep): HTMLElement {
  const { name, label } = stepMarks[state];
  const mark = Object.assign(icon(name), { role: "img", ariaLabel: label, ariaHidden: null });
  return element("li", { className: state }, mark, element("span", {}, visible(text)));
}

function foldedRow(iconName: string, title: string, ...body: HTMLElement[]): HTMLDetailsElement {
  const summary = element(
    "summary",
    { title },
    icon(iconName),
    element("span", { className: "title" }, title),
  );
  return element("details", {}, summary, ...body);
}
