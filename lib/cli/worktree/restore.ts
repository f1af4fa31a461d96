import { note } from '../../system/dialog.ts';
import { localTime, sizeText } from '../../system/wording.ts';
import { heldAt, heldBytes } from '../../worktree/closed/parts.ts';
import { type Closed, expiryOf, isUnfinished } from '../../worktree/closed/record.ts';
import { restorableIn, restoreByName } from '../../worktree/closed/restore-by-name.ts';
import { settleUnfinished } from '../../worktree/closed/settle.ts';
import type { Invocation } from '../command.ts';
import { printJson } from '../output.ts';
import { printTable } from '../table.ts';
import { repositoryOf } from './select.ts';

const HEADINGS = ['NAME', 'ID', 'CLOSED', 'KEPT UNTIL', 'SIZE'];

export async function run({ options, operands: [wanted] }: Invocation): Promise<number> {
  const repository = repositoryOf(options);
  if (wanted === undefined) {
    await settleUnfinished(repository);
    return list(restorableIn(repository), options.json);
  }
  const target = await restoreByName(repository, wanted);
  if (options.json) printJson({ name: target.name, path: target.folder, branches: target.branches });
  return 0;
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
