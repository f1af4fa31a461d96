import type { Fields } from '../../../lib/system/fields.ts';
import { pageOf } from '../../frame/results.ts';

/**
 * One of Google's pages, with its items under `name`. A page that does not fit in a result is fetched again, smaller:
 * if we trimmed it, its token would skip the trimmed items.
 */
export async function fittingPage(
  name: string,
  size: number,
  fetchPage: (size: number) => Promise<{ items: Fields[]; next_page_token: string | undefined }>,
): Promise<Fields> {
  const { items, ...paging } = await fetchPage(size);
  const fitting = pageOf(items, 0).next_offset;
  if (fitting !== undefined && fitting < size) return fittingPage(name, fitting, fetchPage);
  return { [name]: items, ...paging };
}

/** Cuts a text, so that one item cannot fill a result. */
export function clipped(text: string | undefined, most: number): string | undefined {
  if (text === undefined || text.length <= most) return text;
  return `${text.slice(0, most).toWellFormed()}… [${text.length - most} more characters]`;
}
