import type { Fields } from '../../../lib/system/fields.ts';
import { pageOf } from '../../frame/results.ts';

export interface Page {
  items: Fields[];
  next_page_token: string | undefined;
}

/** A page that is too long is asked for again, shorter. Trimmed here, its token would skip what was cut. */
export async function fittingPage<Result extends Page>(
  size: number,
  fetchPage: (size: number) => Promise<Result>,
): Promise<Result> {
  const page = await fetchPage(size);
  const fitting = pageOf(page.items, 0).next_offset;
  return fitting === undefined || fitting >= size ? page : fittingPage(fitting, fetchPage);
}

/** Keeps one item from filling a result. */
export function clipped(text: string | undefined, most: number): string | undefined {
  if (text === undefined || text.length <= most) return text;
  return `${text.slice(0, most).toWellFormed()}… [${text.length - most} more characters]`;
}
