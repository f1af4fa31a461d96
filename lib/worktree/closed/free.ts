import { existsSync } from 'node:fs';
import { statsOf } from '../../system/files.ts';
import { quoteCommand } from '../../system/quote.ts';
import { exclusively } from '../repository.ts';
import { removeTree } from '../tree.ts';
import { holdOwnGit } from './close.ts';
import { emptyAsRoot, removeVolumes } from './engines.ts';
import { heldAt, PARTS, placesFor, removeEmptyParents, successorOf } from './parts.ts';
import { type Closed, deleteRecord, expiryOf, listClosed, save } from './record.ts';

/** Why a closed worktree must be kept for now, if it must. `isForced` means that the user wants none of it. */
export function reasonToKeep(closed: Closed, isForced: boolean): 'unfinished' | 'recent' | 'unreachable' | undefined {
  const isThere = existsSync(closed.common);
  if (closed.stage === 'closing' || closed.stage === 'restoring') {
    if (isThere || !isForced) return 'unfinished';
  }
  if (isForced || closed.stage === 'freeing') return undefined;
  if (Date.now() < expiryOf(closed)) return 'recent';
  // The record stays while its disk is not mounted, since nothing else would free the parts there later.
  return !isThere && closed.admin && !heldAt(closed, 'admin') ? 'unreachable' : undefined;
}

export async function freeExpired(): Promise<void> {
  for (const closed of listClosed()) if (!reasonToKeep(closed, false)) await freeClosed(closed, false);
}

/** Deletes all that is held of a closed worktree. Gives a sentence for each thing that stays. */
export function freeClosed(listed: Closed, isForced: boolean): Promise<string[]> {
  return exclusively(listed, async () => {
    // The worktree may have been restored while we waited for the lock.
    const closed = listClosed().find(({ id }) => id === listed.id);
    if (!closed || reasonToKeep(closed, isForced)) return [];
    if (!successorOf(closed)) holdOwnGit(closed);
    save(closed, { stage: 'freeing', awaitsOwnGit: false });
    const stuck = await removeParts(closed);
    const volumes = await removeVolumes(closed);
    removeEmptyParents(closed);
    // The engine may be gone for good, so --yes gives its volumes up.
    if (stuck.length === 0 && (volumes.length === 0 || isForced)) deleteRecord(closed);
    else save(closed, { volumes });
    const removal = quoteCommand(['sudo', 'rm', '-rf', ...stuck]);
    return [
      ...(stuck.length > 0 ? [`some files are not yours to remove. Run: ${removal}`] : []),
      ...volumes.map(
        ({ engine, name }) => `its volume is in use, or its engine is down. Run: ${engine} volume rm ${name}`,
      ),
    ];
  });
}

/** Gives the folders that could not be removed. */
async function removeParts(closed: Closed): Promise<string[]> {
  const stuck: string[] = [];
  for (const part of PARTS) {
    for (const place of placesFor(closed, part)) {
      if (removeTree(place)) continue;
      // The objects are links to the repository's own files, which no container may write.
      if (part !== 'objects' && statsOf(place)?.isDirectory()) await emptyAsRoot(closed, place);
      if (!removeTree(place)) stuck.push(place);
    }
  }
  return stuck;
}
