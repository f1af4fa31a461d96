import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { pipeline } from 'node:stream/promises';
import type { WorkerRefusal } from '../../gpu-worker/api.ts';
import { Failure, messageOf } from '../system/errors.ts';
import { parseObject } from '../system/fields.ts';
import { readLimited } from '../system/read-limited.ts';

/** Where a worker listens. */
export interface WorkerEndpoint {
  /** With no slash at its end. */
  url: string;
  token: string;
}

export interface WorkerCall {
  method: 'GET' | 'POST' | 'DELETE';
  route: string;
  headers?: OutgoingHttpHeaders;
  body?: AsyncIterable<Buffer | string>;
  /** For how long nothing may move in either direction. */
  silenceMs: number;
  signal?: AbortSignal;
}

/** What a proxy answers while the worker behind it restarts. */
const GATEWAY_ERRORS = [502, 504];
const ANSWER_LIMIT_BYTES = 64 * 2 ** 20;

/** Gives the body of a 200 answer. Loading undici would take longer than the whole call, so this uses node:http. */
export async function callWorker({ url, token }: WorkerEndpoint, call: WorkerCall): Promise<string> {
  const { method, route, body, silenceMs, signal } = call;
  const { request } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
  const headers = { ...call.headers, authorization: `Bearer ${token}` };
  // Each call has its own connection: an upload cannot be repeated if a reused one turns out to be closed.
  const sent = request(url + route, { method, headers, signal, agent: false, timeout: silenceMs });
  sent.on('timeout', () => sent.destroy(new Error(`no answer within ${silenceMs / 1000} s`)));
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      sent.on('response', resolve).on('error', reject);
      if (body) pipeline(failingFirst(body, reject), sent).catch(reject);
      else sent.end();
    });
    const tooLarge = (): Error => new Error('its answer is larger than any transcript');
    const answer = String(await readLimited(response, ANSWER_LIMIT_BYTES, tooLarge));
    if (response.statusCode === 200) return answer;
    throw refusal(url, response.statusCode ?? 0, answer);
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof Failure) throw cause;
    throw unreachable(url, messageOf(cause) || 'no connection', cause);
  } finally {
    sent.destroy();
  }
}

export function parseAnswer<Answer>(url: string, answer: string): Answer {
  const parsed = parseObject(answer);
  if (parsed && 'status' in parsed) return parsed as Answer;
  throw notAWorker(url, 'its answer has another form');
}

/** Reports the body's own error, before the broken connection that follows from it. */
async function* failingFirst<Part>(body: AsyncIterable<Part>, fail: (error: unknown) => void): AsyncGenerator<Part> {
  try {
    yield* body;
  } catch (error) {
    if (error instanceof Failure) fail(error);
    throw error;
  }
}

function refusal(url: string, status: number, answer: string): Failure {
  if (status === 401) {
    return new Failure('transcriber-token', `The transcriber at ${url} does not accept our token.`, {
      fix: 'On its machine, `codex-devpod transcriber status` names the file that holds the right one.',
    });
  }
  const { error, code, fix } = parseObject<Partial<WorkerRefusal>>(answer) ?? {};
  if (typeof error === 'string' && code && fix) return new Failure(code, error, { fix });
  return (GATEWAY_ERRORS.includes(status) ? unreachable : notAWorker)(url, `it answered with status ${status}`);
}

function unreachable(url: string, problem: string, cause?: unknown): Failure {
  return new Failure('transcriber-unreachable', `Cannot reach the transcriber at ${url}: ${problem}.`, {
    fix: 'Check it with `codex-devpod transcriber status` and `transcriber logs` on its machine, then try again.',
    cause,
  });
}

function notAWorker(url: string, problem: string): Failure {
  return new Failure('not-a-transcriber', `${url} does not answer as a transcriber does: ${problem}.`, {
    fix: 'Check the address, and any proxy in front of it.',
  });
}
