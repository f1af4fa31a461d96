import { AsyncResource } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { isWorkspaceStopped } from '../bridge/remote/outage.ts';
import { endStrays, findStrays, type Stray } from '../bridge/remote/strays.ts';
import { selectWorkspace } from '../runtimes/select.ts';
import type { SessionPool } from '../session/pool/pool.ts';
import { actFor, newJobEnd } from '../system/caller.ts';
import type { Cleanup } from '../system/cleanup.ts';
import type { Duty } from './resident.ts';
import { storedCaller } from './stored-caller.ts';

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;

/**
 * Ends the exec-servers that are waiting for a host which will not be back: those of a killed process, and of a session
 * that closed during an outage. It tries for as long as the workspace would wait.
 */
export function strayDuty(sessions: SessionPool, cleanup: Cleanup): Duty {
  const pursued = new Set<string>();
  const end = newJobEnd();
  const look = AsyncResource.bind(() => {
    for (const stray of end.signal.aborted ? [] : findStrays()) {
      if (pursued.has(stray.file)) continue;
      pursued.add(stray.file);
      void actFor(storedCaller(stray.variables, end.signal), () => pursue(stray, end.signal))
        .catch(() => undefined)
        .finally(() => pursued.delete(stray.file));
    }
  });
  look();
  sessions.on('closed', () => look());
  cleanup.add(() => end.abort());
  return { isBusy: () => pursued.size > 0, retire: () => end.abort() };
}

async function pursue(stray: Stray, signal: AbortSignal): Promise<void> {
  const isLeft = (): boolean => findStrays().some(({ file }) => file === stray.file);
  for (let waitMs = FIRST_RETRY_MS; Date.now() < stray.strayedAt + stray.pursuitMs && isLeft(); waitMs *= 2) {
    if (await isSettled(stray)) return;
    await sleep(Math.min(waitMs, LONGEST_RETRY_MS), undefined, { signal });
  }
}

/** False if another try may do better. */
async function isSettled({ workspace: key, request }: Stray): Promise<boolean> {
  try {
    const { link } = await (await selectWorkspace(request)).open({ mayStart: false });
    await endStrays({ key, request }, link).finally(() => link.close());
    return true;
  } catch (error) {
    return isWorkspaceStopped(error);
  }
}
