import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { STATUS_CODES } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { Dispatcher } from 'undici';
import { Failure, hasCode, messageOf } from '../system/errors.ts';

/** How to reach a server. What is left out comes from the usual proxy variables and Node's own certificates. */
export interface Route {
  proxy?: string;
  noProxy?: string;
  ca?: string | string[];
  rejectUnauthorized?: boolean;
}

export interface Resource {
  url: string;
  /** `authorization` does not follow a redirect to another origin. */
  headers?: Record<string, string>;
  route?: Route;
  /** For a download that may be larger than usual. */
  limitBytes?: number;
  signal?: AbortSignal;
}

export interface Checksum {
  algorithm: 'sha256' | 'sha512';
  hex: string;
}

const SILENCE_LIMIT_MS = 30_000;
const DOWNLOAD_LIMIT_MS = 2 * 3600_000;
const DOWNLOAD_LIMIT_BYTES = 2 * 2 ** 30;
const JSON_LIMIT_BYTES = 64 * 2 ** 20;
const NETWORK_FIX = 'Check your connection and proxy settings, then try again.';

export function fetchJson(resource: Resource, timeoutMs: number): Promise<unknown> {
  return request(resource, timeoutMs, JSON_LIMIT_BYTES, ({ body }) => body.json());
}

export function fetchText(resource: Resource, timeoutMs: number): Promise<string> {
  return request(resource, timeoutMs, JSON_LIMIT_BYTES, ({ body }) => body.text());
}

/** Saves a resource as `file`, and fails unless it has this checksum. The caller removes the file either way. */
export async function download(
  resource: Resource,
  { algorithm, hex }: Checksum,
  file: string,
  onProgress: (bytes: number, totalBytes: number | undefined) => void,
): Promise<void> {
  const hash = createHash(algorithm);
  await request(resource, DOWNLOAD_LIMIT_MS, resource.limitBytes ?? DOWNLOAD_LIMIT_BYTES, ({ body, headers }) => {
    const totalBytes = Number(headers['content-length']) || undefined;
    async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      let bytes = 0;
      for await (const chunk of chunks) {
        hash.update(chunk);
        onProgress((bytes += chunk.length), totalBytes);
        yield chunk;
      }
    }
    return pipeline(body, measure, createWriteStream(file, { mode: 0o600 }));
  });
  if (hash.digest('hex') !== hex) {
    throw new Failure('wrong-checksum', `${shown(resource)} does not have its published ${algorithm} checksum.`, {
      fix: 'It was discarded. Try again; if it happens again, a proxy or mirror is changing the file.',
    });
  }
}

async function request<Result>(
  resource: Resource,
  timeoutMs: number,
  maxResponseSize: number,
  read: (response: Dispatcher.ResponseData) => Promise<Result>,
): Promise<Result> {
  const undici = await import('undici');
  const { proxy, noProxy, ...tls } = resource.route ?? {};
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = resource.signal ? AbortSignal.any([timeout, resource.signal]) : timeout;
  let agent: Dispatcher | undefined;
  try {
    const proxies = { httpProxy: proxy, httpsProxy: proxy, noProxy };
    agent = new undici.EnvHttpProxyAgent({ ...proxies, connect: tls, requestTls: tls, maxResponseSize });
    // A request does not notice its signal while it is still connecting.
    signal.addEventListener('abort', () => void agent?.destroy());
    const response = await undici.request(resource.url, {
      dispatcher: agent.compose(stayingSecure(resource), undici.interceptors.redirect({ maxRedirections: 5 })),
      headers: { 'user-agent': 'codex-devpod', ...resource.headers },
      headersTimeout: SILENCE_LIMIT_MS,
      bodyTimeout: SILENCE_LIMIT_MS,
      signal,
    });
    if (response.statusCode === 200) return await read(response);
    response.body.on('error', () => undefined);
    throw refusal(resource, response);
  } catch (cause) {
    resource.signal?.throwIfAborted();
    if (cause instanceof Failure || hasCode(cause, 'ENOSPC', 'EDQUOT')) throw cause;
    const problem = timeout.aborted ? `no answer within ${timeoutMs / 1000} s` : messageOf(cause) || 'no connection';
    throw new Failure('network', `Cannot fetch ${shown(resource)}: ${problem}.`, { fix: NETWORK_FIX, cause });
  } finally {
    await agent?.destroy();
  }
}

/** Checksums come this way too, so a redirect may not lead from HTTPS to plain HTTP. */
function stayingSecure({ url }: Resource): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    if (String(url).startsWith('https:') && String(options.origin).startsWith('http:')) {
      throw new Error('it redirects to an address that is not HTTPS');
    }
    return dispatch(options, handler);
  };
}

function refusal(resource: Resource, { statusCode, headers }: Dispatcher.ResponseData): Failure {
  const isSpent = headers['x-ratelimit-remaining'] === '0';
  if (statusCode === 429 || (statusCode === 403 && (isSpent || headers['retry-after']))) {
    const waitSeconds = Number(headers['retry-after'] ?? Number(headers['x-ratelimit-reset']) - Date.now() / 1000);
    return new Failure('rate-limited', `The rate limit of ${new URL(resource.url).host} is used up.`, {
      fix: waitSeconds > 0 ? `Try again in ${Math.ceil(waitSeconds / 60)} min.` : 'Try again later.',
    });
  }
  const message = `${shown(resource)} answered ${statusCode} ${STATUS_CODES[statusCode] ?? 'with an error'}.`;
  const isDenied = statusCode === 401 || statusCode === 403;
  return new Failure(statusCode === 404 ? 'not-found' : 'network', message, {
    fix: isDenied ? 'Check your login for that server, then try again.' : NETWORK_FIX,
  });
}

/** Without the parts that may hold a secret. */
function shown({ url }: Resource): string {
  return url.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, '');
}
