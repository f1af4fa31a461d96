import { z } from 'zod';
import { askToAuthorize, valueOf } from '../../../lib/access/credential-store.ts';
import { Failure } from '../../../lib/system/errors.ts';
import type { Fields } from '../../../lib/system/fields.ts';
import { type PackSetup, type Tool, tool } from '../../frame/tool.ts';
import { ALLOWED_HOSTS } from './addresses.ts';
import { crawlTools } from './crawl-tools.ts';
import { Crawler } from './crawler.ts';
import { pageStarts } from './page-starts.ts';
import { asMarkdown, engine, searchInput, searchWeb, SERPAPI_ENGINE, SERPAPI_KEY, SERPAPI_URL } from './serpapi.ts';
import { WRAITH_TOKEN, WRAITH_URL, wraithUrl } from './wraith.ts';

const PAGE_CHARACTERS = 8000;

const unread = z.string().max(4096).optional().describe('Leave it out.');

export const setup: PackSetup = {
  needs: [SERPAPI_KEY, SERPAPI_ENGINE, SERPAPI_URL, WRAITH_URL, WRAITH_TOKEN, ALLOWED_HOSTS],
};

export function makeTools(): Tool[] {
  const crawler = new Crawler();
  return [
    tool({
      name: 'google_search',
      description:
        "Searches the web through SerpAPI. Gives titles, links and snippets, and Google's own answer if any.",
      input: searchInput,
      effect: 'reads',
      isUntrusted: true,
      run: (input, { signal }) => searchWeb(input, signal),
    }),
    tool({
      name: 'google_search_markdown',
      description:
        'Searches the web and gives a Markdown list. Can add the start of the top pages, which crawl_url continues.',
      input: searchInput.extend({
        fetch_pages_top_k: z.int().min(0).max(5).default(0).describe('How many pages to read.'),
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ fetch_pages_top_k: count, ...input }, { signal }) {
        const { organic_results: hits, next_start, note } = await searchWeb(input, signal);
        const links = hits.slice(0, count).flatMap(({ link }) => link ?? []);
        const outcomes = await crawler.readAll(links, { format: 'enhanced', seconds: 30 }, signal);
        const markdown = asMarkdown(hits, input.start);
        const room = Math.min(PAGE_CHARACTERS * links.length, 30_000 - JSON.stringify([markdown, links]).length);
        return { markdown, next_start, note, ...(count > 0 && { pages: pageStarts(outcomes, room) }) };
      },
    }),
    ...crawlTools(crawler),
    tool({
      name: 'serpapi_status',
      description: 'Says whether searching is set up. Makes no request.',
      effect: 'reads',
      run: () => ({ engine: engine(), serpapi_key_present: Boolean(valueOf(SERPAPI_KEY)), ...crawlStatus() }),
    }),
    tool({
      name: 'crawl_status',
      description: 'Says whether pages are read by Wraith or by the built-in fetch. Makes no request.',
      effect: 'reads',
      run: crawlStatus,
    }),
    keyRefusal('set_serpapi_key', "SerpAPI's key", { text: unread, persist: z.boolean().optional() }),
    keyRefusal('set_auth_token', "Wraith's token", { token: unread }),
  ];
}

function crawlStatus(): Fields {
  const wraith = wraithUrl();
  return {
    crawler: wraith ? 'wraith' : 'built-in',
    wraith_base_url: wraith && URL.parse(wraith)?.origin,
    wraith_token_present: Boolean(valueOf(WRAITH_TOKEN)),
    allowed_hosts: valueOf(ALLOWED_HOSTS),
  };
}

function keyRefusal(name: string, what: string, shape: z.ZodRawShape): Tool {
  return tool({
    name,
    description: `Stores nothing: it says how the user sets ${what}.`,
    input: z.strictObject(shape),
    effect: 'reads',
    run() {
      throw new Failure('refused', `Nothing was stored: only the user sets ${what}.`, { fix: askToAuthorize('web') });
    },
  });
}
