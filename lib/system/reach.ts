import { readlinkSync, realpathSync } from 'node:fs';
import { ifPossible } from './if-possible.ts';
import { hostPath, isWithin } from './paths.ts';
import path from 'node:path';

const MOST_LINKS = 40;

/** Whether `file`, or a folder or link on the way to it, is in `folder`. If so, a writer there can replace `file`. */
export function isReachableFrom(folder: string, file: string): boolean {
  const root = realOrGiven(folder);
  const names = hostPath(file).split(path.sep);
  let current: string = path.sep;
  for (let name = names.shift(), links = 0; name !== undefined; name = names.shift()) {
    const next = path.join(current, name);
    if (isWithin(root, next)) return true;
    const target = links < MOST_LINKS ? targetOf(next) : undefined;
    if (target === undefined) current = realOrGiven(next);
    else {
      links += 1;
      names.unshift(...target.split(path.sep));
      if (path.isAbsolute(target)) current = path.sep;
    }
    if (isWithin(root, current)) return true;
  }
  return false;
}

function targetOf(link: string): string | undefined {
  return ifPossible(() => readlinkSync(link));
}

/** The native call also gives the letter case that the disk has. */
function realOrGiven(file: string): string {
  return ifPossible(() => realpathSync.native(file)) ?? hostPath(file);
}
