import { listRuns } from '../../../lib/runs/history.ts';
import type { Run } from '../../../lib/runs/run.ts';
import { Store } from '../../../lib/store/database.ts';
import { ellipsized } from '../../frame/results.ts';
import type { Level } from './lines.ts';
import { type LogFilter, passes } from './tail.ts';

const MOST_SCANNED = 10_000;
const BATCH = 200;
const MOST_CHARACTERS = 500;
const LEVEL_OF: Record<Run['state'], Level> = {
  queued: 'info',
  running: 'info',
  succeeded: 'info',
  cancelled: 'warning',
  interrupted: 'warning',
  skipped: 'warning',
  failed: 'error',
  'timed-out': 'error',
};

export interface LogEntry {
  at: number;
  ts: string;
  level: Level;
  msg: string;
  source: string;
}

export interface LogBatch {
  entries: LogEntry[];
  /** Older entries were left unread. */
  hasMore: boolean;
  problem?: string;
}

/** One workspace's latest runs that pass the filter. */
export function runEntries(workspaceKey: string, filter: LogFilter, most: number): LogBatch {
  const store = new Store();
  try {
    const entries: LogEntry[] = [];
    let before: number | undefined;
    for (let scanned = 0; scanned < MOST_SCANNED && entries.length < most; scanned += BATCH) {
      const runs = listRuns(store, { workspaceKey, before, limit: BATCH });
      entries.push(...runs.map(entryOf).filter((entry) => passes(filter, entry)));
      if (runs.length < BATCH) return { entries, hasMore: false };
      before = runs.at(-1)?.id;
    }
    return { entries, hasMore: true };
  } finally {
    store.close();
  }
}

function entryOf({ id, state, title, source, error, answer, declined, queuedAt, startedAt, endedAt }: Run): LogEntry {
  const at = endedAt ?? startedAt ?? queuedAt;
  const details = [error, declined?.length ? `Declined: ${declined.join('; ')}` : '', answer].filter(Boolean);
  const msg = [`Run ${id} ${state}: ${title}`, ...details].join('\n');
  const level = state === 'succeeded' && declined?.length ? 'warning' : LEVEL_OF[state];
  const shown = ellipsized(msg, MOST_CHARACTERS);
  return { at, ts: new Date(at).toISOString(), level, msg: shown, source: `run:${source.split(':')[0]}` };
}
