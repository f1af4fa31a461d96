import type { Store } from '../store/database.ts';
import { type Run, runFromRow, type RunRow } from './run.ts';

const KEPT_MS = 90 * 24 * 3_600_000;
const KEPT_RUNS = 1_000_000;
const KEPT_BYTES = 2 ** 30;
const PRUNED_AT_ONCE = 2000;
/** A run can hold megabytes, so few are read at a time, or dropped before the size is measured again. */
const SMALL_BATCH = 50;

interface RunFilter {
  source?: string;
  workspaceKey?: string;
  state?: Run['state'];
  /** Only runs with a lower id: the next page. */
  before?: number;
  limit: number;
}

/** Latest first. */
export function listRuns(store: Store, { limit, before = Number.MAX_SAFE_INTEGER, ...wanted }: RunFilter): Run[] {
  const columns = (['source', 'state', 'workspaceKey'] as const).filter((column) => wanted[column] !== undefined);
  const conditions = ['id < ?', ...columns.map((column) => `${column} = ?`)].join(' AND ');
  const values = columns.map((column) => wanted[column]);
  return store
    .all<RunRow>(`SELECT * FROM runs WHERE ${conditions} ORDER BY id DESC LIMIT ?`, before, ...values, limit)
    .map(runFromRow);
}

/** Like `listRuns`, for more runs than should be in memory at once. */
export function* eachRun(store: Store, filter: RunFilter): Generator<Run> {
  for (let { limit: left, before } = filter; left > 0; left -= SMALL_BATCH) {
    const runs = listRuns(store, { ...filter, before, limit: Math.min(left, SMALL_BATCH) });
    yield* runs;
    if (runs.length < SMALL_BATCH) return;
    before = runs.at(-1)?.id;
  }
}

/** A run as it is shown to users and clients. */
export function runRecordOf(run: Run): object {
  const { id, cause, source, title, state, prompt, inputTokens, cachedInputTokens, outputTokens } = run;
  const time = (at: number | undefined): string | null => (at === undefined ? null : new Date(at).toISOString());
  return {
    id,
    cause,
    source,
    title,
    workspace: run.launch.name,
    state,
    prompt,
    answer: run.answer ?? null,
    error: run.error ?? null,
    declined: run.declined ?? [],
    conversationId: run.conversationId ?? null,
    retryOf: run.retryOf ?? null,
    queuedAt: time(run.queuedAt),
    nextTryAt: time(state === 'queued' && run.notBefore > Date.now() ? run.notBefore : undefined),
    startedAt: time(run.startedAt),
    endedAt: time(run.endedAt),
    usage: inputTokens === undefined ? null : { inputTokens, cachedInputTokens, outputTokens },
  };
}

/** Drops one batch of the oldest finished runs that are past a limit. A task keeps its own. True if there may be more. */
export function pruneHistory(store: Store, now = Date.now(), keptBytes = KEPT_BYTES): boolean {
  const { lastId, bytes } = store.one<{ lastId: number | null; bytes: number }>(
    `SELECT (SELECT max(id) FROM runs) AS lastId, (page_count - freelist_count) * page_size AS bytes
     FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  );
  const [batch, keptRuns] = bytes > keptBytes ? [SMALL_BATCH, 100] : [PRUNED_AT_ONCE, KEPT_RUNS];
  const { changes } = store.run(
    `DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE endedAt IS NOT NULL AND cause != 'task'
       ORDER BY id LIMIT ${batch})
     AND (endedAt < ? OR id <= ?)`,
    now - KEPT_MS,
    (lastId ?? 0) - keptRuns,
  );
  return changes === batch;
}
