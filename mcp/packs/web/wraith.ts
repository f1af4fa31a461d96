import { askToAuthorize, type Need, valueOf } from '../../../lib/access/credential-store.ts';
import { sendForJson, statusFailure, urlOf } from '../../../lib/http/request.ts';
import { Failure } from '../../../lib/system/errors.ts';
import { type Fields, fieldsOf } from '../../../lib/system/fields.ts';
import { optionalNeed } from '../../frame/needs.ts';
import { checkedLookup } from './addresses.ts';
import { LONGEST_SECONDS, type Page, type PageOptions } from './fetch.ts';

export const WRAITH_URL = optionalNeed('GNOSIS_CRAWL_BASE_URL', 'A Wraith server, for JavaScript and screenshots');
export const WRAITH_TOKEN: Need = {
  name: 'WRAITH_AUTH_TOKEN',
  describe: "Wraith's token",
  isSecret: true,
  isOptional: true,
};

interface Answer {
  success?: boolean;
  error?: string;
  title?: string;
  html?: string;
  markdown?: string;
  markdown_plain?: string;
  /** The addresses of the links, which the Markdown only numbers. */
  references?: string;
  screenshot_url?: string;
  javascript_result?: unknown;
}

/** With a token but no address, the server of Wraith's makers is used. */
export function wraithUrl(): string | undefined {
  return valueOf(WRAITH_URL) ?? (valueOf(WRAITH_TOKEN) && 'https://wraith.nuts.services');
}

export async function throughWraith(base: string, url: URL, order: PageOptions, signal: AbortSignal): Promise<Page> {
  // The address is checked here too, since Wraith may run on this machine.
  await checkedLookup(url, signal);
  const token = valueOf(WRAITH_TOKEN);
  const answer = await sendForJson<Answer>(
    {
      service: 'Wraith',
      url: urlOf(base)`/api/${order.format === 'html' ? 'raw' : 'markdown'}`,
      method: 'POST',
      headers: { authorization: token && `Bearer ${token}` },
      json: { url: url.href, ...optionsOf(order) },
      timeoutMs: LONGEST_SECONDS * 1000,
      signal,
    },
    // Wraith's API refuses with 401. A sign-in proxy in front of it redirects instead.
    (response) =>
      [302, 401, 403].includes(response.status)
        ? new Failure('not-set-up', 'Wraith wants a valid token.', { fix: askToAuthorize('web') })
        : statusFailure('Wraith', response, (fieldsOf(response.body) as Answer).error),
  );
  const text = answer.html ?? answer.markdown ?? answer.markdown_plain;
  if (answer.success === false || text === undefined) {
    const message = `Wraith could not read the page: ${answer.error?.slice(0, 500) ?? 'it gave no text'}`;
    throw new Failure('bad-answer', message, { fix: 'Check the address, or try again later.' });
  }
  if (order.hasScreenshot && !answer.screenshot_url)
    throw new Failure('bad-answer', 'Wraith took no screenshot.', { fix: 'Try again, or do without it.' });
  const { title, references, screenshot_url: link, javascript_result: scriptResult } = answer;
  // A server that stores its files itself gives only a path.
  const screenshot = link && URL.parse(link, base)?.href;
  return { url: url.href, title, text: references ? `${text}\n\n${references}` : text, screenshot, scriptResult };
}

function optionsOf({ format, hasScreenshot, runsScripts, script }: PageOptions): Fields {
  if (format === 'html') return { javascript_enabled: runsScripts ?? true, javascript_payload: script };
  return {
    javascript_enabled: runsScripts ?? false,
    screenshot_mode: hasScreenshot ? 'full' : null,
    ...(format === 'enhanced' && { filter: 'pruning', filter_options: { threshold: 0.48, min_words: 2 } }),
  };
}
