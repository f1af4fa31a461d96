import { allAddresses, releaseIdleSessions } from '../control/connect.ts';
import { isWithin } from '../system/paths.ts';
import { liveRuns } from '../workspace/planted/watches.ts';

/** The processes whose sessions work in `folder`, once the sessions that are only kept warm there have closed. */
export async function activeRuns(folder: string): Promise<{ pid: number; isService: boolean }[]> {
  await releaseIdleSessions({ folder });
  const runs = liveRuns().filter(({ folders }) => folders.some((mounted) => isWithin(folder, mounted)));
  const services = allAddresses().map(({ pid }) => pid);
  return [...new Set(runs.map(({ pid }) => pid))].map((pid) => ({ pid, isService: services.includes(pid) }));
}
