// The message box, with the model and the mode in it, and tokens and dollars below it.

import type { AttachedImage, ChatState, Message } from "../src/chat/messages";
import { spending, spendingInFull, tokenUse } from "../src/cost";
import { button, element, icon, iconButton, loadTyped, post, run, saveTyped } from "./dom";
import { Images } from "./images";
import { Suggestions } from "./suggestions";

const MAX_ATTEMPTS = 8;

export class Composer {
  private readonly typed = loadTyped();
  readonly input = element("textarea", {
    rows: 1,
    ariaLabel: "Message",
    value: this.typed.texts[this.typed.owner] ?? "",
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
  private readonly attempts = element(
    "select",
    { ariaLabel: "Attempts", title: "Try the next task several times, and offer the best by the checks" },
    ...Array.from({ length: MAX_ATTEMPTS }, (_, index) =>
      element("option", { value: String(index + 1) }, index === 0 ? "1 try" : `${index + 1} tries`),
    ),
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
        this.attempts,
        this.plan,
        this.stop,
        iconButton("send", "Send (Enter)", () => this.send()),
      ),
    ),
    this.spending,
    this.usage,
  );
  private readonly otherImages = new Map<string, AttachedImage[]>();
  private sessionId?: string;
  private lastOffered = "";

  constructor(private readonly report: (problem: string) => void) {}

  show(state: ChatState): void {
    const { busy, model, folder, selection, usage, context, isPlanning, isStopped } = state;
    this.follow(state);
    this.node.hidden = isStopped;
    const invitation = isPlanning ? "Ask og for a plan" : "Ask og, or type @ or /";
    this.input.placeholder = busy ? "Steer the turn, or press Escape" : invitation;
    this.plan.ariaPressed = String(isPlanning);
    this.stop.hidden = !busy;
    this.attempts.hidden = busy || isPlanning;
    this.model.textContent = model ?? "Pick model";
    this.folder.hidden = !folder;
    this.folder.textContent = folder ?? "";
    this.selection.hidden = !selection;
    this.selectionLabel.textContent = selection ?? "";
    this.usage.textContent = context ? tokenUse(context) : "";
    this.spending.replaceChildren(...(usage ? spending(usage) : []).map((part) => element("span", {}, part)));
    this.spending.title = usage ? spendingInFull(usage) : "";
  }

  /** Offers a rewound prompt for editing. It replaces the last such offer, but nothing that the user typed. */
  offer(prompt: string): void {
    const typed = this.input.value === this.lastOffered ? "" : this.input.value;
    this.lastOffered = prompt;
    this.setText([prompt, typed].filter(Boolean).join("\n"));
  }

  /** Gives back a message that the server refused. */
  restore({ text, images, attempts = 1 }: Message): void {
    this.attempts.value = String(attempts);
    this.images.restore(images);
    this.setText([text, this.input.value].filter(Boolean).join("\n"));
  }

  /** Each conversation keeps what has not been sent to it. */
  private follow({ sessionId, hasBegun }: ChatState): void {
    if (sessionId === undefined) return;
    const owner = hasBegun ? sessionId : "";
    const isSame = sessionId === this.sessionId;
    this.sessionId = sessionId;
    if (owner === this.typed.owner) return;
    const text = isSame ? this.input.value : (this.typed.texts[owner] ?? "");
    if (isSame) this.setText("");
    else {
      this.otherImages.set(this.typed.owner, this.images.take());
      this.images.restore(this.otherImages.get(owner) ?? []);
      this.otherImages.delete(owner);
    }
    this.typed.owner = owner;
    this.setText(text);
  }

  private setText(text: string): void {
    this.input.value = text;
    this.save();
  }

  private save(): void {
    const texts = Object.entries({ ...this.typed.texts, [this.typed.owner]: this.input.value });
    this.typed.texts = Object.fromEntries(texts.filter(([, text]) => text !== ""));
    saveTyped(this.typed);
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
    else if (key === "ArrowUp" && !this.input.value) this.setText(this.typed.lastSent);
    else return false;
    return true;
  }

  private send(): void {
    const text = this.input.value.trim();
    const images = this.images.take();
    if (!text && images.length === 0) return;
    const attempts = this.attempts.hidden ? 1 : Number(this.attempts.value);
    post({ type: "prompt", message: { text, images, attempts: attempts > 1 ? attempts : undefined } });
    // Each attempt is paid for, so the choice holds for one task.
    this.attempts.value = "1";
    if (text) this.typed.lastSent = text;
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
