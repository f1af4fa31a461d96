import { AsyncResource } from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import { thisOwner } from '../store/owners.ts';
import { adviceOf } from '../system/errors.ts';
import type { Fields } from '../system/fields.ts';
import type { Bridges } from './bridges.ts';
import { CANCELLED } from './by-hand.ts';
import { executeRun, type StopReason } from './execute.ts';
import { pruneHistory } from './history.ts';
import { scheduleHousekeeping } from './housekeeping.ts';
import { hasWorker, type OwnedRun, OwnRuns, type RunOrigin } from './ownership.ts';
import type { Queue } from './queue.ts';
import type { NewRun, Run, RunOutcome } from './run.ts';
import type { WorkerEvents, WorkerOptions } from './worker-types.ts';

const POLL_MS = 1000;
const ORIGIN = 'id, cause, source, lane, owner, workspaceKey';
const DUE_RUNS = `SELECT ${ORIGIN} FROM runs INDEXED BY nextRuns
  WHERE isNext AND notBefore <= ? AND cause != 'task' ORDER BY place`;
const DUE_TASKS = `SELECT ${ORIGIN}, launch ->> '$.slots.place' AS slots, launch ->> '$.slots.size' AS size
  FROM runs INDEXED BY nextTaskRuns WHERE isNext AND cause = 'task' AND notBefore <= ? ORDER BY place`;
const ORPHANED = { state: 'interrupted', error: 'codex-devpod ended during this run.' } as const;

/** Executes queued runs. Any number of workers, in any number of processes, can share a store. */
export class Worker extends EventEmitter<WorkerEvents> {
  static readonly #started = new Set<Worker>();
  readonly queue: Queue;
  readonly bridges: Bridges;
  readonly own: OwnRuns;
  readonly #options: WorkerOptions;
  /** Runs are executed for the caller that made the worker, and not for whoever happens to wake it. */
  readonly #context = new AsyncResource('Worker');
  readonly #active = new Map<number, { control: AbortController; done: Promise<void>; place?: string }>();
  /** Outcomes that the store has not taken yet, so that a full disk neither loses an answer nor repeats a run. */
  readonly #unwritten = new Map<number, RunOutcome>();
  #timer: NodeJS.Timeout | undefined;
  #stopHousekeeping: (() => void) | undefined;
  /** The history is pruned a batch at each poll, after the start and once a day. */
  #isPruning = true;
  #isWoken = false;
  #isRetired = false;
  #closing: Promise<void> | undefined;

  constructor(queue: Queue, bridges: Bridges, options: WorkerOptions) {
    super();
    this.setMaxListeners(0);
    this.queue = queue;
    this.bridges = bridges;
    this.own = new OwnRuns(queue.store);
    this.#options = options;
  }

  /** Has this process's workers look at once for runs that were queued elsewhere. */
  static wakeAll(): void {
    for (const worker of Worker.#started) worker.#wake();
  }

  start(): void {
    if (this.#closing) return;
    Worker.#started.add(this);
    this.#timer = setInterval(() => this.#poll(), POLL_MS);
    this.#stopHousekeeping = scheduleHousekeeping(() => (this.#isPruning = true));
    this.#poll();
  }

  /** Queues a run that this worker will execute, unless it ends first. See `Queue.add`. */
  submit(run: NewRun): number | undefined {
    const id = this.queue.add(run, thisOwner());
    this.own.add(id);
    this.#wake();
    return id;
  }

  /** Settles when one of this worker's runs has ended. */
  ending(id: number): Promise<Run> {
    return new Promise((resolve) => {
      const listen = (run: Run): void => {
        if (run.id !== id) return;
        this.off('ended', listen);
        resolve(run);
      };
      this.on('ended', listen);
    });
  }

  /** Ends one of this worker's runs, whether it waits or has started. */
  stop(id: number, reason: StopReason): void {
    this.#active.get(id)?.control.abort(reason);
    if (this.queue.get(id)?.state !== 'queued') return;
    this.#finish(id, reason);
    this.#announce(id, 'ended');
  }

  /** Begins no more runs, and offers the queued ones to other workers. Settles once those that have begun are over. */
  async retire(): Promise<void> {
    this.#isRetired = true;
    this.#wake();
    await Promise.all([...this.#active.values()].map(({ done }) => done));
    this.#guarded(() => this.#fill());
  }

  /** Interrupts the runs that have started. The others stay queued for the next worker. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close().finally(() => this.own.end()));
  }

  async #close(): Promise<void> {
    Worker.#started.delete(this);
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#stopHousekeeping?.();
    const running = [...this.#active].filter(([id]) => this.queue.get(id)?.state === 'running');
    for (const { control } of this.#active.values())
      control.abort({ state: 'interrupted', error: 'codex-devpod was stopped.' } satisfies StopReason);
    await Promise.all(running.map(([, { done }]) => done));
    await this.bridges.close();
  }

  /** Looks for work in a microtask, by when the caller's transaction has ended. */
  #wake(): void {
    if (this.#isWoken) return;
    this.#isWoken = true;
    queueMicrotask(() => {
      this.#isWoken = false;
      this.#guarded(() => this.#fill());
    });
  }

  #poll(): void {
    this.#guarded(() => {
      this.#recover();
      this.#cancel();
      this.#fill();
      if (this.#isPruning) this.#isPruning = pruneHistory(this.queue.store);
    });
  }

  #guarded(work: () => void): void {
    try {
      if (this.#timer) this.#context.runInAsyncScope(work);
    } catch (error) {
      this.emit('trouble', adviceOf(error));
    }
  }

  /** Ends each started run whose worker has ended, or whose outcome could not be written. */
  #recover(): void {
    const { store } = this.queue;
    for (const run of store.all<OwnedRun>("SELECT id, owner FROM runs WHERE state = 'running'")) {
      if (!hasWorker(store, run)) this.queue.finish(run.id, ORPHANED);
      else if (this.own.has(run) && !this.#active.has(run.id)) {
        this.#finish(run.id, this.#unwritten.get(run.id) ?? ORPHANED);
        this.#announce(run.id, 'ended');
      }
    }
  }

  #cancel(): void {
    for (const { id } of this.own.cancelling()) this.stop(id, CANCELLED);
  }

  /** Starts due runs until `parallel` of them are active, and as many tasks in each place. */
  #fill(): void {
    const { store } = this.queue;
    const { parallel } = this.#options;
    if (this.#isRetired) return this.own.list().forEach(({ id }) => this.#active.has(id) || this.own.offer(id));
    const activeIn = (place?: string): number => [...this.#active.values()].filter((one) => one.place === place).length;
    for (const candidate of activeIn() < parallel ? store.all<RunOrigin>(DUE_RUNS, Date.now()) : []) {
      this.#begin(candidate);
      if (activeIn() >= parallel) break;
    }
    for (const candidate of store.all<RunOrigin & { slots: string; size: number | null }>(DUE_TASKS, Date.now()))
      if (activeIn(candidate.slots) < (candidate.size ?? parallel)) this.#begin(candidate, candidate.slots);
  }

  #begin(candidate: RunOrigin, place?: string): void {
    const run = this.#claim(candidate);
    if (!run) return;
    const control = new AbortController();
    const done = this.#execute(run, control).catch((error: unknown) => void this.emit('trouble', adviceOf(error)));
    this.#active.set(run.id, { control, place, done: done.finally(() => this.#active.delete(run.id)) });
  }

  #claim(run: RunOrigin): Run | undefined {
    if (this.#active.has(run.id)) return undefined;
    if (this.#options.yields?.(run)) return void (this.own.has(run) && this.own.offer(run.id));
    return this.own.has(run) || (this.#options.adopts(run) && this.own.adopt(run)) ? this.queue.get(run.id) : undefined;
  }

  async #execute(run: Run, control: AbortController): Promise<void> {
    const { queue } = this;
    const onEvent = (method: string, params: Fields): void =>
      this.#context.runInAsyncScope(() => void this.emit('progress', run.id, method, params));
    const onAsked = (): void => this.#context.runInAsyncScope(() => void this.emit('asked', run));
    const execution = { queue, run, control, onEvent, onAsked };
    const asTask = (run.cause === 'task' || run.launch.tasks) && this.#options.executeTask?.(execution, this.bridges);
    const outcome = await (asTask || this.bridges.use(run.launch, (warm) => executeRun(warm, execution))).catch(
      (error: unknown) => {
        if (control.signal.aborted) return;
        queue.postpone(run, adviceOf(error));
        this.#announce(run.id, 'postponed');
      },
    );
    if (outcome) {
      this.#unwritten.set(run.id, outcome);
      this.#finish(run.id, outcome);
      this.#announce(run.id, 'ended');
    } else {
      // A run that was cancelled as it opened would otherwise be taken again and again until the next poll.
      this.#guarded(() => this.#cancel());
    }
    setImmediate(() => this.#wake());
  }

  #finish(id: number, outcome: RunOutcome): void {
    this.own.add(this.queue.finish(id, outcome));
    this.own.forget(id);
    this.#unwritten.delete(id);
  }

  #announce(id: number, event: 'postponed' | 'ended'): void {
    const run = this.queue.get(id);
    if (run) this.emit(event, run);
    this.#wake();
  }
}
