// The chat view, as a user works it.

import type { FrameLocator, Locator, Page } from "playwright-core";
import { becomes } from "./wait.mts";

export class Chat {
  readonly frame: FrameLocator;

  constructor(page: Page) {
    this.frame = page.frameLocator('iframe.webview[src*="extensionId=og.og"]').frameLocator("#active-frame");
  }

  get input(): Locator {
    return this.frame.getByRole("textbox", { name: "Message" });
  }

  get log(): Locator {
    return this.frame.getByRole("log");
  }

  get checks(): Locator {
    return this.card("Checks");
  }

  /** The names on the chips. */
  attachedImages(): Promise<string[]> {
    return this.frame.getByRole("list", { name: "Attached images" }).getByRole("listitem").allTextContents();
  }

  /** A headless browser has no desktop to copy or drag a file from, so this makes the event. */
  async attach(how: "paste" | "drop", name: string, type: string, base64: string): Promise<void> {
    await this.input.evaluate(
      (input, file) => {
        const bytes = Uint8Array.from(atob(file.base64), (character) => character.charCodeAt(0));
        const data = new DataTransfer();
        data.items.add(new File([bytes], file.name, { type: file.type }));
        const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
        input.dispatchEvent(new (file.how === "paste" ? ClipboardEvent : DragEvent)(file.how, options));
      },
      { how, name, type, base64 },
    );
  }

  /** The label of the selection that goes with the next message. */
  async selection(): Promise<string | undefined> {
    return (await this.frame.locator(".selection:visible").allTextContents())[0];
  }

  /** How far the conversation can still scroll down. */
  distanceFromEnd(): Promise<number> {
    return this.frame
      .getByRole("main")
      .evaluate((view) =>
        Math.max(0, Math.floor(view.scrollHeight - view.clientHeight - view.scrollTop - 1)),
      );
  }

  /** Waits until no part of `target` is clipped or scrolled away. */
  async expectInSight(target: Locator): Promise<void> {
    const isWhole = (node: Element) =>
      new Promise<boolean>((resolve) => {
        const observer = new IntersectionObserver(([entry]) => {
          observer.disconnect();
          resolve((entry?.intersectionRatio ?? 0) > 0.99);
        });
        observer.observe(node);
      });
    await becomes(() => target.evaluate(isWhole), true);
  }

  button(name: string): Locator {
    return this.frame.getByRole("button", { name, exact: true });
  }

  card(title: string): Locator {
    return this.frame.getByRole("region", { name: title });
  }

  async entries(): Promise<string[]> {
    return (await this.log.locator("> :visible").allTextContents()).map((text) => text.trim());
  }

  prompts(): Promise<string[]> {
    return this.log.locator(".prompt").allTextContents();
  }

  async clickOnPrompt(prompt: string, name: string): Promise<void> {
    await this.log.locator(".prompt", { hasText: prompt }).getByRole("button", { name }).click();
  }

  /** The title and any state of each row in the list of conversations. */
  conversations(): Promise<string[]> {
    return this.frame
      .locator(".conversations li")
      .evaluateAll((rows) =>
        rows.map((row) =>
          Array.from(row.querySelectorAll(".title, .state:not(:empty)"), (part) => part.textContent).join(
            ": ",
          ),
        ),
      );
  }

  async switchTo(title: string): Promise<void> {
    await this.row(title).locator(".choose").click();
    await this.row(title).and(this.frame.locator('[aria-current="false"]')).waitFor({ state: "detached" });
    await this.hasKeyboard();
  }

  async close(title: string): Promise<void> {
    await this.row(title).getByRole("button", { name: "Close" }).click();
    await this.row(title).waitFor({ state: "detached" });
  }

  /** Takes every other conversation off the list, which none with work left allows. */
  async closeOthers(): Promise<void> {
    const others = this.frame.locator('.conversations li[aria-current="false"]');
    for (let left = await others.count(); left > 0; left -= 1) {
      await others.first().getByRole("button", { name: "Close" }).click();
      await becomes(() => others.count(), left - 1);
    }
  }

  /** The first line of the checks, after the name of its icon. */
  verdict(): Promise<string> {
    const line = this.checks.getByRole("listitem").first();
    return line.evaluate((node) => `${node.firstElementChild?.ariaLabel ?? ""}: ${node.textContent}`);
  }

  async hasKeyboard(): Promise<void> {
    await this.frame.locator("textarea:focus").waitFor();
  }

  async send(text: string): Promise<void> {
    await this.input.fill(text);
    await this.input.press("Enter");
  }

  async click(name: string): Promise<void> {
    await this.button(name).click();
  }

  /** A title in the list of conversations does not count. */
  async shows(text: string | RegExp): Promise<void> {
    await this.frame.locator("body > :not(.conversations)").getByText(text).first().waitFor();
  }

  /** Waits for the turn to end with `text` on show. */
  async finishes(text: string): Promise<void> {
    await this.shows(text);
    await this.frame.getByPlaceholder("Ask og").waitFor();
  }

  private row(title: string): Locator {
    return this.frame.locator(".conversations li", { has: this.frame.getByText(title, { exact: true }) });
  }
}
