import { schedule, type ScheduledTask } from 'node-cron';

const WATCH_EVERY_MS = 2000;

/**
 * Calls `onTick` each second, whatever happens to the clock, until the function that it gives is called.
 *
 * After a sleep node-cron walks through every tick that it missed, so each task covers one minute only. When the clock
 * is set back it waits for the old time to come again, so a timer that ignores the clock replaces a silent task.
 */
export function startTicking(onTick: () => void): () => void {
  let task: ScheduledTask | undefined;
  let covered = '';
  let hasTicked = false;
  let isStopped = false;

  function tick(): void {
    if (isStopped) return;
    hasTicked = true;
    const next = new Date(Date.now() + 1000);
    const minute = `* ${next.getUTCMinutes()} ${next.getUTCHours()} ${next.getUTCDate()} ${next.getUTCMonth() + 1} *`;
    if (minute !== covered) {
      covered = minute;
      void task?.destroy();
      task = schedule(minute, tick, { timezone: 'UTC', suppressMissedWarning: true });
    }
    onTick();
  }

  const watch = setInterval(() => {
    if (!hasTicked) {
      covered = '';
      tick();
    }
    hasTicked = false;
  }, WATCH_EVERY_MS);
  tick();
  return () => {
    isStopped = true;
    clearInterval(watch);
    void task?.destroy();
  };
}
