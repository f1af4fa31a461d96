import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { type HttpRequest, type HttpResponse, send, statusFailure } from '../../../lib/http/request.ts';
import { Failure, hasCode } from '../../../lib/system/errors.ts';
import { checkedLookup, webUrl } from './addresses.ts';

const LIMIT_BYTES = 5 * 2 ** 20;
const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = { accept: 'text/html, text/*;q=0.9, */*;q=0.5', 'accept-encoding': 'gzip' };
export const LONGEST_SECONDS = 300;

export interface PageOptions {
  format: 'enhanced' | 'basic' | 'html';
  runsScripts?: boolean;
  hasScreenshot?: boolean;
  script?: string;
}

export interface Page {
  url: string;
  text: string;
  title?: string;
  screenshot?: string;
  scriptResult?: unknown;
}

/** The deadline comes with `signal`. The result's `url` is the address after redirects. */
export async function fetchPageText(
  start: URL,
  signal: AbortSignal,
): Promise<{ url: URL; text: string; isHtml: boolean }> {
  const { url, ...response } = await fetchPublic(start, { headers: HEADERS, limitBytes: LIMIT_BYTES, signal });
  const type = String(response.headers['content-type'] ?? 'text/html').toLowerCase();
  if (!/^(text\/|[^;]*[/+](json|xml|javascript|yaml)\s*(;|$))/.test(type)) {
    const message = `${url.host} gave ${type.slice(0, 80)}, which is not text.`;
    throw new Failure('not-text', message, { fix: 'Download it with a shell command.' });
  }
  const { decodeBuffer } = await import('encoding-sniffer');
  const charset = { transportLayerEncodingLabel: /charset="?([^";\s]+)/.exec(type)?.[1], defaultEncoding: 'utf-8' };
  return { url, text: decodeBuffer(await unpacked(response, url), charset), isHtml: /^[^;]*html/.test(type) };
}

/** Follows redirects itself, so that each address is checked. */
export async function fetchPublic(
  start: URL,
  request: Pick<HttpRequest, 'headers' | 'limitBytes' | 'signal'>,
): Promise<HttpResponse & { url: URL }> {
  const limits = { redirects: 0, timeoutMs: LONGEST_SECONDS * 1000 };
  let url = start;
  for (let count = 0; count <= MOST_REDIRECTS; count++) {
    const connect = { lookup: await checkedLookup(url, request.signal) };
    const response = await send({ service: url.host, url, connect, ...request, ...limits });
    const { status, headers } = response;
    if (status < 300) return { ...response, url };
    if (!REDIRECTS.includes(status) || !headers.location) throw statusFailure(url.host, response);
    url = webUrl(String(headers.location), url);
  }
  throw new Failure('redirects', `${start.host} redirects more than ${MOST_REDIRECTS} times.`, {
    fix: 'It may need cookies or a sign-in. Try another page.',
  });
}

async function unpacked({ headers, body }: HttpResponse, url: URL): Promise<Buffer> {
  if (/^(identity)?$/i.test(String(headers['content-encoding'] ?? ''))) return body;
  return promisify(gunzip)(body, { maxOutputLength: LIMIT_BYTES }).catch((cause: unknown) => {
    const problem = hasCode(cause, 'ERR_BUFFER_TOO_LARGE')
      ? `is larger than ${LIMIT_BYTES / 2 ** 20} MiB`
      : 'is not gzip';
    throw new Failure('bad-answer', `The packed answer of ${url.host} ${problem}.`, {
      fix: 'Try another page.',
      cause,
    });
  });
}
