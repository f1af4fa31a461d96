import type { ScheduledTask } from 'node-cron';
import { createRequire } from 'node:module';

const EACH_NIGHT = '17 4 * * *';
/** node-cron takes some 40 ms to load and plan, which a short command and a first request should not wait for. */
const LOAD_AFTER_MS = 60_000;
/** If the machine was asleep at that time, the housekeeping runs when it wakes. */
const OPTIONS = { missedExecutionTolerance: 24 * 3_600_000, suppressMissedWarning: true };

/** Calls `onDue` once a day, until the function that it gives is called. */
export function scheduleHousekeeping(onDue: () => void): () => void {
  let task: ScheduledTask | undefined;
  const timer = setTimeout(() => {
    const { schedule } = createRequire(import.meta.url)('node-cron') as typeof import('node-cron');
    task = schedule(EACH_NIGHT, onDue, OPTIONS);
  }, LOAD_AFTER_MS);
  return () => {
    clearTimeout(timer);
    void task?.destroy();
  };
}
