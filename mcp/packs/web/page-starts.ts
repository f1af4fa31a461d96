import type { Fields } from '../../../lib/system/fields.ts';
import type { PageResult } from './crawler.ts';

/** The start of each page, within `characters` of JSON in all. `crawl_url` continues from `next_offset`. */
export function pageStarts(outcomes: PageResult[], characters: number): Fields[] {
  const share = characters / outcomes.length;
  return outcomes.map(({ url, page, error }) => {
    if (!page) return { url, error: startOf(error, share) };
    const markdown = startOf(page.text, share - (page.screenshot?.length ?? 0));
    const rest = markdown.length < page.text.length && { next_offset: markdown.length };
    return { url, screenshot_url: page.screenshot, markdown, ...rest };
  });
}

/** The start of a text that takes at most `characters` as JSON, and ends on a whole character. */
export function startOf(text: string, characters: number): string {
  let start = text.slice(0, Math.max(characters, 0));
  while (start && JSON.stringify(start).length > characters) start = start.slice(0, start.length * 0.9);
  return start.replace(/[\ud800-\udbff]$/, '');
}
