import { isAlive } from '../store/owners.ts';
import { Failure } from '../system/errors.ts';
import { againOf, type Queue } from './queue.ts';
import type { Run } from './run.ts';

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
      return id;
    }
    const refuse = (problem: string, fix: string): Failure => new Failure('no-retry', `Run ${id} ${problem}.`, { fix });
    if (run.state === 'skipped') throw refuse('was skipped, so it has no prompt', 'Use `codex-devpod trigger run`.');
    if (run.state === 'running') throw refuse('is running', `To start over, first \`codex-devpod runs cancel ${id}\`.`);
    if (run.state === 'succeeded') throw refuse('succeeded', `Go on with \`codex-devpod runs resume ${id}\`.`);
    refuseIfRepeated(queue, run);
    const retry = Number(queue.add({ ...againOf(run), isFinal: false }));
    queue.store.run('UPDATE runs SET retryOf = ? WHERE id = ?', id, retry);
    return retry;
  });
}

/** Ends a run, or asks the living process that has it to do so. Gives the run as it is now. */
export function cancelRun(queue: Queue, id: number): Run {
  return queue.store.transaction(() => {
    const sql = 'UPDATE runs SET isFinal = 1, isCancelling = 1 WHERE id = ? AND endedAt IS NULL RETURNING owner';
    const owner = queue.store.get<{ owner: string | null }>(sql, id)?.owner;
    if (!owner || !isAlive(owner)) queue.finish(id, CANCELLED);
    return requireRun(queue, id);
  });
}

/** So that a command is aimed at the try that counts. */
export function refuseIfRepeated(queue: Queue, run: Run): void {
  let latest = run;
  for (let next = queue.retryOf(run); next; next = queue.retryOf(next)) latest = next;
  if (latest === run) return;
  throw new Failure('run-repeated', `Run ${run.id} has been repeated as run ${latest.id} (${latest.state}).`, {
    fix: `Name run ${latest.id} instead.`,
  });
}
