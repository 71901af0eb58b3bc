export const DOUBLE_CLICK_MS = 500;

/** Runs `action` once calls have paused for `milliseconds`. */
export function debounce(milliseconds: number, action: () => unknown): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Runs `action` at once, and ignores a call that follows as closely as a second click does. */
export function oncePerDoubleClick<Args extends unknown[]>(
  action: (...args: Args) => unknown,
): (...args: Args) => unknown {
  let ranAt = -Infinity;
  return (...args) => {
    if (performance.now() - ranAt < DOUBLE_CLICK_MS) return undefined;
    ranAt = performance.now();
    return action(...args);
  };
}
