import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from '../../engines/engine.ts';
import { ENGINES } from '../../engines/engines.ts';
import { ExchangeState, type SideChanges } from '../../git/exchange/progress.ts';
import { identityOf, isStillThere, partsOf, readOrigin } from '../../git/own-git.ts';
import { actFor, caller } from '../../system/caller.ts';
import { warn } from '../../system/dialog.ts';
import { GitSync } from '../../workspace/git-sync.ts';
import { storedCaller } from '../stored-caller.ts';
import type { ExchangedContainer } from './records.ts';

const LOOK_MS = 1000;
/** An open session exchanges within 750 ms of a change. Waiting longer leaves the work to that session. */
const QUIET_MS = 1000;
/** Asking the engine costs more than a look, so the gap between two checks doubles while nothing happens. */
const LOOKS_PER_CHECK = { fewest: 2, most: 30 };
const MOST_FAILED_CHECKS = 3;

/**
 * Keeps one container's git exchanged. Settles once the container has stopped or its folder is gone, and rejects if its
 * engine stays out of reach or `signal` aborts. Between exchanges it only reads the times of files on the host.
 */
export async function followContainer(record: ExchangedContainer, signal: AbortSignal): Promise<void> {
  const { container, ownGit } = record;
  const engine = ENGINES[container.engine]();
  const state = new ExchangeState(ownGit.folder, ownGit.host, partsOf(ownGit.folder).gitDir);
  let handled = '';
  let lastProblem: string | undefined;
  let failedChecks = 0;
  let looksPerCheck = LOOKS_PER_CHECK.fewest;
  for (let looks = 1; ; looks++) {
    await sleep(LOOK_MS, undefined, { signal });
    const changes = state.changes();
    const isNews = changes.digest !== handled && changes.ageMs > QUIET_MS;
    if (isNews && !hasFolders(record)) return;
    const due = isNews ? dueChanges(state) : undefined;
    if (isNews && !due) handled = changes.digest;
    if (!due && looks < looksPerCheck) continue;
    looks = 0;
    looksPerCheck = due ? LOOKS_PER_CHECK.fewest : Math.min(looksPerCheck * 2, LOOKS_PER_CHECK.most);

    const status = await engine.inspect(container.id).then(
      (found) => found?.state ?? 'removed',
      (error: unknown) => (++failedChecks < MOST_FAILED_CHECKS ? undefined : Promise.reject(error as Error)),
    );
    if (status !== undefined) failedChecks = 0;
    if (status === undefined || status === 'paused' || status === 'restarting') continue;
    if (status !== 'running' || !hasFolders(record)) return;
    if (!due) continue;
    // An exchange that fails is tried again at the next change.
    handled = due.digest;
    const problem = await exchange(record, engine, () => state.mayHaveReachedHost(due));
    if (problem && problem !== lastProblem) warn(problem);
    lastProblem = problem;
  }
}

/** A session may have exchanged since the state was loaded. */
function dueChanges(state: ExchangeState): SideChanges | undefined {
  state.load();
  const changes = state.changes();
  return changes.host || changes.workspace ? changes : undefined;
}

function hasFolders({ ownGit, identity }: ExchangedContainer): boolean {
  const origin = identityOf(ownGit.folder) === identity ? readOrigin(ownGit.folder) : undefined;
  return origin !== undefined && isStillThere(origin) && existsSync(origin.top);
}

/**
 * Says what went wrong, if anything did. The guard cannot tell who wrote a file, so it looks only if work has come from
 * the container, and not after the user's own.
 */
function exchange(
  record: ExchangedContainer,
  engine: Engine,
  hasBroughtWork: () => boolean,
): Promise<string | undefined> {
  const { key, name, container, ownGit } = record;
  const { job, user } = caller();
  // A caller holds on to its notices, so each exchange gets a new one.
  return actFor(storedCaller(record.variables, job.ended, user.warn), async () => {
    const link = engine.link(container.id, container.user);
    const problem = await new GitSync(ownGit, () => link).finish().finally(() => link.close());
    if (!hasBroughtWork()) return problem;
    const { inspectBetweenRuns } = await import('../../workspace/planted/between-runs.ts');
    await inspectBetweenRuns(key, {
      name,
      open: async () => ({
        binds: (await engine.inspect(container.id))?.binds,
        link: engine.link(container.id, container.user),
      }),
    });
    return problem;
  });
}
