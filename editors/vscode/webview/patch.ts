// Changes only the nodes that differ, so that a selection, a scroll position or a click in the rest survives.

/** Makes the children of `shown` like those of `wanted`, from which it takes the nodes that it lacks. */
export function patch(shown: Element, wanted: Element): void {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]];
  for (const [index, node] of news.entries()) {
    const old = olds[index];
    if (old) patchNode(old, node);
    else shown.append(node);
  }
  for (const old of olds.slice(news.length)) old.remove();
}

export function patchText(shown: Text, wanted: string): void {
  const old = shown.data;
  if (old === wanted) return;
  let same = 0;
  while (same < old.length && old[same] === wanted[same]) same++;
  shown.replaceData(same, old.length - same, wanted.slice(same));
}

function patchNode(shown: ChildNode, wanted: ChildNode): void {
  if (shown instanceof Text && wanted instanceof Text) {
    patchText(shown, wanted.data);
  } else if (!(shown instanceof Element && wanted instanceof Element) || shown.tagName !== wanted.tagName) {
    shown.replaceWith(wanted);
  } else if (!(shown instanceof HTMLButtonElement) && !shown.isEqualNode(wanted)) {
    // A button is left alone, since it shows a state of its own.
    patchAttributes(shown, wanted);
    patch(shown, wanted);
  }
}

function patchAttributes(shown: Element, wanted: Element): void {
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}
