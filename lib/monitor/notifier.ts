import { type FSWatcher, watch } from 'node:fs';
import path from 'node:path';
import { hasCode } from '../system/errors.ts';
import { isBelow } from './seen-files.ts';

/**
 * Node does not tell when the kernel's queue overflows, but it then delivers the whole queue, 16,384 events by default,
 * in one go. All the watches of a process share that queue.
 */
const SUSPICIOUS_BURST = 1000;
const notifiers = new Set<Notifier>();
let burst = 0;

/** On macOS one recursive watch is cheap, and many separate watches are slow. */
const IS_RECURSIVE = process.platform === 'darwin';

/** Watches folders, not files, and reports each path that may have changed. `.` means that anything may have. */
export class Notifier {
  /** Whether the system has refused a watch since the flag was last cleared. */
  isShort = false;
  readonly #folder: string;
  readonly #hint: (entry: string) => void;
  readonly #watchers = new Map<string, FSWatcher>();

  constructor(folder: string, hint: (entry: string) => void) {
    this.#folder = folder;
    this.#hint = hint;
    notifiers.add(this);
  }

  /** Replaces any earlier watch, which would stay with the folder that had this name before. */
  watch(directory: string): void {
    if (IS_RECURSIVE && directory !== '.') return;
    const earlier = this.#watchers.get(directory);
    try {
      const watcher = watch(path.join(this.#folder, directory), { recursive: IS_RECURSIVE }, (_, name) => {
        if (burst++ === 0) setImmediate(() => (burst = 0));
        if (burst === SUSPICIOUS_BURST) for (const notifier of notifiers) notifier.#hint('.');
        this.#hint(path.join(directory, name ?? '.'));
      });
      watcher.on('error', () => this.#hint(directory));
      this.#watchers.set(directory, watcher);
    } catch (error) {
      if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) this.isShort = true;
    }
    earlier?.close();
  }

  /** Ends the watches from `top` down, except those in `kept`. */
  release(top: string, kept = new Set<string>()): void {
    for (const [directory, watcher] of this.#watchers) {
      if (kept.has(directory) || !isBelow(top, directory)) continue;
      watcher.close();
      this.#watchers.delete(directory);
    }
  }

  close(): void {
    notifiers.delete(this);
    this.release('.');
  }
}
