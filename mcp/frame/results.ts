const RESULT_LIMIT_CHARACTERS = 32_000;
/** Half a result, to leave room for other fields. Counted in bytes, since Codex truncates a result by its bytes. */
const PAGE_BYTES = RESULT_LIMIT_CHARACTERS / 2;

export function bounded(text: string): string {
  const excess = text.length - RESULT_LIMIT_CHARACTERS;
  return excess > 0 ? `${text.slice(0, -excess)}\n[Cut: ${excess} more characters.]` : text;
}

/** As many items from `offset` on as fit in a result, and at least one. */
export function pageOf<Item>(all: Item[], offset: number): { items: Item[]; next_offset?: number } {
  let size = 0;
  const rest = all.slice(offset);
  const count = rest.findIndex((item, index) => (size += jsonBytes(item)) > PAGE_BYTES && index > 0);
  return count < 0 ? { items: rest } : { items: rest.slice(0, count), next_offset: offset + count };
}

/** As much of a text from `offset` on as fits in a result, however much of it JSON has to escape. */
export function textPage(
  all: string,
  offset: number,
  room = PAGE_BYTES * 1.75,
): { text: string; next_offset?: number } {
  let text = all.slice(offset, offset + (room * 6) / 7);
  while (jsonBytes(text) > room) text = text.slice(0, text.length * 0.75);
  // Half of a surrogate pair waits for the next page.
  if (offset + text.length < all.length) text = text.replace(/[\ud800-\udbff]$/, '');
  return offset + text.length < all.length ? { text, next_offset: offset + text.length } : { text };
}

function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
