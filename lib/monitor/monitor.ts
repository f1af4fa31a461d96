import path from 'node:path';
import type { Run } from '../runs/run.ts';
import type { Worker } from '../runs/worker.ts';
import { Holder } from '../store/holders.ts';
import { warn } from '../system/dialog.ts';
import { adviceOf, messageOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import { withoutRepeats } from '../system/without-repeats.ts';
import { Authorship, type WriteWindow } from './authorship.ts';
import { baselineOf } from './baseline.ts';
import { PendingChanges } from './changes.ts';
import { Dispatcher } from './dispatcher.ts';
import { ignoredAmong } from './ignored.ts';
import type { MonitorPlan } from './plan.ts';
import { findMonitor, type MonitorRow, monitorSourceOf } from './registry.ts';
import { FolderScanner } from './scanner.ts';
import { WatchScope } from './scope.ts';
import { SeenFiles } from './seen-files.ts';

const RETRY_MS = 2000;
const LONGEST_SLEEP_MS = 5000;
/** The pause after a step, as a multiple of the step's time, so that a busy folder cannot keep the process busy. */
const REST = 2;
const LONGEST_REST_MS = 100;
const MOST_WARNINGS = 20;

/** Watches one folder that this process has claimed. */
export class Monitor {
  /** Settles when the first scan is complete. */
  readonly ready: Promise<void>;
  /** Settles when the monitor is closed or removed; or, with `isOnce`, when the first scan's changes have run. */
  readonly done: Promise<void>;
  readonly #worker: Worker;
  readonly #plan: MonitorPlan;
  readonly #row: MonitorRow;
  readonly #changes: PendingChanges;
  readonly #authorship: Authorship;
  readonly #scanner: FolderScanner;
  readonly #dispatcher: Dispatcher;
  readonly #holder: Holder;
  readonly #letGo: () => void;
  readonly #closing = new AbortController();
  readonly #warnOnce = withoutRepeats(warn, MOST_WARNINGS);
  #markReady: () => void = () => undefined;
  #wake: () => void = () => undefined;
  #isScanned = false;
  /** With `isOnce`: the files that the first scan found changed. */
  #only: Set<string> | undefined;
  #latestRun = { id: 0, isOurs: false };

  constructor(worker: Worker, plan: MonitorPlan, row: MonitorRow, { isOnce = false } = {}) {
    const { folder, template, stateFile, intervalMs } = plan;
    const ownFiles = ['file' in template ? template.file : undefined, stateFile].flatMap((file) =>
      file === undefined ? [] : path.relative(folder, file),
    );
    const scope = new WatchScope(plan.globs, ownFiles);
    const seen = new SeenFiles(worker.queue.store, row.id);
    const changes = new PendingChanges(folder, seen);
    this.#worker = worker;
    this.#plan = plan;
    this.#row = row;
    this.#changes = changes;
    const authorship = (this.#authorship = new Authorship(JSON.parse(row.spells) as WriteWindow[]));
    this.#dispatcher = new Dispatcher({ worker, plan, source: monitorSourceOf(row), scope, changes, authorship });
    this.#scanner = new FolderScanner({
      folder,
      scope,
      seen,
      changes,
      intervalMs,
      signal: this.#closing.signal,
      onHint: () => this.#wake(),
      warnOnce: this.#warnOnce,
    });
    this.#holder = new Holder(worker.queue.store);
    this.#holder.take(monitorSourceOf(row));
    this.#letGo = worker.bridges.hold(plan.launch);
    worker.on('progress', this.#onProgress).on('ended', this.#onEnded);
    this.ready = new Promise((resolve) => (this.#markReady = resolve));
    this.done = this.#watch(isOnce);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#wake();
    await this.done.catch(() => undefined);
    this.#worker.off('progress', this.#onProgress).off('ended', this.#onEnded);
    this.#scanner.close();
    this.#letGo();
    this.#holder.dropAll();
    this.#worker.queue.store.run('UPDATE monitors SET owner = NULL, problem = NULL WHERE id = ?', this.#row.id);
  }

  async #watch(isOnce: boolean): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      const startedAt = performance.now();
      let waitMs = RETRY_MS;
      try {
        if (findMonitor(this.#worker.queue.store, this.#plan.folder)?.id !== this.#row.id) return;
        const dueInMs = await this.#step(isOnce);
        this.#report(null);
        if (isOnce && dueInMs === Infinity) return;
        waitMs = Math.min(dueInMs, this.#scanner.nextScanAt - performance.now(), LONGEST_SLEEP_MS);
      } catch (error) {
        if (this.#closing.signal.aborted) return;
        if (isOnce) throw error;
        this.#report(adviceOf(error));
      }
      const restMs = Math.min((performance.now() - startedAt) * REST, LONGEST_REST_MS);
      const timer = setTimeout(this.#wake, Math.max(0, Math.ceil(waitMs)));
      await Promise.all([woken, new Promise((resolve) => setTimeout(resolve, restMs))]);
      clearTimeout(timer);
    }
  }

  async #step(isOnce: boolean): Promise<number> {
    if (!this.#isScanned) {
      const { id, scannedGlobs, chosenAt } = this.#row;
      await this.#scanner.refresh(baselineOf(this.#plan, scannedGlobs, chosenAt));
      const sql = 'UPDATE monitors SET scannedGlobs = ? WHERE id = ?';
      this.#worker.queue.store.run(sql, JSON.stringify(this.#plan.globs), id);
      this.#isScanned = true;
      if (isOnce) this.#only = this.#dueFiles();
      this.#markReady();
    } else await this.#scanner.refresh();
    if (this.#plan.launch.tasks && this.#plan.contentBytes === 0) await this.#dropIgnored();
    this.#closing.signal.throwIfAborted();
    const waiting = this.#changes.waiting.values();
    return this.#dispatcher.dispatch(this.#only ? [...waiting].filter(({ file }) => this.#only?.has(file)) : waiting);
  }

  /** Drops changes to files that git ignores: a task's copy lacks them, and its prompt does not have their text. */
  async #dropIgnored(): Promise<void> {
    const { folder } = this.#plan;
    const waiting = [...this.#changes.waiting.values()];
    const ignored = await ignoredAmong(
      folder,
      waiting.map(({ file }) => file),
    );
    if (ignored.size === 0) return;
    this.#changes.consume(waiting.filter(({ file }) => ignored.has(file)));
    this.#warnOnce(`Files in ${folder} that git ignores start no task, unless you add --watch-include-content.`);
  }

  #dueFiles(): Set<string> {
    const due = [...this.#changes.waiting.values()].filter(
      (change) => this.#authorship.heldUntil(change) <= Date.now(),
    );
    return new Set(due.map(({ file }) => file));
  }

  /** Stores the status for `describeMonitors`. The write may fail, since the store may itself be the problem. */
  #report(problem: string | null): void {
    const row = this.#row;
    const { size } = this.#changes.waiting;
    if (problem === row.problem && size === row.waitingFiles) return;
    if (problem !== null && problem !== row.problem) warn(`The monitor of ${row.folder} waits. ${problem}`);
    Object.assign(row, { problem, waitingFiles: size });
    const sql = 'UPDATE monitors SET problem = ?, waitingFiles = ? WHERE id = ?';
    this.#guarded(() => this.#worker.queue.store.run(sql, problem, size, row.id));
  }

  readonly #onProgress = (id: number, method: string, params: Fields): void => {
    if (!method.startsWith('item/') || !params.item) return;
    this.#guarded(() => {
      if (this.#latestRun.id !== id)
        this.#latestRun = { id, isOurs: this.#worker.queue.get(id)?.source === monitorSourceOf(this.#row) };
      if (this.#latestRun.isOurs) this.#dispatcher.observe(method, params);
    });
  };

  readonly #onEnded = ({ source }: Run): void => {
    if (source !== monitorSourceOf(this.#row)) return;
    const windows = this.#authorship.end();
    const sql = 'UPDATE monitors SET spells = ? WHERE id = ?';
    if (windows) this.#guarded(() => this.#worker.queue.store.run(sql, JSON.stringify(windows), this.#row.id));
    this.#wake();
  };

  #guarded(work: () => unknown): void {
    try {
      work();
    } catch (error) {
      this.#warnOnce(`The monitor of ${this.#plan.folder}: ${messageOf(error)}`);
    }
  }
}
