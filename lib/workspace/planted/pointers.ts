import path from 'node:path';
import { hostPath } from '../../system/paths.ts';
import type { RawPath } from '../../system/raw-path.ts';
import { type EntryContent, readEntry, rawStatsOf } from './entries.ts';

const MOST_LINKS = 40;
/** Stands for a path through `/proc` or `/dev`, which leads elsewhere for git than for us. */
const UNKNOWABLE = '/dev/null';

/** The path in a file that holds one, as git reads it. */
export function pathIn(entry: EntryContent | undefined): RawPath | undefined {
  if (entry?.type !== 'file') return undefined;
  let end = entry.content.length;
  while (end > 0 && '\r\n'.includes(entry.content.charAt(end - 1))) end--;
  return entry.content.slice(0, end).split('\0', 1)[0];
}

/** The path in a `.git` file. */
export function pointerIn(entry: EntryContent | undefined): RawPath | undefined {
  return /^gitdir: (.*)/s.exec(pathIn(entry) ?? '')?.[1];
}

/** Resolves a path as the system does, from a folder that has no link in it. Undefined if `mayFollow` refuses a link. */
export function resolveLinks(
  folder: RawPath,
  name: RawPath,
  mayFollow: (link: RawPath) => EntryContent | undefined,
): RawPath | undefined {
  let place = path.isAbsolute(name) ? '/' : folder;
  const parts = name.split('/').reverse();
  let links = 0;
  for (let part = parts.pop(); part !== undefined; part = parts.pop()) {
    const next = hostPath(place, part);
    if (/^\/(proc|dev|\.vol)$/i.test(next) && parts.at(-1) !== 'shm') return UNKNOWABLE;
    if (next.length > 8192 || links > MOST_LINKS) return UNKNOWABLE;
    if (!rawStatsOf(next)?.isSymbolicLink()) {
      place = next;
      continue;
    }
    const link = mayFollow(next);
    if (link?.type !== 'link') return undefined;
    links++;
    if (path.isAbsolute(link.content)) place = '/';
    parts.push(...link.content.split('/').reverse());
  }
  return place;
}

/** Whether the file `name` in `folder` holds a path that leads to `destination`. */
export function leadsTo(folder: RawPath, name: '.git' | 'gitdir', destination: RawPath): boolean {
  const named = (name === '.git' ? pointerIn : pathIn)(readEntry(path.join(folder, name)));
  return named !== undefined && resolveLinks(folder, named, readEntry) === destination;
}
