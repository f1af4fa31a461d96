import { isAlive } from '../store/owners.ts';
import { Failure } from '../system/errors.ts';
import { poll } from '../system/poll.ts';
import { offer } from './ownership.ts';
import { copyToRepeat, type Queue } from './queue.ts';
import type { Run } from './run.ts';

const CANCEL_LIMIT_MS = 30_000;

export const CANCELLED = { state: 'cancelled', error: 'It was cancelled by hand.' } as const;

export function requireRun(queue: Queue, id: number): Run {
  const run = queue.get(id);
  if (run) return run;
  throw new Failure('no-run', `There is no run ${id}.`, { fix: 'Run `codex-devpod runs` for the ids.' });
}

/** Queues a run again, or ends the wait of one that is queued. Gives the id of the queued run. */
export function retryRun(queue: Queue, id: number): number {
  return queue.store.transaction(() => {
    const run = requireRun(queue, id);
    if (run.state === 'queued') {
      queue.store.run('UPDATE runs SET notBefore = 0, postponements = 0, outages = 0 WHERE id = ?', id);
      const { owner } = queue.store.one<{ owner: string | null }>('SELECT owner FROM runs WHERE id = ?', id);
      if (!isAlive(owner)) offer(queue.store, id);
      return id;
    }
    const refuse = (problem: string, fix: string): Failure => new Failure('no-retry', `Run ${id} ${problem}.`, { fix });
    if (run.state === 'skipped') throw refuse('was skipped, so it has no prompt', 'Use `codex-devpod trigger run`.');
    if (run.state === 'running') throw refuse('is running', `To start over, first \`codex-devpod runs cancel ${id}\`.`);
    if (run.state === 'succeeded') throw refuse('succeeded', `Go on with \`codex-devpod runs resume ${id}\`.`);
    refuseIfRepeated(queue, run);
    const retry = Number(queue.add({ ...copyToRepeat(run), isFinal: false }));
    queue.store.run('UPDATE runs SET retryOf = ? WHERE id = ?', id, retry);
    return retry;
  });
}

/** Ends a run, or has the process that owns it do so. Gives the run once it has ended. */
export async function cancelRun(queue: Queue, id: number): Promise<Run> {
  const cancel = (): Run | false => {
    const sql = 'UPDATE runs SET isFinal = 1, isCancelling = 1 WHERE id = ? AND endedAt IS NULL RETURNING owner';
    if (!isAlive(queue.store.get<{ owner: string | null }>(sql, id)?.owner)) queue.finish(id, CANCELLED);
    const run = requireRun(queue, id);
    return run.endedAt !== undefined && run;
  };
  // The owner may die meanwhile, so the run is cancelled anew each time.
  const ended = await poll(() => queue.store.transaction(cancel), { limitMs: CANCEL_LIMIT_MS, everyMs: 100 });
  if (!ended) {
    throw new Failure('not-cancelled', `Run ${id} is marked as cancelled, but its process has not stopped it.`, {
      fix: 'Restart the service, monitor or gateway that runs it.',
    });
  }
  refuseIfRepeated(queue, ended);
  return ended;
}

/** A command must name a run's latest try, since an earlier one no longer matters. */
function refuseIfRepeated(queue: Queue, run: Run): void {
  let latest = run;
  for (let next = queue.retryOf(run); next; next = queue.retryOf(next)) latest = next;
  if (latest === run) return;
  throw new Failure('run-repeated', `Run ${run.id} has been repeated as run ${latest.id} (${latest.state}).`, {
    fix: `Name run ${latest.id} instead.`,
  });
}
