// Scrolls the conversation. It follows the end until the user turns to something above it.

import { element, hasSelection, iconButton, isScrolledToEnd } from "./dom";

const UP_KEYS = ["ArrowUp", "PageUp", "Home"];

export class Scroller {
  private readonly view = element("main", { tabIndex: 0 });
  private readonly latest = iconButton("arrow-down", "Go to the latest", () => this.follow());
  readonly node = element("div", { className: "scroller" }, this.view, this.latest);
  private isFollowing = true;
  /** Nothing may move between the press and the release of a click. */
  private isPressed = false;
  private lastTop = 0;

  constructor(...children: HTMLElement[]) {
    const content = element("div", {}, ...children);
    this.view.append(content);
    const sizes = new ResizeObserver(() => this.update());
    sizes.observe(content);
    sizes.observe(this.view);
    this.listen();
  }

  follow(): void {
    if (hasSelection(this.view)) getSelection()?.removeAllRanges();
    this.isFollowing = true;
    this.update();
  }

  /** Content that shrinks scrolls the view up too, so only the user's own input ends the following. */
  private listen(): void {
    const { view } = this;
    const leaveIf = (condition: boolean) => {
      if (condition) this.isFollowing = false;
    };
    view.addEventListener("scroll", () => this.noteScroll());
    view.addEventListener("wheel", ({ deltaY }) => leaveIf(deltaY < 0), { passive: true });
    view.addEventListener("touchmove", () => leaveIf(true), { passive: true });
    view.addEventListener("keydown", ({ key }) => leaveIf(UP_KEYS.includes(key)));
    // A row that the user opens stays where it is.
    view.addEventListener("click", ({ target }) =>
      leaveIf(target instanceof Element && target.closest("summary") !== null),
    );
    view.addEventListener("pointerdown", ({ button }) => (this.isPressed = button === 0));
    for (const type of ["pointerup", "pointercancel", "blur"]) {
      window.addEventListener(type, () => this.release());
    }
  }

  private release(): void {
    if (!this.isPressed) return;
    this.isPressed = false;
    requestAnimationFrame(() => this.update());
  }

  private noteScroll(): void {
    const { scrollTop } = this.view;
    if (scrollTop > this.lastTop && isScrolledToEnd(this.view)) this.isFollowing = true;
    else if (scrollTop < this.lastTop && this.isPressed) this.isFollowing = false;
    this.lastTop = scrollTop;
    this.offerLatest();
  }

  private update(): void {
    if (isScrolledToEnd(this.view)) this.isFollowing = true;
    else if (hasSelection(this.view)) this.isFollowing = false;
    if (this.isFollowing && !this.isPressed) this.view.scrollTop = this.view.scrollHeight;
    this.lastTop = this.view.scrollTop;
    this.offerLatest();
  }

  private offerLatest(): void {
    this.latest.hidden = this.isFollowing || isScrolledToEnd(this.view);
  }
}
