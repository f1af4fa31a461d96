import { shown } from '../system/printable.ts';
import { ExchangeState } from './exchange/progress.ts';
import { hostLocation, partsOf, readOrigin } from './own-git.ts';

/** One line for each kind of work that the own git directory in `folder` may have and the host's may lack. */
export function unexchangedWork(folder: string): string[] {
  const origin = readOrigin(folder);
  if (!origin) return [];
  const state = new ExchangeState(folder, hostLocation(origin), partsOf(folder).gitDir);
  const operations = state.operations().filter(({ side }) => side === 'workspace');
  return [
    ...operations.map(({ what, folder: where }) => `${what} in ${shown(where)}`),
    ...(state.changes().workspace ? ['changes since the last exchange'] : []),
  ];
}
