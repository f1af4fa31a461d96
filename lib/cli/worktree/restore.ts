import type { Invocation } from '../../settings/table.ts';
import { note, warn } from '../../system/dialog.ts';
import { adviceOf, Failure } from '../../system/errors.ts';
import { sizeText } from '../../system/wording.ts';
import { heldAt, heldBytes } from '../../worktree/closed/parts.ts';
import {
  type Closed,
  closedIn,
  expiryOf,
  isRestorable,
  isUnfinished,
  KEPT_DAYS,
} from '../../worktree/closed/record.ts';
import { restore } from '../../worktree/closed/restore.ts';
import { settle } from '../../worktree/closed/settle.ts';
import { exclusively, type Repository } from '../../worktree/repository.ts';
import { localTime, printJson } from '../output.ts';
import { printTable } from '../table.ts';
import { repositoryOf } from './select.ts';

const HEADINGS = ['NAME', 'ID', 'CLOSED', 'KEPT UNTIL', 'SIZE'];

export async function run({ options, operands: [wanted] }: Invocation): Promise<number> {
  const repository = repositoryOf(options);
  const settled = await settle(repository);
  if (wanted === undefined) return list(restorableIn(repository), options.json);
  const isWanted = ({ id, name }: Closed): boolean => id === wanted || name.normalize() === wanted.normalize();
  const resumed = settled.find((closed) => closed.stage === 'restoring' && isWanted(closed));
  const target = await exclusively(repository, async () => {
    const restorable = restorableIn(repository);
    // `settleUnfinished` has just finished this very restore.
    if (resumed?.target && !restorable.some(({ id }) => id === resumed.id)) return resumed.target;
    const closed = restorable.find(({ id }) => id === resumed?.id) ?? restorable.find(isWanted);
    if (closed) return restore(closed);
    const names = [...new Set(restorable.map(({ name }) => name))].join(', ');
    throw new Failure('no-such-worktree', `${repository.main} has no closed worktree ${wanted}.`, {
      fix: names ? `Name one of: ${names}.` : `A closed worktree is kept for ${KEPT_DAYS} days, and none is kept now.`,
    });
  });
  if (options.json) printJson({ name: target.name, path: target.folder, branches: target.branches });
  return 0;
}

function restorableIn(repository: Repository): Closed[] {
  return closedIn(repository, (problem) => warn(adviceOf(problem))).filter(isRestorable);
}

function list(restorable: Closed[], isJson = false): number {
  if (isJson) printJson(restorable.map(asJson));
  else if (restorable.length === 0) note('There is no closed worktree to restore.');
  else printTable([HEADINGS, ...restorable.map(cells)], [{ shrinksTo: 12 }, {}, {}, {}, {}]);
  return 0;
}

function cells(closed: Closed): string[] {
  const { name, id, closedAt } = closed;
  return [name, id, localTime(closedAt), localTime(expiryOf(closed)), sizeText(heldBytes(closed))];
}

function asJson(closed: Closed): object {
  return {
    name: closed.name,
    id: closed.id,
    path: closed.folder,
    heldAt: heldAt(closed, 'files') ?? null,
    branches: closed.branches.map(({ name, tip }) => ({ name, commit: tip })),
    volumes: closed.volumes.map(({ name }) => name),
    closedAt: new Date(closed.closedAt).toISOString(),
    keptUntil: new Date(expiryOf(closed)).toISOString(),
    bytes: heldBytes(closed),
    unfinished: isUnfinished(closed),
  };
}
