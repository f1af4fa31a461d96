import { existsSync } from 'node:fs';
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { TurnClient } from '../bridge/turn-client.ts';
import type { BridgeWork } from '../runs/bridges.ts';
import type { Launch } from '../runs/run.ts';
import { Cleanup } from '../system/cleanup.ts';
import { unattended } from '../system/dialog.ts';
import { isKeptOpen } from '../system/keep-open.ts';
import { keyVariableOf } from './model-key.ts';
import type { Lease, SessionPool } from './pool/pool.ts';

/** A check that asks the engine, or starts a wrapped Codex for its version, is too slow for every run. */
const SLOW_CHECK_EVERY_MS = 10_000;

interface Connected extends Lease {
  client: TurnClient;
  keyVariable: string | undefined;
  /** Only a session that opened as reusable has noted what it was opened from. */
  canBeChecked: boolean;
}

/** A worker's use of one pooled session, over many runs. Runs that overlap share one lease. */
export class Tenancy {
  readonly opening: Promise<Connected>;
  /** Undefined while the session opens. */
  connected: Connected | undefined;
  runs = 0;
  /** The session's configuration has changed since it opened. */
  isOutdated = false;

  readonly #sessions: SessionPool;
  /** The current lease, and those that are still being given back. */
  readonly #leases = new Set<Cleanup>();
  #lease: Cleanup | undefined;
  #waking: Promise<unknown> = Promise.resolve();
  #nextCheckAt = 0;

  constructor(sessions: SessionPool, acquire: (lease: Cleanup) => Promise<Lease>) {
    this.#sessions = sessions;
    this.opening = acquire(this.#newLease()).then((session) => this.#connect(session));
  }

  get hasLease(): boolean {
    return this.#lease !== undefined;
  }

  /** An open session only waits for its workspace to come back, whereas a new session starts the workspace. */
  canServe({ request: { workspace = '' } }: Launch): boolean {
    if (!this.connected) return true;
    // An exec-server can outlive its folder, as when a worktree is closed by force.
    const isFolderGone = path.isAbsolute(workspace) && !existsSync(workspace);
    return !this.isOutdated && !isFolderGone && hasWorkspace(this.connected);
  }

  async use<Result>(work: BridgeWork<Result>): Promise<Result> {
    const warm = this.connected;
    if (warm && !this.#lease) this.#enter(warm);
    this.runs++;
    try {
      const { pooled, bridge, client, keyVariable } = await this.opening;
      // The work starts at once, and waits for the guard and this check only before it starts its turn.
      const isCurrent = warm ? this.#waking.then(() => this.#check(warm)) : Promise.resolve(true);
      return await pooled.run(() => work({ bridge, client, keyVariable, isCurrent, closing: pooled.closing }));
    } finally {
      this.runs--;
    }
  }

  /** Leaves the session to the pool, which keeps it warm if it is reusable. */
  release(): void {
    void this.#lease?.run();
    this.#lease = undefined;
  }

  /** Closes the session, unless someone else is using it. */
  async end(): Promise<void> {
    const { connected } = this;
    if (connected && connected.pooled.audience.users.size <= this.#leases.size) {
      // The pool then closes it after the turn that someone may have left in it.
      connected.pooled.isReusable = false;
      if (!hasWorkspace(connected) || connected.bridge.turns.atWork().length === 0) await connected.pooled.close();
    }
    await Promise.all([...this.#leases].map((lease) => lease.run()));
    connected?.client.close();
  }

  /** If the guard objects on waking, the session counts as outdated. Opening the next one then reports the reason. */
  #enter({ pooled }: Connected): void {
    this.#sessions.enter(pooled, this.#newLease());
    this.#waking = setImmediate()
      .then(() => pooled.run(() => unattended(() => pooled.wake())))
      .catch(() => (this.isOutdated = true));
  }

  #newLease(): Cleanup {
    const lease = (this.#lease = new Cleanup());
    this.#leases.add(lease);
    lease.add(() => this.#leases.delete(lease));
    return lease;
  }

  async #connect(session: Lease): Promise<Connected> {
    const { pooled, bridge, hostCodex } = session;
    const client = await pooled.run(() => TurnClient.connect(bridge, hostCodex.version));
    pooled.cleanup.add(() => client.close());
    const keyVariable = await pooled.run(() => keyVariableOf(session, client));
    pooled.closing.throwIfAborted();
    return (this.connected = { ...session, client, keyVariable, canBeChecked: pooled.isReusable });
  }

  async #check(connected: Connected): Promise<boolean> {
    const { pooled, hostCodex, target, canBeChecked } = connected;
    if (!canBeChecked || isKeptOpen(pooled.cleanup) || performance.now() < this.#nextCheckAt) return !this.isOutdated;
    if (!hostCodex.isNative || target.stamp) this.#nextCheckAt = performance.now() + SLOW_CHECK_EVERY_MS;
    // Codex gets the run's first request before this process spends time on the check.
    await setImmediate();
    const isCurrent = await pooled.run(() => pooled.isCurrent(connected, () => undefined));
    this.isOutdated ||= !isCurrent;
    return !this.isOutdated;
  }
}

function hasWorkspace({ bridge: { remote } }: Connected): boolean {
  return remote.outage === undefined && !remote.server.isEnded;
}
