import type { Connection } from './connection.ts';

/**
 * Puts an outage in the status line of each turn that is waiting on it. A warning alone would not do: the TUI only
 * counts those in its footer.
 */
export function showOutage({ remote, activeTurns, notify }: Connection): void {
  if (remote.outage === undefined) return;
  for (const [threadId, turnId] of activeTurns) {
    notify('error', { threadId, turnId, willRetry: true, error: { message: remote.outage } });
  }
}
