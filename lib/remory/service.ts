import { type HttpRequest, type HttpResponse, sendForJson, statusFailure, urlOf } from '../http/request.ts';
import { serverUrl } from '../providers/server-url.ts';
import { caller } from '../system/caller.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { type Fields, fieldsOf, isFields } from '../system/fields.ts';

const INFO_MS = 10_000;
/** Encoding a full context, or generating after one, can take most of this on a busy GPU. */
export const WORK_MS = 30 * 60_000;

/** How we call the service. */
export interface RemoryService {
  url: string;
  /** The name under which the service keeps our memories. Remory calls it a session. */
  owner: string;
}

/** The answer of `GET /v1/remory/info`. */
export interface ServiceInfo {
  /** Names the model and the memory checkpoint. */
  identity: unknown;
  context_limit: number;
  config: Fields;
  online_training?: Fields;
}

/** Takes an address as people write it. */
export function serviceUrl(given: string): string {
  return serverUrl(given, {
    title: 'The Remory service',
    example: 'http://127.0.0.1:8421',
    keyVariable: 'REMORY_API_KEY',
  });
}

export async function fetchInfo(given: string, signal: AbortSignal): Promise<ServiceInfo> {
  const url = serviceUrl(given);
  const fix = 'Start it with `python -m remory.launch_server`, wait until it has loaded, and check the address.';
  const request = { ...requestTo({ url }, '/v1/remory/info', signal), timeoutMs: INFO_MS, isRepeatable: false };
  const answer = await sendForJson(request, (response) => serviceRefusal(url, response)).catch((error: unknown) => {
    if (hasCode(error, 'http-404', 'bad-answer')) return {};
    if (!(error instanceof Failure) || error.code === 'remory-key') throw error;
    throw new Failure('remory-down', error.message, { fix, cause: error });
  });
  const { schema, identity, context_limit: limit, config, online_training: training } = fieldsOf(answer);
  if (schema !== 'remory.server.v1' || !identity || !Number.isSafeInteger(limit) || !isFields(config)) {
    throw new Failure('remory-other', `${url} does not answer as a Remory service (remory.server.v1).`, { fix });
  }
  return { identity, context_limit: Number(limit), config, ...(isFields(training) && { online_training: training }) };
}

export async function encodeMemory(
  service: RemoryService,
  json: Fields,
  signal: AbortSignal,
): Promise<{ handle: string; softTokens: number; sample?: string }> {
  const request = { ...requestTo(service, '/v1/compact', signal), method: 'POST', json, timeoutMs: WORK_MS };
  const { handle, receipt, sample_id: sample } = await call(service, request);
  const softTokens = Number(fieldsOf(receipt).soft_tokens ?? 0);
  if (typeof handle === 'string') return { handle, softTokens, ...(typeof sample === 'string' && { sample }) };
  throw new Failure('bad-answer', 'The Remory service gave no handle for the memory.', { fix: 'Check its log.' });
}

/** A memory that is already gone counts as deleted. */
export async function deleteMemory(service: RemoryService, handle: string, signal: AbortSignal): Promise<void> {
  const request = { ...requestTo(service, urlOf('')`/v1/memories/${handle}`, signal), method: 'DELETE' };
  await call(service, request).catch((error: unknown) => {
    if (!isMemoryLost(error)) throw error;
  });
}

export async function acceptSample(service: RemoryService, id: string, signal: AbortSignal): Promise<void> {
  const request = requestTo(service, urlOf('')`/v1/remory/samples/${id}/accept`, signal);
  await call(service, { ...request, method: 'POST', isRepeatable: true });
}

export function isMemoryLost(error: unknown): boolean {
  return hasCode(error, 'http-404');
}

export function requestTo(
  { url, owner }: { url: string; owner?: string },
  route: string,
  signal: AbortSignal,
): HttpRequest {
  const key = caller().env.REMORY_API_KEY?.trim();
  const headers = { 'x-remory-session': owner, authorization: key ? `Bearer ${key}` : undefined };
  return { service: `the Remory service at ${url}`, url: url + route, headers, signal };
}

/** Remory words its errors as `detail`, and SGLang as `error.message`. */
export function serviceRefusal(url: string, response: HttpResponse<unknown>): Failure {
  if (response.status === 401 || response.status === 403) {
    const fix = 'Set REMORY_API_KEY to the key that it expects.';
    return new Failure('remory-key', `The Remory service at ${url} wants a key, or refused yours.`, { fix });
  }
  const { detail, error } = fieldsOf(response.body);
  const reason = detail ?? fieldsOf(error).message;
  const text = typeof reason === 'string' ? reason : JSON.stringify(reason);
  return statusFailure(`The Remory service at ${url}`, response, text);
}

async function call({ url }: RemoryService, request: HttpRequest): Promise<Fields> {
  return fieldsOf(await sendForJson(request, (response) => serviceRefusal(url, response)));
}
