// VS Code's window, as a user works it.

import assert from "node:assert/strict";
import { basename } from "node:path";
import type { Locator, Page } from "playwright-core";
import { becomes, eventually } from "./wait.mts";

const SOURCE = ".editor-instance > .monaco-editor";
const PROPOSED = ".editor-instance .editor.modified .monaco-editor";

export class Workbench {
  readonly page: Page;
  private readonly project: string;

  constructor(page: Page, project: string) {
    this.page = page;
    this.project = project;
  }

  get status(): Locator {
    return this.page.locator('[id="og.og.status"]');
  }

  get changes(): Locator {
    return this.page.getByRole("tree", { name: "Changes" }).getByRole("treeitem");
  }

  get quickInput(): Locator {
    return this.page.locator(".quick-input-box input");
  }

  /** Scrolls to the end of the Changes view, since only the rows in sight are in the page. */
  async lastChange(): Promise<string | undefined> {
    await this.page.getByRole("tree", { name: "Changes" }).press("End");
    const last = this.changes.and(this.page.locator('[data-last-element="true"]'));
    return (await last.allTextContents())[0];
  }

  notification(text: string): Locator {
    return this.page.locator(".notification-list-item", { hasText: text });
  }

  async answerNotification(text: string, name: string): Promise<void> {
    await this.notification(text).getByRole("button", { name }).click();
  }

  /** The lines, from 1, that have this mark in an editor that is scrolled to its top. */
  linesWith(mark: string): Promise<number[]> {
    const lines = this.page.locator(`${SOURCE} .view-overlays > div:has(${mark})`);
    return lines.evaluateAll((all: HTMLElement[]) =>
      all.map((line) => Math.round(line.offsetTop / line.offsetHeight) + 1).sort((a, b) => a - b),
    );
  }

  lens(title: string): Locator {
    return this.page.locator(".editor-instance .codelens-decoration > *").getByText(title, { exact: true });
  }

  /**
   * The lens on the `index`th of `total` hunks, once it takes a click. Lenses are not in the page in line order.
   * Not for use just after its document's text has changed, when the old lenses linger and take no click.
   */
  async readyLens(title: string, index: number, total: number): Promise<Locator> {
    const lenses = this.lens(title).and(this.page.locator("a"));
    const tops = await eventually(async () => {
      const all = await lenses.evaluateAll((nodes) => nodes.map((lens) => lens.getBoundingClientRect().top));
      assert.equal(all.length, total);
      return all;
    });
    return lenses.nth(tops.indexOf(tops.toSorted((a, b) => a - b)[index] ?? NaN));
  }

  async clickLens(title: string, index: number, total: number): Promise<void> {
    await (await this.readyLens(title, index, total)).click();
  }

  clipboard(): Promise<string> {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  async expectCursor(name: string, line: number): Promise<void> {
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
    await this.page.locator('[id="status.editor.selection"]', { hasText: `Ln ${line},` }).waitFor();
  }

  async command(title: string): Promise<void> {
    await this.pickInPalette(title, `>${title}`);
  }

  async reload(): Promise<void> {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
    await this.status.waitFor();
  }

  /** Picks an entry of the open quick pick. */
  async pick(label: string): Promise<void> {
    await this.entry(label).click();
  }

  async enter(title: string, text: string): Promise<void> {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.quickInput.fill(text);
    await this.quickInput.press("Enter");
  }

  /** Opens a file with the cursor at the start of `line`. */
  async open(name: string, line = 1): Promise<void> {
    // By its full path, since the palette's list of files may be older than this one.
    await this.pickInPalette(basename(name), `${this.project}/${name}:${line}:1`);
    await this.page.locator(`${SOURCE}.focused[data-uri$="/${name}"]`).waitFor();
  }

  /** Opens a notebook, and adds a cell to it. */
  async addCellTo(name: string): Promise<void> {
    await this.pickInPalette(basename(name), `${this.project}/${name}`);
    await this.page.locator(".notebookOverlay").getByText("Code", { exact: true }).first().click();
  }

  async saveAs(name: string): Promise<void> {
    await this.command("File: Save As...");
    // The dialog's own suggestion comes late, and would replace the name.
    await becomes(async () => (await this.quickInput.inputValue()).startsWith(`${this.project}/`), true);
    await this.entry("..").waitFor();
    await this.enter("Save As", `${this.project}/${name}`);
  }

  async type(text: string): Promise<void> {
    await this.page.keyboard.type(text);
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async expectBuffer(name: string, text: string, state: "saved" | "unsaved"): Promise<void> {
    await this.open(name);
    await this.expectShown(text);
    await becomes(() => this.page.locator(".tab.active.dirty").count(), state === "saved" ? 0 : 1);
  }

  async expectShown(text: string): Promise<void> {
    await becomes(() => this.text(SOURCE), text);
  }

  async expectProposed(text: string): Promise<void> {
    await becomes(() => this.text(PROPOSED), text);
  }

  /** Drags its edge. The edge may still be moving after a change of the window's size, which hovering waits out. */
  async resizeSidebar(width: number): Promise<void> {
    const sidebar = this.page.locator(".part.sidebar");
    await sidebar.hover({ position: { x: 5, y: 5 } });
    const box = await sidebar.boundingBox();
    if (!box) throw new Error("the sidebar is hidden");
    await this.page.mouse.move(box.x + box.width, 300);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + width, 300);
    await this.page.mouse.up();
  }

  private entry(label: string): Locator {
    return this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first();
  }

  /** A webview takes the focus late, which closes the palette, so it may need opening again. */
  private async pickInPalette(label: string, typed: string): Promise<void> {
    const briefly = { timeout: 3000 };
    await eventually(async () => {
      if (await this.quickInput.isHidden()) await this.page.locator(".command-center-center").click(briefly);
      await this.quickInput.fill(typed, briefly);
      await this.entry(label).click({ ...briefly, trial: true });
    });
    await this.pick(label);
  }

  private text(editor: string): Promise<string> {
    const lines = this.page.locator(`${editor} .lines-content > .view-lines > .view-line`);
    return lines.evaluateAll((all) =>
      all
        .toSorted((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
        .map((line) => line.textContent.replaceAll("\u00a0", " "))
        .join("\n"),
    );
  }
}
