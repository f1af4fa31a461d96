import { warn } from '../../system/dialog.ts';
import { keepNotice } from '../notices.ts';
import { type InspectedTarget, Inspector } from './inspector.ts';
import { storedReach } from './reach.ts';
import { hasKilledRuns, isWatched } from './watches.ts';

/**
 * Inspects a workspace's folders once, for an exchange that no session ran. It lists no run, so the workspace does not
 * look in use. What it finds waits for the next terminal.
 */
export async function inspectBetweenRuns(key: string, target: InspectedTarget): Promise<void> {
  const reach = storedReach(key);
  if (!reach) return;
  const inspector = new Inspector(target, (message) => {
    keepNotice(message);
    warn(message);
  });
  // A change to the project's own files is accepted here, so a run that was to report it no longer can.
  const reportsAll = isWatched(reach) || hasKilledRuns(key);
  await inspector.inspectQuietly({ reach, isNewGround: () => false, unwatchedUntil: Infinity, reportsAll });
  inspector.save();
}
