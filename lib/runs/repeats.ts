import type { Run, RunOutcome } from './run.ts';

const FIRST_WAIT_MS = 5000;
const LONGEST_BACK_OFF_MS = 15 * 60_000;
/** A week is the longest of ChatGPT's limits. */
const LONGEST_ASKED_WAIT_MS = 7 * 24 * 3_600_000;

interface Repeat {
  retries: number;
  waitMs: number;
  /** How many outages in a row the repeat follows. */
  outages: number;
}

/** Whether a run that has ended is repeated, and when. */
export function repeatOf(run: Run, { state, outage }: RunOutcome): Repeat | undefined {
  const { retries, outages = 0 } = run;
  if (run.isFinal || state === 'cancelled') return undefined;
  // A gateway's client is told of an outage, and decides for itself. With no retries, no work may be done twice.
  if (outage && run.cause !== 'gateway' && (retries > 0 || !outage.hasActed)) {
    const backOffMs = Math.min(FIRST_WAIT_MS * 2 ** outages, LONGEST_BACK_OFF_MS);
    const waitMs = Math.max(backOffMs, Math.min(Math.ceil(outage.retryAfterMs), LONGEST_ASKED_WAIT_MS));
    return { retries, waitMs, outages: outages + 1 };
  }
  // A task's own failure waits for the user.
  const isRepeated = state === 'interrupted' || (state === 'failed' && run.cause !== 'task');
  if (retries === 0 || !isRepeated) return undefined;
  return { retries: retries - 1, waitMs: state === 'failed' ? FIRST_WAIT_MS : 0, outages: 0 };
}
