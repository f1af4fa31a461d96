import { setTimeout as sleep } from 'node:timers/promises';
import { currentJob } from '../system/caller.ts';
import { note, warn } from '../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { saving } from '../system/files.ts';

export interface LockOptions {
  /** What the holder is doing, such as `installing Codex`. */
  activity?: string;
  /** Print nothing. */
  isQuiet?: boolean;
  timeoutMs?: number;
}

// A holder refreshes its lock every second. One that was killed stops, and loses it after this long.
const STALE_MS = 10_000;
const REFRESH_MS = 1000;
const RETRY_MS = 50;
const MENTION_AFTER_MS = 2000;

/** A process that is too busy to refresh a lock would otherwise find it stale, and take it from itself. */
const heldHere = new Set<string>();

/** Runs `work` while no other work holds `file`, in any process. `hasWaited` means that another may have done the job. */
export async function withLock<Result>(
  file: string,
  work: (hasWaited: boolean) => Result | Promise<Result>,
  { activity = `holding ${file}`, isQuiet = false, timeoutMs = 30 * 60_000 }: LockOptions = {},
): Promise<Result> {
  const { lock } = await import('proper-lockfile');
  const onCompromised = (): void => {
    if (!isQuiet) warn(`Lost the lock ${file} during a long pause.`);
  };
  const tryToLock = async (): Promise<(() => Promise<void>) | undefined> => {
    if (heldHere.has(file)) return undefined;
    heldHere.add(file);
    try {
      return await saving(file, () =>
        lock(file, { realpath: false, stale: STALE_MS, update: REFRESH_MS, onCompromised }),
      );
    } catch (cause) {
      heldHere.delete(file);
      if (hasCode(cause, 'ELOCKED')) return undefined;
      if (cause instanceof Failure) throw cause;
      const fix = 'Check that you may write to its folder and that the disk has room.';
      throw new Failure('unwritable-file', `Cannot lock ${file}: ${messageOf(cause)}`, { fix, cause });
    }
  };

  const startedAt = Date.now();
  let shouldMention = !isQuiet;
  let release = await tryToLock();
  const hasWaited = !release;
  while (!release) {
    const waitedMs = Date.now() - startedAt;
    if (waitedMs > timeoutMs) {
      throw new Failure('timeout', `Another command or task is still ${activity} after ${timeoutMs / 1000} s.`, {
        fix: 'Let it finish or stop it, then try again.',
      });
    }
    if (shouldMention && waitedMs > MENTION_AFTER_MS) {
      note(`Waiting for another command or task, which is ${activity}.`);
      shouldMention = false;
    }
    await sleep(RETRY_MS, undefined, { signal: currentJob()?.ended });
    release = await tryToLock();
  }
  try {
    return await work(hasWaited);
  } finally {
    // A lock that cannot be removed goes stale by itself.
    await release().catch(() => undefined);
    heldHere.delete(file);
  }
}
