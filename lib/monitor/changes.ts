import type { Stats } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../system/errors.ts';
import { inspect } from '../system/no-links.ts';
import type { SeenFiles } from './seen-files.ts';

/** How a file differs from its record in the store. An undefined stamp means that there is no file. */
export interface FileChange {
  file: string;
  before: string | undefined;
  stamp: string | undefined;
  /** The first and the latest time that the file changed, by the file system's clock. */
  firstAt: number;
  lastAt: number;
  /** Since when the file has had this stamp, by `performance.now()`. */
  stillSince: number;
}

export interface FileEvent {
  action: 'created' | 'modified' | 'renamed' | 'deleted';
  file: string;
  oldFile?: string;
  at: number;
}

/** Identifies a version of a file. A rename keeps the stamp, which is how renames are recognised. */
export function stampOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs}`;
}

/** The size that a change leaves its file with. */
export function sizeAfter({ stamp }: FileChange): number {
  return Number(stamp?.split(' ')[1] ?? 0);
}

/** The differences between the folder and the store. A crash loses none, as the next scan finds them again. */
export class PendingChanges {
  readonly waiting = new Map<string, FileChange>();
  readonly #folder: string;
  readonly #seen: SeenFiles;

  constructor(folder: string, seen: SeenFiles) {
    this.#folder = folder;
    this.#seen = seen;
  }

  /** Looks at a file now. The result is the same object as before for as long as the file stays as it is. */
  check(file: string): FileChange | undefined {
    const earlier = this.waiting.get(file);
    const before = this.#seen.stampOf(file);
    let stamp = before;
    let stats: Stats | undefined;
    try {
      stats = inspect(path.join(this.#folder, file));
      stamp = stats?.isFile() ? stampOf(stats) : undefined;
    } catch (error) {
      // A file that we may not look at has not been deleted.
      if (!hasCode(error, 'EACCES', 'EPERM', 'ENAMETOOLONG')) throw error;
    }
    if (stamp === before) return void this.waiting.delete(file);
    if (earlier && earlier.stamp === stamp) return earlier;
    const lastAt = stats?.ctimeMs ?? Date.now();
    const change = { file, before, stamp, firstAt: earlier?.firstAt ?? lastAt, lastAt, stillSince: performance.now() };
    this.waiting.set(file, change);
    return change;
  }

  /** Records changes as dealt with. `use` can wrap the write in a transaction of its own. */
  consume(changes: FileChange[], use: (record: () => void) => void = (record) => record()): void {
    use(() => this.#seen.record(changes.map(({ file, stamp }) => [file, stamp])));
    for (const { file } of changes) this.waiting.delete(file);
  }

  /** The first `most` events among settled changes. Each file is checked again, in case a notification was lost. */
  batch(settled: FileChange[], most: number): { events: FileEvent[]; changes: FileChange[] } {
    const departures = new Map<string | undefined, FileChange>();
    const arrivals = new Map<string | undefined, FileChange>();
    for (const change of this.waiting.values()) {
      if (change.stamp === undefined) departures.set(change.before, change);
      else arrivals.set(change.stamp, change);
    }
    const events: FileEvent[] = [];
    const taken = new Set<FileChange>();
    for (const change of settled) {
      if (events.length === most) break;
      if (taken.has(change)) continue;
      const other = change.stamp === undefined ? arrivals.get(change.before) : departures.get(change.stamp);
      const parts = other && !taken.has(other) ? [change, other] : [change];
      if (parts.some((part) => this.check(part.file) !== part)) continue;
      for (const part of parts) taken.add(part);
      events.push(eventOf(change, parts[1]));
    }
    return { events, changes: [...taken] };
  }
}

function eventOf(change: FileChange, other: FileChange | undefined): FileEvent {
  const { file, before, stamp, lastAt: at } = change;
  if (!other)
    return { action: stamp === undefined ? 'deleted' : before === undefined ? 'created' : 'modified', file, at };
  const [from, to] = stamp === undefined ? [change, other] : [other, change];
  return { action: 'renamed', file: to.file, oldFile: from.file, at };
}
