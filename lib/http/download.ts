import { createHash } from 'node:crypto';
import { createWriteStream, renameSync, rmSync } from 'node:fs';
import { STATUS_CODES } from 'node:http';
import type { Readable } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { digestOfFile } from '../system/digest.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { saving, statsOf } from '../system/files.ts';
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
const PARTIAL = 206;
const PAST_THE_END = 416;
const MOST_RESUMPTIONS = 20;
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
  checksum: Checksum,
  file: string,
  progress: Progress,
): Promise<void> {
  await download(resource, file, 0, progress);
  await verify(resource, checksum, file);
}

/** Like `downloadVerified`, but goes on from what an earlier attempt left, in this process or another. */
export async function downloadResumably(
  resource: Resource,
  checksum: Checksum,
  file: string,
  progress: Progress,
): Promise<void> {
  const draft = `${file}.part`;
  const sizeOfDraft = (): number => statsOf(draft)?.size ?? 0;
  saving(draft, () => undefined);
  for (let failures = 0, reached = sizeOfDraft(); ;) {
    try {
      // The last byte is asked for again, since a range that begins at a whole file's end is refused.
      await download(resource, draft, Math.max(sizeOfDraft() - 1, 0), progress);
      break;
    } catch (cause) {
      if (hasCode(cause, 'ENOSPC', 'EDQUOT'))
        throw new Failure('unwritable-file', `There is no room for ${file}.`, { fix: 'Free some disk space.', cause });
      if (!hasCode(cause, 'network') || sizeOfDraft() <= reached || ++failures > MOST_RESUMPTIONS) throw cause;
      reached = sizeOfDraft();
    }
  }
  await verify(resource, checksum, draft);
  renameSync(draft, file);
}

/** A server that ignores the range sends all of it. */
function download(resource: Resource, file: string, offset: number, progress: Progress): Promise<void> {
  const range = offset > 0 ? `bytes=${offset}-` : undefined;
  return get(
    { ...DOWNLOAD_LIMITS, ...resource, headers: { ...resource.headers, range } },
    ({ status, body, headers }) => {
      // What was kept is longer than the file is now, so the checksum will have it discarded.
      if (status === PAST_THE_END) return Promise.resolve();
      const start = status === PARTIAL ? offset : 0;
      const totalBytes = start + Number(headers['content-length']);
      async function* measure(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
        let bytes = start;
        for await (const chunk of chunks) {
          progress.update(sizeText((bytes += chunk.length)) + (totalBytes ? ` of ${sizeText(totalBytes)}` : ''));
          yield chunk;
        }
      }
      return pipeline(body, measure, createWriteStream(file, { mode: 0o600, flags: start > 0 ? 'r+' : 'w', start }));
    },
  );
}

async function verify(resource: Resource, { algorithm, hex }: Checksum, file: string): Promise<void> {
  if ((await digestOfFile(file, undefined, createHash(algorithm))) === hex) return;
  rmSync(file);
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
      if ([200, PARTIAL, PAST_THE_END].includes(response.status)) return read(response);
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
