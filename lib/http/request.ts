import { STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { caller } from '../system/caller.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { ifPossible } from '../system/if-possible.ts';
import { type Attempt, attempt, DEFAULT_LIMIT_BYTES, type HttpResponse, type Scalar, TimedOut } from './attempt.ts';
import { withDirectLoopback } from './loopback.ts';

export type { HttpResponse };

const BACK_OFF_MS = [250, 1000];
/** A longer wait is the caller's to decide on. */
const LONGEST_WAIT_MS = 20_000;
const PASSING_STATUSES = [429, 500, 502, 503, 504, 529];

export interface HttpRequest extends Omit<Attempt, 'noProxy'> {
  /** Names the service in messages, which never show the URL: it may hold a key. */
  service: string;
  /** Whether sending the request twice is harmless, so that it may be retried. Default: only for GET. */
  isRepeatable?: boolean;
  /** Ignores the proxy variables. Loopback is always reached directly. */
  isDirect?: boolean;
  signal: AbortSignal;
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

/** Lets `read` stream the answer. A repeatable request is retried if it got no answer, or a passing error. */
export async function exchange<Result>(
  request: HttpRequest,
  read: (response: HttpResponse<Readable>) => Promise<Result>,
): Promise<Result> {
  const { method = 'GET', isRepeatable = method === 'GET', signal } = request;
  const noProxy = request.isDirect ? '*' : withDirectLoopback(caller().env).NO_PROXY;
  const sendOnce = <Read>(reader: (response: HttpResponse<Readable>) => Promise<Read>): Promise<Read> =>
    attempt({ ...request, noProxy }, reader).catch((error: unknown) => {
      throw error instanceof Failure || signal.aborted ? error : noAnswer(request, error);
    });
  for (const backOffMs of isRepeatable ? BACK_OFF_MS : []) {
    let waitMs = backOffMs;
    let isReading = false;
    try {
      const outcome = await sendOnce(async (response) => {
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
  return sendOnce(read);
}

/** `send` in the form of `fetch`, for a service's own SDK. Turn the SDK's retries off. */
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

function noAnswer(request: HttpRequest, cause: unknown): Failure {
  const { service, method = 'GET', isRepeatable = method === 'GET', limitBytes = DEFAULT_LIMIT_BYTES } = request;
  if (hasCode(cause, 'UND_ERR_RES_EXCEEDED_MAX_SIZE')) {
    const message = `The answer of ${service} is larger than ${limitBytes / 2 ** 20} MiB.`;
    return new Failure('too-large', message, { fix: 'Ask for less.', cause });
  }
  const message = `Cannot reach ${service}: ${messageOf(cause) || 'no connection'}.`;
  const fix =
    isRepeatable || hasCode(cause, 'ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN')
      ? "Check the host's connection and proxy settings, then try again."
      : 'It may have been carried out all the same: check before you repeat it.';
  return new Failure(cause instanceof TimedOut ? 'timeout' : 'network', message, { fix, cause });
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
