import { readdirSync, type Stats } from 'node:fs';
import path from 'node:path';
import { statsOf } from '../../system/files.ts';
import { ancestors } from '../../system/paths.ts';
import { folded, onDisk, type RawPath, toRaw } from '../../system/raw-path.ts';
import { type Change, NO_FILE, SUBMODULE } from './changes.ts';

/** What git does not track and the changes would destroy. Git overwrites an ignored file, such as `.env`, unasked. */
export function inTheWay(top: string, changes: Change[]): RawPath[] {
  const pathOf = (file: RawPath): string | Buffer => onDisk(`${toRaw(top)}/${file}`);
  const stats = (file: RawPath): Stats | undefined => statsOf(pathOf(file));
  const gone = changes.filter(({ before, after }) => after === NO_FILE && before !== SUBMODULE);
  const removed = new Set(gone.map(({ file }) => file));
  const spellings = new Map([...removed].map((file) => [folded(file), file]));
  // On a disk that ignores letter case, a renamed file is in its own way.
  const isRemoved = (file: RawPath): boolean => {
    const twin = spellings.get(folded(file));
    return removed.has(file) || (twin !== undefined && stats(twin)?.ino === stats(file)?.ino);
  };
  const holdsUntracked = (file: RawPath): boolean =>
    stats(file)?.isDirectory()
      ? readdirSync(pathOf(file), 'latin1').some((name) => holdsUntracked(`${file}/${name}`))
      : stats(file) !== undefined && !isRemoved(file);

  return changes.flatMap(({ file, before, after }) => {
    const isNew = before === NO_FILE || (before === SUBMODULE && after !== SUBMODULE && after !== NO_FILE);
    if (!isNew) return [];
    const above = ancestors(path.dirname(file)).slice(0, -1).reverse();
    const blocker = above.find((folder) => stats(folder)?.isDirectory() === false);
    return holdsUntracked(blocker ?? file) ? [blocker ?? file] : [];
  });
}
