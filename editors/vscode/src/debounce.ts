/** Runs `action` once calls have paused for `milliseconds`. */
export function debounce(milliseconds: number, action: () => unknown): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
