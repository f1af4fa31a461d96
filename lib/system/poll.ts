import { setTimeout as sleep } from 'node:timers/promises';
import { currentJob } from './caller.ts';
import { messageOf } from './errors.ts';

export interface PollOptions {
  limitMs: number;
  everyMs?: number;
  signal?: AbortSignal;
}

/** Calls `look` until it gives neither undefined nor false. Gives undefined if a last look at the limit fails too. */
export async function poll<Found>(
  look: () => Found | false | undefined | Promise<Found | false | undefined>,
  { limitMs, everyMs = 200, signal }: PollOptions,
): Promise<Found | undefined> {
  const deadline = performance.now() + limitMs;
  for (;;) {
    signal?.throwIfAborted();
    currentJob()?.ended.throwIfAborted();
    const [found, leftMs] = [await look(), deadline - performance.now()];
    if (found !== undefined && found !== false) return found;
    if (leftMs <= 0) return undefined;
    await sleep(Math.min(everyMs, leftMs), undefined, { signal });
  }
}

/** Repeats `work` while it fails with a message that matches `passing`. At the limit, that failure is thrown. */
export async function retryWhile<Result>(
  passing: RegExp,
  work: () => Promise<Result>,
  options: PollOptions,
): Promise<Result> {
  let failure: unknown;
  const attempt = (): Promise<{ result: Result } | undefined> =>
    work().then(
      (result) => ({ result }),
      (error: unknown) => {
        if (!passing.test(messageOf(error))) throw error;
        failure = error;
        return undefined;
      },
    );
  const success = await poll(attempt, options);
  if (!success) throw failure;
  return success.result;
}
