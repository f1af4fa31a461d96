import path from 'node:path';
import type { Store } from '../store/database.ts';

/** What one monitor has dealt with: a stamp for each file, by its path below the folder. The top is `.`. */
export class SeenFiles {
  readonly #store: Store;
  readonly #monitor: number;

  constructor(store: Store, monitor: number) {
    this.#store = store;
    this.#monitor = monitor;
  }

  stampOf(file: string): string | undefined {
    const sql = 'SELECT stamp FROM seenFiles WHERE monitor = ? AND directory = ? AND name = ?';
    return this.#store.get<{ stamp: string }>(sql, ...this.#key(file))?.stamp;
  }

  /** The stamps of one directory's files, by name. */
  within(directory: string): Map<string, string> {
    const sql = 'SELECT name, stamp FROM seenFiles WHERE monitor = ? AND directory = ?';
    const rows = this.#store.all<{ name: string; stamp: string }>(sql, this.#monitor, directory);
    return new Map(rows.map(({ name, stamp }) => [name, stamp]));
  }

  /** The directories that hold seen files, from `top` down. */
  directories(top: string): string[] {
    const sql = 'SELECT DISTINCT directory FROM seenFiles WHERE monitor = ?';
    // `0` is the character after `/`.
    const [range, bounds] = top === '.' ? ['', []] : [' AND directory >= ? AND directory < ?', [top, `${top}0`]];
    const rows = this.#store.all<{ directory: string }>(sql + range, this.#monitor, ...bounds);
    return rows.map(({ directory }) => directory).filter((directory) => isBelow(top, directory));
  }

  /** An undefined stamp records that the file is gone. */
  record(files: [file: string, stamp: string | undefined][]): void {
    const forget = 'DELETE FROM seenFiles WHERE monitor = ? AND directory = ? AND name = ?';
    if (files.length === 0) return;
    this.#store.transaction(() => {
      for (const [file, stamp] of files) {
        if (stamp === undefined) this.#store.run(forget, ...this.#key(file));
        else this.#store.run('INSERT OR REPLACE INTO seenFiles VALUES (?, ?, ?, ?)', ...this.#key(file), stamp);
      }
    });
  }

  #key(file: string): unknown[] {
    return [this.#monitor, path.dirname(file), path.basename(file)];
  }
}

export function isBelow(top: string, entry: string): boolean {
  return top === '.' || entry === top || entry.startsWith(`${top}/`);
}
