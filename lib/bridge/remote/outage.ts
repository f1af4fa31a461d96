import { hasCode } from '../../system/errors.ts';
import type { Workspace } from '../../workspace/workspace.ts';

// The policy for reconnecting, as pure functions. `Remote` supplies the time, and does what they say.

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 3000;
/** A workspace in which each exec-server fails at once must not keep the host busy. */
const RESTART_GAP_MS = 1000;
/** Catching up must not use up the time for which the workspace waits. A slow link gets longer. */
const FIRST_ATTEMPT_LIMIT_MS = 10_000;
const LONGEST_ATTEMPT_LIMIT_MS = 120_000;
/** Stopping takes time too, and nothing may be left in the workspace 45 s after we are killed. */
const LOCAL_GRACE_SECONDS = 35;
/** Ten minutes with no network, and one more to connect and catch up. */
const NETWORK_GRACE_SECONDS = 660;

export interface Outage {
  /** What the user has been told: nothing yet, that the link is down, or that the workspace is not running. */
  phase: 'quiet' | 'down' | 'stopped';
  startedAt: number;
  failures: number;
  slowFailures: number;
}

/** How long exec-server outlives a link that has closed. A local link seldom closes unless we have died. */
export function graceSecondsOf({ abilities, link }: Pick<Workspace, 'abilities' | 'link'>): number {
  if (abilities.isHost) return 0;
  return link.isLocal ? LOCAL_GRACE_SECONDS : NETWORK_GRACE_SECONDS;
}

export function beginOutage(now: number): Outage {
  return { phase: 'quiet', startedAt: now, failures: 0, slowFailures: 0 };
}

export function afterQuietTime(outage: Outage): Outage {
  return outage.phase === 'quiet' ? { ...outage, phase: 'down' } : outage;
}

/** Whether an opening failed because the workspace is stopped or gone, and so has no exec-server any more. */
export function isWorkspaceStopped(error: unknown): boolean {
  return hasCode(error, 'not-running', 'no-such-container', 'no-such-workspace');
}

/** The phase becomes `stopped` only while there is an exec-server that we hoped to reach again. */
export function afterFailure(outage: Outage, error: unknown, hasServer: boolean): Outage {
  const isStopped = hasServer && isWorkspaceStopped(error);
  return {
    ...outage,
    phase: isStopped ? 'stopped' : outage.phase,
    failures: outage.failures + 1,
    slowFailures: outage.slowFailures + Number(hasCode(error, 'slow-link')),
  };
}

/** How long to wait before the next attempt, and how long that may take. */
export function nextAttempt(
  { failures, slowFailures }: Outage,
  msSinceRestart: number,
): { waitMs: number; limitMs: number } {
  const backOffMs = failures === 0 ? 0 : Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS);
  return {
    waitMs: Math.max(backOffMs, RESTART_GAP_MS - msSinceRestart),
    limitMs: Math.min(FIRST_ATTEMPT_LIMIT_MS * 1.5 ** slowFailures, LONGEST_ATTEMPT_LIMIT_MS),
  };
}

/** An outage may last for the workspace's grace period at least, unless the workspace has stopped. */
export function shouldGiveUp(
  { startedAt, phase }: Outage,
  now: number,
  patienceMs: number,
  graceSeconds: number,
): boolean {
  return now - startedAt > Math.max(patienceMs, phase === 'stopped' ? 0 : graceSeconds * 1000);
}
