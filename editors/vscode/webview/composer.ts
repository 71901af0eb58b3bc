// The message box, with the model and the mode in it, and tokens and dollars below it.

import type { ChatState, Message } from "../src/chat/messages";
import { spending, spendingInFull, tokenUse } from "../src/cost";
import { button, element, icon, iconButton, loadTyped, post, run, saveTyped } from "./dom";
import { Images } from "./images";
import { Suggestions } from "./suggestions";

export class Composer {
  readonly input = element("textarea", {
    rows: 1,
    ariaLabel: "Message",
    value: loadTyped().unsent,
    oninput: () => this.save(),
    onkeydown: (event) => this.press(event),
    onpaste: (event) => this.paste(event),
  });
  readonly suggestions = new Suggestions(this.input);
  private readonly images = new Images(
    (problem) => this.report(problem),
    () => this.input.focus(),
  );
  private readonly selectionLabel = element("span");
  private readonly selection = element(
    "div",
    { className: "selection", hidden: true },
    icon("selection"),
    this.selectionLabel,
    iconButton("close", "Leave the selection out", () => post({ type: "dropSelection" })),
  );
  private readonly folder = button("", run("og.ui.switchFolder"), "plain folder");
  private readonly model = button("", run("og.ui.pickModel"), "plain model");
  private readonly plan = element(
    "button",
    {
      className: "plain mode",
      title: "Plan mode: the model reads and discusses, and changes nothing",
      onclick: run("og.ui.togglePlan"),
    },
    icon("checklist"),
    "Plan",
  );
  private readonly stop = iconButton("debug-stop", "Cancel the turn (Escape)", run("og.ui.cancel"));
  private readonly usage = element("div", { className: "usage" });
  private readonly spending = element("div", { className: "spending" });
  readonly node = element(
    "footer",
    { ondragover: (event) => claimFiles(event), ondrop: (event) => this.drop(event) },
    this.suggestions.node,
    element(
      "div",
      { className: "box" },
      this.selection,
      this.images.node,
      this.input,
      element(
        "div",
        { className: "toolbar" },
        this.folder,
        this.model,
        this.plan,
        this.stop,
        iconButton("send", "Send (Enter)", () => this.send()),
      ),
    ),
    this.spending,
    this.usage,
  );
  private lastSent = loadTyped().lastSent;
  private lastOffered = "";

  constructor(private readonly report: (problem: string) => void) {}

  show({ busy, model, folder, selection, usage, context, isPlanning, isStopped }: ChatState): void {
    this.node.hidden = isStopped;
    const invitation = isPlanning ? "Ask og for a plan" : "Ask og, or type @ or /";
    this.input.placeholder = busy ? "Steer the turn, or press Escape" : invitation;
    this.plan.ariaPressed = String(isPlanning);
    this.stop.hidden = !busy;
    this.model.textContent = model ?? "Pick model";
    this.folder.hidden = !folder;
    this.folder.textContent = folder ?? "";
    this.selection.hidden = !selection;
    this.selectionLabel.textContent = selection ?? "";
    this.usage.textContent = context ? tokenUse(context) : "";
    this.spending.textContent = usage ? spending(usage) : "";
    this.spending.title = usage ? spendingInFull(usage) : "";
  }

  /** Offers a rewound prompt for editing. It replaces the last such offer, but nothing that the user typed. */
  offer(prompt: string): void {
    const typed = this.input.value === this.lastOffered ? "" : this.input.value;
    this.lastOffered = prompt;
    this.setText([prompt, typed].filter(Boolean).join("\n"));
  }

  /** Gives back a message that the server refused. */
  restore({ text, images }: Message): void {
    this.images.restore(images);
    this.setText([text, this.input.value].filter(Boolean).join("\n"));
  }

  private setText(text: string): void {
    this.input.value = text;
    this.save();
  }

  private save(): void {
    saveTyped({ unsent: this.input.value, lastSent: this.lastSent });
  }

  /** Any text on the clipboard is pasted as usual. */
  private paste({ clipboardData }: ClipboardEvent): void {
    void this.images.attach(Array.from(clipboardData?.files ?? []));
  }

  private drop(event: DragEvent): void {
    claimFiles(event);
    void this.images.attach(Array.from(event.dataTransfer?.files ?? []));
  }

  private press(event: KeyboardEvent): void {
    if (
      !event.isComposing &&
      !event.shiftKey &&
      (this.suggestions.handle(event.key) || this.handle(event.key))
    ) {
      event.preventDefault();
      event.stopPropagation();
    }
  }

  private handle(key: string): boolean {
    if (key === "Enter") this.send();
    else if (key === "Escape" && !this.stop.hidden) this.stop.click();
    else if (key === "ArrowUp" && !this.input.value) this.setText(this.lastSent);
    else return false;
    return true;
  }

  private send(): void {
    const text = this.input.value.trim();
    const images = this.images.take();
    if (!text && images.length === 0) return;
    post({ type: "prompt", message: { text, images } });
    if (text) this.lastSent = text;
    this.setText("");
    this.suggestions.close();
  }
}

/** VS Code would otherwise open a dragged file in an editor. */
function claimFiles(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  event.stopPropagation();
}
