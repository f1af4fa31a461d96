import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { withoutLogins } from '../system/redact.ts';
import type { Progress } from '../system/user.ts';
import { sizeText } from '../system/wording.ts';
import { type Attempt, attempt, type HttpResponse } from './attempt.ts';

/** A published file or document. */
export type Resource = Attempt & { url: string };

export interface Checksum {
  algorithm: 'sha256' | 'sha512';
  hex: string;
}

const DOWNLOAD_LIMITS = { timeoutMs: 2 * 3600_000, limitBytes: 2 * 2 ** 30 };
/** Checksums are fetched this way too, so a redirect may not leave HTTPS. */
const RULES = { staysSecure: true, silenceMs: 30_000, limitBytes: 64 * 2 ** 20 };
const NETWORK_FIX = 'Check your connection and proxy settings, then try again.';

export function fetchJson(resource: Resource, timeoutMs: number): Promise<unknown> {
  return get({ ...resource, timeoutMs }, ({ body }) => json(body));
}

export function fetchText(resource: Resource, timeoutMs: number): Promise<string> {
  return get({ ...resource, timeoutMs }, ({ body }) => text(body));
}

/** Saves a resource as `file`, and fails unless it has this checksum. The caller removes the file either way. */
export async function downloadVerified(
  resource: Resource,
  { algorithm, hex }: Checksum,
  file: string,
  progress: Progress,
): Promise<void> {
  const hash = createHash(algorithm);
  await get({ ...DOWNLOAD_LIMITS, ...resource }, ({ body, headers }) => {
    const totalBytes = Number(headers['content-length']);
    async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
      let bytes = 0;
      for await (const chunk of chunks) {
        hash.update(chunk);
        progress.update(sizeText((bytes += chunk.length)) + (totalBytes ? ` of ${sizeText(totalBytes)}` : ''));
        yield chunk;
      }
    }
    return pipeline(body, measure, createWriteStream(file, { mode: 0o600 }));
  });
  if (hash.digest('hex') === hex) return;
  const message = `${withoutLogins(resource.url)} does not have its published ${algorithm} checksum.`;
  throw new Failure('wrong-checksum', message, {
    fix: 'It was discarded. Try again; if it happens again, a proxy or mirror is changing the file.',
  });
}

async function get<Result>(
  resource: Resource,
  read: (response: HttpResponse<Readable>) => Promise<Result>,
): Promise<Result> {
  try {
    return await attempt({ ...RULES, ...resource }, (response) => {
      if (response.status === 200) return read(response);
      throw refusal(resource, response);
    });
  } catch (cause) {
    if (cause instanceof Failure || resource.signal?.aborted || hasCode(cause, 'ENOSPC', 'EDQUOT')) throw cause;
    const message = `Cannot fetch ${withoutLogins(resource.url)}: ${messageOf(cause) || 'no connection'}.`;
    throw new Failure('network', message, { fix: NETWORK_FIX, cause });
  }
}

function refusal({ url }: Resource, { status, headers }: HttpResponse<unknown>): Failure {
  const isSpent = headers['x-ratelimit-remaining'] === '0';
  if (status === 429 || (status === 403 && (isSpent || headers['retry-after']))) {
    const waitSeconds = Number(headers['retry-after'] ?? Number(headers['x-ratelimit-reset']) - Date.now() / 1000);
    return new Failure('rate-limited', `The rate limit of ${new URL(url).host} is used up.`, {
      fix: waitSeconds > 0 ? `Try again in ${Math.ceil(waitSeconds / 60)} min.` : 'Try again later.',
    });
  }
  const message = `${withoutLogins(url)} answered ${status} ${STATUS_CODES[status] ?? 'with an error'}.`;
  return new Failure(status === 404 ? 'not-found' : 'network', message, {
    fix: status === 401 || status === 403 ? 'Check your login for that server, then try again.' : NETWORK_FIX,
  });
}
