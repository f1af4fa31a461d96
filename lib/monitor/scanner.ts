import { lstatSync, readdirSync, type Stats } from 'node:fs';
import path from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Failure, hasCode, messageOf } from '../system/errors.ts';
import { inspect } from '../system/no-links.ts';
import { type PendingChanges, stampOf } from './changes.ts';
import { Notifier } from './notifier.ts';
import type { WatchScope } from './scope.ts';
import { isBelow, type SeenFiles } from './seen-files.ts';

const ENTRIES_PER_TURN = 500;
const RECORDS_PER_TRANSACTION = 10_000;
const SCAN_EVERY_MS = 5000;
/** The pause after a scan, as a multiple of its CPU time: if every folder has a watch, and if some have none. */
const REST = { watched: 300, polled: 20 };

interface ScannerParts {
  folder: string;
  scope: WatchScope;
  seen: SeenFiles;
  changes: PendingChanges;
  intervalMs: number | undefined;
  signal: AbortSignal;
  onHint: () => void;
  warnOnce: (message: string) => void;
}

/** Whether a file that has no record yet is only to be recorded, and not reported. */
export type Baseline = (file: string, stats: Stats) => boolean;

/** Finds changes by comparing the folder with the store, to keep no list of files in memory. Watches are only hints. */
export class FolderScanner {
  /** When the next whole scan is due, by `performance.now()`. */
  nextScanAt = 0;
  readonly #parts: ScannerParts;
  readonly #notifier: Notifier;
  readonly #directories = new Set<string>();
  #hints = new Set<string>();
  #records: [file: string, stamp: string][] = [];
  #entries = 0;

  constructor(parts: ScannerParts) {
    this.#parts = parts;
    this.#notifier = new Notifier(parts.folder, (entry) => {
      if (entry === '.') this.nextScanAt = 0;
      else if (parts.scope.skips(entry)) return;
      else this.#hints.add(entry);
      parts.onHint();
    });
  }

  /** Follows the hints, or scans everything if a scan is due. A failure makes one due. */
  async refresh(baseline?: Baseline): Promise<void> {
    const { folder } = this.#parts;
    const hints = this.#hints;
    this.#hints = new Set();
    try {
      // A disk that is unplugged has not had its files deleted.
      if (!inspect(folder)?.isDirectory())
        throw new Failure('no-folder', `${folder} is gone, or has become a link.`, { fix: 'Put the folder back.' });
      if (performance.now() >= this.nextScanAt) await this.#scanAll(baseline);
      else for (const entry of hints) await this.#follow(entry);
    } catch (error) {
      this.nextScanAt = 0;
      throw error;
    }
  }

  close(): void {
    this.#notifier.close();
  }

  async #scanAll(baseline: Baseline | undefined): Promise<void> {
    const { folder, intervalMs, warnOnce } = this.#parts;
    const [startedAt, usage] = [performance.now(), process.cpuUsage()];
    this.nextScanAt = Infinity;
    this.#notifier.isShort = false;
    await this.#scan('.', baseline);
    const { user, system } = process.cpuUsage(usage);
    const costMs = Math.min((user + system) / 1000, performance.now() - startedAt);
    const { isShort } = this.#notifier;
    const restMs = intervalMs ?? Math.max(SCAN_EVERY_MS, costMs * (isShort ? REST.polled : REST.watched));
    this.nextScanAt = Math.min(this.nextScanAt, performance.now() + restMs);
    if (isShort)
      warnOnce(
        `The system has too few watches for ${folder}, so some changes are found later, by scans. ` +
          'Raise fs.inotify.max_user_watches with sysctl, or leave folders out with --watch-ignore.',
      );
  }

  async #follow(entry: string): Promise<void> {
    const { folder, scope, changes } = this.#parts;
    if (++this.#entries % ENTRIES_PER_TURN === 0) await this.#pause();
    if (scope.includes(entry)) changes.check(entry);
    if (!this.#directories.has(entry) && !this.#stat(path.join(folder, entry))?.isDirectory()) return;
    const wasShort = this.#notifier.isShort;
    await this.#scan(entry);
    if (this.#notifier.isShort && !wasShort) this.nextScanAt = 0;
  }

  async #scan(top: string, baseline?: Baseline): Promise<void> {
    const { seen } = this.#parts;
    const wasKnown = this.#directories.has(top);
    const found = new Set<string>();
    const unreadable: string[] = [];
    const stack = [top];
    for (let directory = stack.pop(); directory !== undefined; directory = stack.pop()) {
      const names = this.#list(directory, unreadable);
      if (!names) continue;
      found.add(directory);
      await this.#compare(directory, names, stack, baseline);
    }
    for (const directory of seen.directories(top)) {
      if (found.has(directory) || unreadable.some((closed) => isBelow(closed, directory))) continue;
      await this.#compare(directory, [], stack);
    }
    seen.record(this.#records.splice(0));
    if (wasKnown) {
      for (const directory of this.#directories) if (isBelow(top, directory)) this.#directories.delete(directory);
      this.#notifier.release(top, found);
    }
    for (const directory of found) this.#directories.add(directory);
  }

  /** Lists a directory. The watch starts first, so that nothing falls between the listing and the watch. */
  #list(directory: string, unreadable: string[]): string[] | undefined {
    const folder = path.join(this.#parts.folder, directory);
    try {
      if (!inspect(folder)?.isDirectory()) return undefined;
      this.#notifier.watch(directory);
      return readdirSync(folder);
    } catch (error) {
      if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
      unreadable.push(directory);
      this.#parts.warnOnce(`Not watching ${folder}: ${messageOf(error)}`);
      return undefined;
    }
  }

  async #compare(directory: string, names: string[], subfolders: string[], baseline?: Baseline): Promise<void> {
    const { folder, scope, seen, changes, warnOnce } = this.#parts;
    const stamps = seen.within(directory);
    const prefix = directory === '.' ? '' : `${directory}/`;
    for (const name of names) {
      if (++this.#entries % ENTRIES_PER_TURN === 0) await this.#pause();
      const entry = prefix + name;
      const stats = this.#stat(`${folder}/${entry}`);
      if (!stats && name.includes('\uFFFD')) warnOnce(`Not watching ${folder}/${entry}: its name is not UTF-8.`);
      if (stats?.isDirectory() && !scope.skips(entry)) subfolders.push(entry);
      if (!stats?.isFile() || !scope.includes(entry)) continue;
      const before = stamps.get(name);
      stamps.delete(name);
      if (before === undefined && baseline?.(entry, stats)) this.#records.push([entry, stampOf(stats)]);
      else if (before !== stampOf(stats)) changes.check(entry);
    }
    for (const name of stamps.keys()) {
      if (++this.#entries % ENTRIES_PER_TURN === 0) await this.#pause();
      if (scope.includes(prefix + name)) changes.check(prefix + name);
    }
  }

  #stat(entry: string): Stats | undefined {
    try {
      return lstatSync(entry, { throwIfNoEntry: false });
    } catch (error) {
      if (!hasCode(error, 'ENOTDIR', 'ELOOP')) this.#parts.warnOnce(`Not watching ${entry}: ${messageOf(error)}`);
      return undefined;
    }
  }

  async #pause(): Promise<void> {
    if (this.#records.length >= RECORDS_PER_TRANSACTION) this.#parts.seen.record(this.#records.splice(0));
    await nextTurn();
    this.#parts.signal.throwIfAborted();
  }
}
