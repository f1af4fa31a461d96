import { existsSync } from 'node:fs';
import type { Sweep } from '../../provision/clean.ts';
import { localTime, sizeText } from '../../system/wording.ts';
import { freeClosed, reasonToKeep } from '../../worktree/closed/free.ts';
import { heldBytes } from '../../worktree/closed/parts.ts';
import { type Closed, expiryOf, listClosed } from '../../worktree/closed/record.ts';
import { settleUnfinished } from '../../worktree/closed/settle.ts';

/** The part of `clean` that shows and frees the closed worktrees of every repository. */
export async function sweepClosed(sweep: Sweep, isForced: boolean): Promise<void> {
  const repositories = new Map(listClosed().map((closed) => [closed.common, closed]));
  for (const [common, repository] of repositories)
    if (!sweep.isDryRun && existsSync(common)) await settleUnfinished(repository);
  for (const closed of listClosed(({ message, fix }) => sweep.kept.push(`${message} ${fix}`))) {
    const what = titleOf(closed);
    const bytes = heldBytes(closed);
    const reason = reasonToKeep(closed, isForced);
    if (reason) {
      const why = {
        unfinished: `${closed.stage} it is not finished`,
        recent: `it is held until ${localTime(expiryOf(closed))}. To free it now, add --yes`,
        unreachable: 'its repository is gone. If that is for good, add --yes',
      };
      sweep.kept.push(`${what}, ${sizeText(bytes)}: ${why[reason]}`);
    } else if (sweep.isDryRun) sweep.count(what, bytes);
    else {
      const problems = await freeClosed(closed, isForced);
      const freed = bytes - heldBytes(closed);
      if (freed > 0 || problems.length === 0) sweep.count(what, freed);
      sweep.kept.push(...problems.map((problem) => `${what}: ${problem}`));
    }
  }
}

function titleOf({ name, main, admin, volumes: { length } }: Closed): string {
  const what = admin ? `The closed worktree ${name}` : `What an earlier worktree ${name} left`;
  return `${what} of ${main}${length > 0 ? ` (and ${length} ${length === 1 ? 'volume' : 'volumes'})` : ''}`;
}
