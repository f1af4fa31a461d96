import type { Fields } from '../../../lib/system/fields.ts';
import { pageOf } from '../../frame/results.ts';

export interface Page {
  items: Fields[];
  next_page_token: string | undefined;
}

/** Fetches a page again, smaller, if it does not fit. If we trimmed it, its token would skip the trimmed items. */
export async function fittingPage<Result extends Page>(
  size: number,
  fetchPage: (size: number) => Promise<Result>,
): Promise<Result> {
  const page = await fetchPage(size);
  const fitting = pageOf(page.items, 0).next_offset;
  return fitting === undefined || fitting >= size ? page : fittingPage(fitting, fetchPage);
}

/** Cuts a text, so that one item cannot fill a result. */
export function clipped(text: string | undefined, most: number): string | undefined {
  if (text === undefined || text.length <= most) return text;
  return `${text.slice(0, most).toWellFormed()}… [${text.length - most} more characters]`;
}
