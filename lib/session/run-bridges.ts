import { setTimeout as sleep } from 'node:timers/promises';
import type { Bridges, BridgeWork } from '../runs/bridges.ts';
import type { Launch } from '../runs/run.ts';
import type { Cleanup } from '../system/cleanup.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { isKeptOpen } from '../system/keep-open.ts';
import type { Lease, SessionPool } from './pool/pool.ts';
import { Tenancy } from './tenancy.ts';

const IDLE_MS = 10 * 60_000;
/** The guard inspects a session each time that it is left and entered, which a burst of requests should do only once. */
const BURST_GAP_MS = 2000;
/** A session that is closing may still have a conversation loaded, and so locked. The next one waits this long for it. */
const CLOSE_WAIT_MS = 3000;

/** The sessions of a process: the service's, or those of a command that does without it. */
export interface SessionHost {
  sessions: SessionPool;
  /** A retired service closes each session as soon as it has no client. */
  isRetired: boolean;
}

export type Acquire = (launch: Launch, lease: Cleanup) => Promise<Lease>;

/** A worker as a client of the session pool. Between runs it leaves a session to the pool, unless that would end it. */
export class RunBridges implements Bridges {
  readonly #host: SessionHost;
  readonly #acquire: Acquire;
  readonly #idleMs: number;
  /** The tenancy that each launch's next run gets. */
  readonly #current = new Map<string, Tenancy>();
  /** Every tenancy, until it has ended. */
  readonly #all = new Map<Tenancy, { key: string; idle?: NodeJS.Timeout; ending?: Promise<unknown> }>();
  readonly #holds = new Set<{ key: string }>();
  /** The held launches whose sessions were closed for being idle, or by the user. */
  readonly #resting = new Set<string>();
  #isClosed = false;

  constructor(host: SessionHost, acquire: Acquire, idleMs = IDLE_MS) {
    this.#host = host;
    this.#acquire = acquire;
    this.#idleMs = idleMs;
  }

  async use<Result>(launch: Launch, work: BridgeWork<Result>): Promise<Result> {
    const tenancy = this.#usable(launch) ?? this.#begin(launch);
    return tenancy.use(work).finally(() => this.#rest(tenancy));
  }

  async check(launch: Launch, work: BridgeWork<unknown>): Promise<void> {
    if (this.#resting.has(keyOf(launch))) return;
    const warm = this.#usable(launch)?.connected;
    await (warm
      ? warm.pooled.run(() => work({ ...warm, isCurrent: Promise.resolve(true), closing: warm.pooled.closing }))
      : this.use(launch, work));
  }

  hold(launch: Launch): () => void {
    const hold = { key: keyOf(launch) };
    this.#holds.add(hold);
    return () => {
      this.#holds.delete(hold);
      const tenancy = this.#current.get(hold.key);
      if (tenancy) this.#rest(tenancy);
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#current.clear();
    for (const tenancy of this.#all.keys()) this.#end(tenancy);
    await this.#endings();
  }

  #usable(launch: Launch): Tenancy | undefined {
    const tenancy = this.#current.get(keyOf(launch));
    return !tenancy || tenancy.canServe(launch) ? tenancy : void this.#retire(tenancy);
  }

  #begin(launch: Launch): Tenancy {
    if (this.#isClosed) throw new Failure('cancelled', 'The command has ended.', { fix: 'Run it again.' });
    const key = keyOf(launch);
    const closed = Promise.race([this.#endings(key), sleep(CLOSE_WAIT_MS, undefined, { ref: false })]);
    const tenancy = new Tenancy(this.#host.sessions, (lease) => closed.then(() => this.#acquire(launch, lease)));
    this.#current.set(key, tenancy);
    this.#all.set(tenancy, { key });
    this.#resting.delete(key);
    const onClosing = (reason: unknown): void => {
      const isIntended = hasCode(reason, 'bridge-closed', 'service-stopped');
      if (isIntended && this.#current.get(key) === tenancy && this.#isHeld(key)) this.#resting.add(key);
      this.#retire(tenancy);
    };
    tenancy.opening.then(
      ({ pooled: { closing } }) => closing.addEventListener('abort', () => onClosing(closing.reason)),
      () => this.#retire(tenancy),
    );
    return tenancy;
  }

  #isHeld(key: string): boolean {
    return [...this.#holds].some((hold) => hold.key === key);
  }

  /** Decides what becomes of a session that has no run. */
  #rest(tenancy: Tenancy, hasWaited = false): void {
    const entry = this.#all.get(tenancy);
    if (!entry || tenancy.runs > 0) return;
    if (this.#current.get(entry.key) !== tenancy) return this.#end(tenancy);
    if (!tenancy.connected || !tenancy.hasLease) return;
    clearTimeout(entry.idle);
    const { pooled } = tenancy.connected;
    const wouldClose = !pooled.isReusable || this.#host.isRetired;
    const isAtWork = isKeptOpen(pooled.cleanup);
    const waitMs = isAtWork || wouldClose ? this.#idleMs : Math.min(BURST_GAP_MS, this.#idleMs);
    if (isAtWork || (this.#isHeld(entry.key) && !hasWaited))
      entry.idle = setTimeout(() => this.#rest(tenancy, true), waitMs).unref();
    else tenancy.release();
  }

  /** Gives this tenancy no more runs, and ends it once its last one is done. */
  #retire(tenancy: Tenancy): void {
    const key = this.#all.get(tenancy)?.key ?? '';
    if (this.#current.get(key) === tenancy) this.#current.delete(key);
    this.#rest(tenancy);
  }

  #end(tenancy: Tenancy): void {
    const entry = this.#all.get(tenancy);
    if (!entry) return;
    clearTimeout(entry.idle);
    // Closing the session calls back in here, so `ending` is set first.
    entry.ending ??= Promise.resolve()
      .then(() => tenancy.end())
      .finally(() => this.#all.delete(tenancy));
  }

  #endings(key?: string): Promise<unknown> {
    const entries = [...this.#all.values()].filter((entry) => entry.key === (key ?? entry.key));
    return Promise.all(entries.flatMap(({ ending }) => ending ?? []));
  }
}

function keyOf(launch: Launch): string {
  return JSON.stringify(launch);
}
