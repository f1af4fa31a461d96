import { warn } from '../../system/dialog.ts';
import { Failure } from '../../system/errors.ts';
import { printable } from '../../system/printable.ts';
import { fromRaw } from '../../system/raw-path.ts';
import type { Allowance, SideState } from '../exchange/objects.ts';

/** The most that one turn may add or change. */
export const WORK_LIMITS = { bytes: 2 ** 30, files: 250_000 };

const OBJECT_ID = /^[\da-f]{40,64}$/;

/** What one repository has: the commits that its files build on, and the tree of those files. */
export interface Found {
  parents: [head: string, ...merging: string[]];
  tree: string;
}

/** Makes a tree of a repository's files. The index `entries`, and the `.gitmodules` of `modulesFrom`, override them. */
export async function readFiles({ side }: SideState, entries: string, modulesFrom = ''): Promise<Found> {
  const listing = ['print_files', String(WORK_LIMITS.bytes), String(WORK_LIMITS.files), modulesFrom];
  const said = await side.run([['print_position'], listing], { input: entries });
  const [position = '', tree = '', ...refused] = said.trimEnd().split('\n');
  if (tree === 'too-large') throw tooLarge();
  if (tree === 'too-many') throw tooMany();
  if (refused.length > 0) warn(`Some files are left out:\n${printable(fromRaw(refused.join('\n')))}`);
  return { parents: parentsIn(position), tree: checkedId(tree) };
}

export async function readParents({ side }: SideState): Promise<Found['parents']> {
  return parentsIn(await side.run([['print_position']]));
}

export function newAllowance(): Allowance {
  return { bytes: WORK_LIMITS.bytes, exceeded: tooLarge };
}

export function tooMany(): Failure {
  return tooLarge(`changes more than ${WORK_LIMITS.files} files`);
}

export function tooLarge(problem = `adds more than ${WORK_LIMITS.bytes / 2 ** 30} GiB`): Failure {
  return new Failure('too-large', `The work ${problem}, so it was not taken.`, {
    fix: 'Have those files deleted or added to .gitignore, and taken out of any commit.',
  });
}

function parentsIn(position: string): Found['parents'] {
  const [head = '', ...merging] = position.trim().split(' ');
  return [checkedId(head), ...merging.slice(0, 1).map(checkedId)];
}

function checkedId(text: string): string {
  if (OBJECT_ID.test(text)) return text;
  throw new Failure('git-failed', 'Git in the workspace gave no id.', { fix: 'Have the agent repair it.' });
}
