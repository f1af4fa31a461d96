import path from 'node:path';
import type { Worker } from '../runs/worker.ts';
import { Failure } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { isWithin } from '../system/paths.ts';
import type { Authorship } from './authorship.ts';
import { type FileChange, type PendingChanges, sizeAfter } from './changes.ts';
import type { MonitorPlan } from './plan.ts';
import { batchTitleOf, promptFor } from './prompt.ts';
import type { WatchScope } from './scope.ts';
import { updateStateFile } from './state-file.ts';

const HOUR_MS = 3_600_000;
const BATCH_LIMIT_CHARACTERS = 2 ** 18;
/** More content than this cannot fit in a batch, and is not read: a character has at most three bytes. */
const BATCH_LIMIT_BYTES = 3 * BATCH_LIMIT_CHARACTERS;
/** Another process may be executing the monitor's run, and sends no event when the run ends. */
const BUSY_POLL_MS = 1000;

interface DispatcherParts {
  worker: Worker;
  plan: MonitorPlan;
  source: string;
  scope: WatchScope;
  changes: PendingChanges;
  authorship: Authorship;
}

/** Turns settled changes into runs, one run at a time. Later changes gather for the next run. */
export class Dispatcher {
  readonly #parts: DispatcherParts;

  constructor(parts: DispatcherParts) {
    this.#parts = parts;
  }

  /** Queues a run if one is due among `waiting`. Gives the milliseconds until it is worth asking again. */
  dispatch(waiting: Iterable<FileChange>): number {
    const { worker, plan, source, authorship } = this.#parts;
    if (worker.queue.store.get('SELECT 1 FROM runs WHERE lane = ? AND endedAt IS NULL', source)) return BUSY_POLL_MS;
    const [now, today] = [performance.now(), Date.now()];
    const settled: FileChange[] = [];
    let [firstDueMs, lastSettlingMs] = [Infinity, 0];
    for (const change of waiting) {
      const settlesInMs = change.stillSince + plan.settleMs - now;
      if (settlesInMs <= 0) settled.push(change);
      lastSettlingMs = Math.max(lastSettlingMs, settlesInMs);
      firstDueMs = Math.min(firstDueMs, Math.max(settlesInMs, authorship.heldUntil(change) - today));
    }
    if (firstDueMs > 0) return firstDueMs;
    // A batch that is not full waits for the files that are still settling, for at most one more `settleMs`.
    const gatheringMs = settled.length < plan.batchFiles ? Math.min(lastSettlingMs, firstDueMs + plan.settleMs) : 0;
    if (gatheringMs > 0) return gatheringMs;
    this.#checkRate();
    this.#submit(settled.sort((a, b) => a.lastAt - b.lastAt));
    return 0;
  }

  /** Marks the files that the agent has certainly written as seen, unless someone else had changed them first. */
  observe(method: string, params: Fields): void {
    const { plan, scope, changes, authorship } = this.#parts;
    const { files = [], since = 0 } = authorship.observe(method, params) ?? {};
    const own = files
      .filter((file) => isWithin(plan.directory, file))
      .map((file) => path.relative(plan.directory, file))
      .filter((file) => scope.includes(file))
      .flatMap((file) => changes.check(file) ?? [])
      .filter(({ firstAt }) => firstAt >= since);
    changes.consume(own);
  }

  #checkRate(): void {
    const { worker, plan, source } = this.#parts;
    const sql = 'SELECT queuedAt FROM runs WHERE source = ? ORDER BY id DESC LIMIT 1 OFFSET ?';
    const oldest = worker.queue.store.get<{ queuedAt: number }>(sql, source, plan.runsPerHour - 1);
    if (!oldest || Math.abs(Date.now() - oldest.queuedAt) >= HOUR_MS) return;
    throw new Failure('too-many-runs', `It has had ${plan.runsPerHour} runs within an hour, so changes wait.`, {
      fix: "If they come from Codex's own output, leave that out with --watch-ignore. Otherwise raise --watch-max-runs.",
    });
  }

  #submit(settled: FileChange[]): void {
    const { worker, plan, source, changes, authorship } = this.#parts;
    const { launch, timeoutMs, retries } = plan;
    for (let most = plan.batchFiles; ; most = Math.ceil(most / 2)) {
      const { events, changes: used } = changes.batch(settled, most);
      if (events.length === 0) return;
      const contentBytes = used.reduce((sum, change) => sum + Math.min(sizeAfter(change), plan.contentBytes), 0);
      if (most > 1 && contentBytes > BATCH_LIMIT_BYTES) continue;
      const doubtful = used.filter((change) => authorship.isDoubtful(change)).map(({ file }) => file);
      const prompt = promptFor(plan, events, new Set(doubtful));
      if (most > 1 && prompt.length > BATCH_LIMIT_CHARACTERS) continue;
      const run = { source, lane: source, title: batchTitleOf(events), prompt, launch, timeoutMs, retries };
      changes.consume(used, (record) =>
        worker.queue.store.transaction(() => (record(), worker.submit({ cause: 'file', ...run }))),
      );
      authorship.begin(used);
      if (plan.stateFile !== undefined) updateStateFile(plan.stateFile, plan.folder, events);
      return;
    }
  }
}
