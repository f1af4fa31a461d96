import { z } from 'zod';
import { Failure, messageOf } from '../../lib/system/errors.ts';
import type { Fields } from '../../lib/system/fields.ts';

const RESULT_LIMIT_CHARACTERS = 32_000;
/** Half a result, to leave room for other fields. Counted in bytes, since Codex truncates a result by its bytes. */
const PAGE_BYTES = RESULT_LIMIT_CHARACTERS / 2;

/** The input with which a model asks for the next page. */
export const pageOffset = z.int().min(0).default(0).describe("The last page's `next_offset`.");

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

/** The fields of a result: a page of a list under `name`, and `next_offset` if more follows. */
export function listPage(name: string, all: unknown[], offset: number): Fields {
  const { items, ...paging } = pageOf(all, offset);
  return { ...paging, [name]: items };
}

/** Like `listPage`, for a text. */
export function namedTextPage(name: string, all: string, offset: number, room?: number): Fields {
  const { text, ...paging } = textPage(all, offset, room);
  return { ...paging, [name]: text };
}

export function ellipsized(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}

/** An error for the model, with the next step if we know one. */
export function errorLine(error: unknown): string {
  return error instanceof Failure ? `${error.message} ${error.fix}` : messageOf(error);
}

function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}
