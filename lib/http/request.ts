import { STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { buildConnector, Dispatcher } from 'undici';
import { version } from '../../package.json';
import { caller } from '../system/caller.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { ifPossible } from '../system/if-possible.ts';
import { withDirectLoopback } from './loopback.ts';

const LIMIT_BYTES = 16 * 2 ** 20;
const TIMEOUT_MS = 30_000;
const BACK_OFF_MS = [250, 1000];
/** A longer wait is the caller's to decide on. */
const LONGEST_WAIT_MS = 20_000;
const PASSING_STATUSES = [429, 500, 502, 503, 504, 529];

type Scalar = string | number | boolean;

export interface HttpRequest {
  /** For messages, which never show the URL: it may hold a key. */
  service: string;
  /** Build it with `urlOf`. */
  url: string | URL;
  method?: Dispatcher.HttpMethod;
  /** Undefined is left out; a list repeats its name. */
  query?: Record<string, Scalar | Scalar[] | undefined>;
  headers?: Record<string, string | undefined>;
  json?: unknown;
  body?: string | Buffer | URLSearchParams | Readable;
  /** Whether sending it twice is harmless. Default: only for GET. Nothing else is ever sent again. */
  isRepeatable?: boolean;
  /** Default: five for GET. `authorization` does not follow to another origin. */
  redirects?: number;
  /** For each attempt, body included. */
  timeoutMs?: number;
  limitBytes?: number;
  /** TLS and look-up options, or a connector, for a connection without a proxy. */
  connect?: Partial<buildConnector.BuildOptions> | buildConnector.connector;
  /** Ignore the proxy variables. */
  isDirect?: boolean;
  signal: AbortSignal;
}

export interface HttpResponse<Body = Buffer> {
  status: number;
  headers: Dispatcher.ResponseData['headers'];
  body: Body;
}

/** A URL in which each inserted value stays one path segment: urlOf(base)`/files/${id}`. */
export function urlOf(base: string): (path: TemplateStringsArray, ...values: Scalar[]) => string {
  return (path, ...values) => base.replace(/\/+$/, '') + String.raw({ raw: path }, ...values.map(segmentOf));
}

/** Any status is an answer. Only a request that got none fails. */
export function send(request: HttpRequest): Promise<HttpResponse> {
  return exchange(request, readWhole);
}

export async function readWhole(response: HttpResponse<Readable>): Promise<HttpResponse> {
  return { ...response, body: await buffer(response.body) };
}

/** The JSON of a 2xx answer. `explain` words the service's own errors, and is given their JSON if they have any. */
export async function sendForJson<Result>(
  request: HttpRequest,
  explain?: (response: HttpResponse<unknown>) => Failure | undefined,
): Promise<Result> {
  const response = await send(request);
  const body = jsonOf(response);
  if (response.status >= 300) throw explain?.({ ...response, body }) ?? statusFailure(request.service, response);
  if (body !== undefined) return body as Result;
  throw new Failure('bad-answer', `${request.service} did not answer with JSON.`, { fix: 'Try again later.' });
}

/** Lets `read` stream the answer. */
export async function exchange<Result>(
  request: HttpRequest,
  read: (response: HttpResponse<Readable>) => Promise<Result>,
): Promise<Result> {
  const { method = 'GET', isRepeatable = method === 'GET', signal } = request;
  for (const backOffMs of isRepeatable ? BACK_OFF_MS : []) {
    let waitMs = backOffMs;
    let isReading = false;
    try {
      const outcome = await attempt(request, async (response) => {
        waitMs = retryAfterMs(response) ?? backOffMs;
        isReading = !PASSING_STATUSES.includes(response.status) || waitMs > LONGEST_WAIT_MS;
        return isReading ? { result: await read(response) } : undefined;
      });
      if (outcome) return outcome.result;
    } catch (error) {
      if (isReading || !hasCode(error, 'network')) throw error;
    }
    await sleep(waitMs, undefined, { signal });
  }
  return attempt(request, read);
}

/** This helper as `fetch`, for a service's own SDK. Turn the SDK's retries off. */
export function fetchThrough(options: Omit<HttpRequest, 'url'>): typeof fetch {
  return async (input, init) => {
    const given = new Request(input, init);
    const { status, headers, body } = await send({
      ...options,
      url: given.url,
      method: given.method,
      headers: Object.fromEntries(given.headers),
      body: given.body ? Buffer.from(await given.arrayBuffer()) : undefined,
    });
    const pairs = Object.entries(headers).map(([name, value]): [string, string] => [name, String(value)]);
    return new Response(body.length > 0 ? body : null, { status, headers: pairs });
  };
}

export function statusFailure(service: string, response: HttpResponse<unknown>, detail?: string): Failure {
  const { status } = response;
  const answer = `${service} answered ${status} ${STATUS_CODES[status] ?? 'with an error'}`;
  const message = (detail ? `${answer}: ${detail.slice(0, 500).trim()}` : answer).replace(/(?<![.!?])$/, '.');
  const waitMs = retryAfterMs(response);
  const later = waitMs === undefined ? 'Try again later.' : `Try again in ${Math.ceil(waitMs / 1000)} s.`;
  return new Failure(`http-${status}`, message, { fix: status === 429 || status >= 500 ? later : 'Check the call.' });
}

/** An empty body counts as an empty object. */
export function jsonOf({ body }: HttpResponse): unknown {
  return ifPossible(() => JSON.parse(new TextDecoder().decode(body) || '{}'));
}

async function attempt<Result>(
  request: HttpRequest,
  read: (response: HttpResponse<Readable>) => Promise<Result>,
): Promise<Result> {
  const { method = 'GET', redirects = method === 'GET' ? 5 : 0, timeoutMs = TIMEOUT_MS, json, body } = request;
  const undici = await import('undici');
  const deadline = AbortSignal.timeout(timeoutMs);
  const signal = AbortSignal.any([request.signal, deadline]);
  const noProxy = request.isDirect ? '*' : withDirectLoopback(caller().env).NO_PROXY;
  const limits = { maxResponseSize: request.limitBytes ?? LIMIT_BYTES, headersTimeout: 0, bodyTimeout: 0 };
  const agent = new undici.EnvHttpProxyAgent({ noProxy, connect: request.connect, ...limits });
  // A request does not notice its signal while it is still connecting.
  const destroy = (): void => void agent.destroy();
  signal.addEventListener('abort', destroy);
  const isForm = body instanceof URLSearchParams;
  const type = json === undefined ? isForm && 'application/x-www-form-urlencoded' : 'application/json';
  try {
    const response = await undici.request(withQuery(request), {
      dispatcher: agent.compose(undici.interceptors.redirect({ maxRedirections: redirects })),
      headers: { 'user-agent': `codex-devpod/${version}`, ...(type && { 'content-type': type }), ...request.headers },
      body: json === undefined ? (isForm ? body.toString() : body) : JSON.stringify(json),
      method,
      signal,
    });
    response.body.on('error', () => undefined);
    return await read({ status: response.statusCode, headers: response.headers, body: response.body });
  } catch (error) {
    request.signal.throwIfAborted();
    throw error instanceof Failure ? error : noAnswer(request, error, deadline.aborted);
  } finally {
    signal.removeEventListener('abort', destroy);
    destroy();
  }
}

function noAnswer(request: HttpRequest, cause: unknown, isLate: boolean): Failure {
  const { service, method = 'GET', isRepeatable = method === 'GET', limitBytes = LIMIT_BYTES } = request;
  if (hasCode(cause, 'UND_ERR_RES_EXCEEDED_MAX_SIZE')) {
    const message = `The answer of ${service} is larger than ${limitBytes / 2 ** 20} MiB.`;
    return new Failure('too-large', message, { fix: 'Ask for less.', cause });
  }
  const problem = isLate ? `no answer within ${(request.timeoutMs ?? TIMEOUT_MS) / 1000} s` : messageOf(cause);
  const fix =
    isRepeatable || hasCode(cause, 'ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN')
      ? "Check the host's connection and proxy settings, then try again."
      : 'It may have been carried out all the same: check before you repeat it.';
  return new Failure(isLate ? 'timeout' : 'network', `Cannot reach ${service}: ${problem || 'no connection'}.`, {
    fix,
    cause,
  });
}

function withQuery({ url, query = {} }: HttpRequest): URL {
  const result = new URL(url);
  for (const [name, values = []] of Object.entries(query))
    for (const value of [values].flat()) result.searchParams.append(name, String(value));
  return result;
}

/** Retry-After is seconds or a date. */
function retryAfterMs({ headers }: HttpResponse<unknown>): number | undefined {
  const value = String(headers['retry-after']);
  const waitMs = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(waitMs, 0);
}

function segmentOf(value: Scalar): string {
  // A URL parser resolves these however they are encoded.
  if (!['', '.', '..'].includes(String(value))) return encodeURIComponent(String(value).toWellFormed());
  throw new Failure('usage', `"${value}" is not a valid id.`, { fix: 'Correct the call.' });
}
