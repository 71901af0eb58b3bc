/** For a list that may be cut short: a deletion costs the most to overlook. */
export function deletionsFirst<Item>(items: Item[], isDeletion: (item: Item) => boolean): Item[] {
  return [...items.filter(isDeletion), ...items.filter((item) => !isDeletion(item))];
}
