// The conversation so far: prompts, answers, tool calls and notices.

import type { Problem } from "../src/chat/messages";
import { failureOf } from "../src/problems";
import type { Ending, Event, PlanStep, StepState, TurnEndedEvent } from "../src/protocol";
import { visible } from "../src/text";
import { button, element, icon, iconButton, remedyButtons, run } from "./dom";
import { Links } from "./links";
import { renderMarkdown } from "./markdown";
import { foldedRow, ToolRow } from "./rows";
import { Steering } from "./steering";

const stepMarks: Record<StepState, { name: string; label: string }> = {
  todo: { name: "circle-large", label: "To do" },
  doing: { name: "arrow-right", label: "Doing" },
  done: { name: "check", label: "Done" },
};

const noticeIcons: Partial<Record<string, string>> = { review: "diff", warning: "warning", error: "error" };

const endings: Partial<Record<Ending, string>> = {
  cancelled: "Cancelled.",
  stepLimit: "The turn reached its step limit. Send a message to go on.",
  costLimit: "The turn reached its cost limit. Send a message to go on.",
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
  readonly links = new Links(this.node);
  private readonly steering = new Steering(() => this.isToolRunning);
  private readonly runningTools = new Map<string, ToolRow>();
  private readonly unrendered = new Set<Stream>();
  private stream?: Stream;
  /** Each prompt, with the turn that its buttons go back to. */
  private bubbles: { node: HTMLElement; turn: number | null }[] = [];

  get isToolRunning(): boolean {
    return this.runningTools.size > 0;
  }

  replace(events: Event[], isInTurn: boolean): void {
    this.node.replaceChildren();
    this.links.forgetAll();
    this.steering.reset();
    this.runningTools.clear();
    this.bubbles = [];
    this.stream = undefined;
    for (const event of events) {
      if (event.type === "text") this.stream = undefined;
      this.add(event);
    }
    this.steering.isInTurn = isInTurn;
  }

  /** No turn is running, so nothing goes on: not even a call that a crash cut short. */
  settle(): void {
    this.stream = undefined;
    for (const row of this.runningTools.values()) row.finish("cancelled");
    this.runningTools.clear();
  }

  /** Gives each prompt that began a turn the buttons that go back to before it. */
  offerTurns(turns: (number | null)[]): void {
    for (const [index, bubble] of this.bubbles.entries()) {
      const turn = turns[index] ?? null;
      if (turn === bubble.turn) continue;
      bubble.turn = turn;
      bubble.node.querySelector(".turn")?.remove();
      if (turn !== null) bubble.node.append(turnButtons(turn));
    }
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
        this.runningTools.get(event.id)?.extend(event.text);
        break;
      case "toolFinished":
        this.runningTools.get(event.id)?.finish(event.status, event.output, event.exit);
        this.runningTools.delete(event.id);
        break;
      case "notice":
        if (event.kind === "prompt") this.showPrompt(event.text);
        else this.notice(event.kind, event.text);
        break;
      case "plan":
        this.showPlan(event.steps);
        break;
      case "workedInPlace":
        this.offerReview();
        break;
      case "rewound":
        this.offerRedo();
        break;
      case "usage":
        this.stream = undefined;
        this.links.forgetMissing();
        break;
      case "turnEnded":
        this.showEnding(event);
        break;
    }
    this.steering.note(event);
  }

  /** It may come in the middle of an answer, which goes on above it. */
  notice(kind: string, text: string): void {
    const words = element("span", {}, text);
    this.links.mark(words);
    this.node.append(
      element("div", { className: `notice ${kind}` }, icon(noticeIcons[kind] ?? "info"), words),
    );
  }

  private showPrompt(text: string): void {
    this.dropRemedies();
    const bubble = element("div", { className: "prompt" }, text);
    this.links.mark(bubble);
    this.steering.notePrompt(bubble);
    this.node.append(bubble);
    this.bubbles.push({ node: bubble, turn: null });
  }

  private showEnding(event: TurnEndedEvent): void {
    const [failure, text] = [failureOf(event), endings[event.reason]];
    if (failure) this.showFailure(failure, event.reason === "failed" ? "error" : "warning");
    else if (text) this.notice("info", text);
  }

  private showFailure({ text, remedies }: Problem, kind: string): void {
    this.dropRemedies();
    this.notice(kind, text);
    this.node.append(remedyButtons(remedies));
  }

  private offerRedo(): void {
    this.dropRemedies();
    this.node.append(remedyButtons([{ title: "Redo", command: "og.ui.redo" }]));
  }

  /** Only a failure or a rewind that the conversation has not got past keeps its buttons. */
  private dropRemedies(): void {
    this.node.querySelector(":scope > .buttons")?.remove();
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
      this.node.append(type === "text" ? body : foldedRow(icon("lightbulb"), "Reasoning", body));
      this.stream = { type, text: "", body };
    }
    this.stream.text += piece;
    if (this.unrendered.size === 0) requestAnimationFrame(() => this.render());
    this.unrendered.add(this.stream);
  }

  private render(): void {
    for (const { body, text } of this.unrendered) renderMarkdown(body, text, this.links);
    this.unrendered.clear();
  }

  private startTool(id: string, summary: string): void {
    const row = new ToolRow(summary, this.links);
    this.node.append(row.node);
    this.runningTools.set(id, row);
    this.stream = undefined;
  }
}

function turnButtons(turn: number): HTMLElement {
  return element(
    "div",
    { className: "turn" },
    iconButton("discard", "Rewind to before this prompt", run("og.ui.rewind", turn)),
    iconButton("repo-forked", "Fork from before this prompt", run("og.ui.fork", turn)),
  );
}

function stepRow({ text, state }: PlanStep): HTMLElement {
  const { name, label } = stepMarks[state];
  const mark = Object.assign(icon(name), { role: "img", ariaLabel: label, ariaHidden: null });
  return element("li", { className: state }, mark, element("span", {}, visible(text)));
}
