import { z } from 'zod';
import type { Fields } from '../../../lib/system/fields.ts';
import { namedTextPage, pageOffset as offset } from '../../frame/results.ts';
import { type Tool, tool } from '../../frame/tool.ts';
import type { Crawler, PageResult } from './crawler.ts';
import { LONGEST_SECONDS, type Page } from './fetch.ts';
import { pageStarts, startOf } from './page-starts.ts';

/** How much of a batch's result the addresses and the texts may take. */
const [URL_CHARACTERS, TEXT_CHARACTERS] = [8000, 19_000];

const url = z.string().trim().max(2048).describe('An http or https address on the public internet.');
const timeout = z.int().min(1).max(LONGEST_SECONDS).describe('In seconds.');
const rendering = {
  take_screenshot: z.boolean().default(false).describe('Needs Wraith. Gives a link.'),
  javascript_enabled: z.boolean().default(false).describe('Needs Wraith.'),
};

export function crawlTools(crawler: Crawler): Tool[] {
  return [
    tool({
      name: 'crawl_url',
      description: 'Reads a web page as Markdown, a part at a time. Other text, such as JSON, comes as it is.',
      input: z.strictObject({
        url,
        ...rendering,
        markdown_extraction: z
          .enum(['enhanced', 'basic'])
          .default('enhanced')
          .describe('`basic` keeps the navigation.'),
        timeout: timeout.default(30),
        title: z.string().max(200).optional().describe("A title to give in place of the page's own."),
        offset,
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ url, timeout: seconds, offset, title, ...input }, { signal }) {
        const order = { runsScripts: input.javascript_enabled, hasScreenshot: input.take_screenshot };
        const page = await crawler.read(url, { format: input.markdown_extraction, ...order, seconds, offset }, signal);
        return { ...factsOf({ ...page, title: title ?? page.title }), ...paged('markdown', page.text, offset) };
      },
    }),
    tool({
      name: 'crawl_batch',
      description:
        "Reads up to 50 web pages and gives the start of each as Markdown. Continue one with crawl_url and that page's `next_offset`.",
      input: z.strictObject({
        urls: z
          .array(url)
          .min(1)
          .max(50)
          .refine((urls) => JSON.stringify(urls).length <= URL_CHARACTERS, `Over ${URL_CHARACTERS} characters in all`),
        ...rendering,
        async_mode: z.boolean().default(true).describe('No effect: the call waits for the pages.'),
        collate: z.boolean().default(false).describe('Give the whole pages as one document, a part at a time.'),
        collate_title: z.string().max(200).default('Pages'),
        timeout: timeout.default(60),
        offset: offset.describe("With `collate`: the last part's `next_offset`."),
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ urls, timeout: seconds, offset, ...input }, { signal }) {
        const order = { runsScripts: input.javascript_enabled, hasScreenshot: input.take_screenshot };
        const outcomes = await crawler.readAll(urls, { format: 'enhanced', ...order, seconds, offset }, signal);
        const failed = outcomes.filter(({ page }) => !page).length;
        if (!input.collate) return { failed, pages: pageStarts(outcomes, TEXT_CHARACTERS) };
        return { failed, ...paged('markdown', collated(input.collate_title, outcomes), offset) };
      },
    }),
    tool({
      name: 'raw_html',
      description: "Gives a web page's HTML, a part at a time. To read a page, crawl_url is shorter.",
      input: z.strictObject({
        url,
        javascript_enabled: z.boolean().optional().describe('Needs Wraith, where it is on by default.'),
        javascript_payload: z.string().max(20_000).optional().describe('Needs Wraith. A script to run in the page.'),
        timeout: timeout.default(30),
        offset,
      }),
      effect: 'reads',
      isUntrusted: true,
      async run({ url, javascript_enabled: runsScripts, javascript_payload: script, timeout, offset }, { signal }) {
        const page = await crawler.read(url, { format: 'html', runsScripts, script, seconds: timeout, offset }, signal);
        // The script's result goes first and is paged with the HTML, since it has no bound of its own.
        const result = page.scriptResult === undefined ? '' : commentOf(page.scriptResult);
        return { ...factsOf(page), ...paged('html', result + page.text, offset) };
      },
    }),
  ];
}

/** With `>` escaped, no text in the result can end the comment. */
function commentOf(result: unknown): string {
  return `<!-- javascript_result: ${JSON.stringify(result).replaceAll('>', '\\u003e')} -->\n`;
}

function factsOf({ url, title, screenshot }: Page): Fields {
  return { url: startOf(url, 2100), title: title && startOf(title, 300), screenshot_url: screenshot };
}

function paged(name: string, all: string, offset: number): Fields {
  return { total_characters: all.length, ...namedTextPage(name, all, offset) };
}

function collated(title: string, outcomes: PageResult[]): string {
  const sections = outcomes.map(({ url, page, error }, index) =>
    [
      `## ${index + 1}. ${url}`,
      page?.screenshot && `Screenshot: ${page.screenshot}`,
      page?.text ?? `Not read: ${error}`,
    ]
      .filter(Boolean)
      .join('\n\n'),
  );
  return [`# ${title}`, outcomes.map(({ url }, index) => `${index + 1}. ${url}`).join('\n'), ...sections].join('\n\n');
}
