import { existsSync } from 'node:fs';
import path from 'node:path';
import { TurnClient } from '../bridge/turn-client.ts';
import type { Bridges, BridgeWork } from '../runs/bridges.ts';
import type { Launch } from '../runs/run.ts';
import { Cleanup } from '../system/cleanup.ts';
import { Failure, hasCode } from '../system/errors.ts';
import { isKeptOpen } from '../system/keep-open.ts';
import type { Lease, SessionPool } from './pool/pool.ts';

const IDLE_MS = 10 * 60_000;

/** The sessions of a process: the service's, or those of a command that does without it. */
export interface SessionHost {
  sessions: SessionPool;
  /** A retired service closes each session as soon as it has no client. */
  isRetired: boolean;
}

export type Acquire = (launch: Launch, lease: Cleanup) => Promise<Lease>;

interface Connected extends Lease {
  client: TurnClient;
  /** Only a session that opened as reusable has noted what it was opened from. */
  canBeChecked: boolean;
}

/** One launch's use of one session. Runs that overlap share its lease. */
interface Tenancy {
  key: string;
  opening: Promise<Connected>;
  connected?: Connected;
  /** Undefined while the session rests in the pool. */
  lease: Cleanup | undefined;
  users: number;
  idle?: NodeJS.Timeout;
}

/** A worker as a client of the session pool. Between runs it leaves a session to the pool, unless that would end it. */
export class RunBridges implements Bridges {
  readonly #host: SessionHost;
  readonly #acquire: Acquire;
  readonly #idleMs: number;
  readonly #current = new Map<string, Tenancy>();
  readonly #unended = new Set<Tenancy>();
  readonly #endings = new Map<string, Promise<unknown>>();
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
    const known = this.#usable(launch);
    const tenancy = known ?? this.#begin(launch);
    tenancy.users++;
    clearTimeout(tenancy.idle);
    if (!tenancy.lease && tenancy.connected)
      this.#host.sessions.enter(tenancy.connected.pooled, (tenancy.lease = new Cleanup()));
    try {
      const connected = await tenancy.opening;
      const { pooled, bridge, client, canBeChecked } = connected;
      const needsCheck = known && canBeChecked && !isKeptOpen(pooled.cleanup);
      // The work does not wait for the check, which then costs a run no time.
      const isCurrent = needsCheck ? pooled.run(() => pooled.isCurrent(connected)) : Promise.resolve(true);
      void isCurrent.then((is) => is || this.#retire(tenancy));
      return await pooled.run(() => work({ bridge, client, isCurrent }));
    } finally {
      tenancy.users--;
      this.#rest(tenancy);
    }
  }

  async check(launch: Launch, work: BridgeWork<unknown>): Promise<void> {
    if (this.#resting.has(keyOf(launch))) return;
    const warm = this.#usable(launch)?.connected;
    await (warm ? warm.pooled.run(() => work({ ...warm, isCurrent: Promise.resolve(true) })) : this.use(launch, work));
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
    for (const tenancy of this.#unended) this.#end(tenancy);
    await Promise.all(this.#endings.values());
  }

  #usable(launch: Launch): Tenancy | undefined {
    const tenancy = this.#current.get(keyOf(launch));
    if (!tenancy?.connected || hasWorkspace(tenancy.connected, launch)) return tenancy;
    // An open session only waits for its workspace to come back, whereas a new session starts the workspace.
    return void this.#retire(tenancy);
  }

  #begin(launch: Launch): Tenancy {
    if (this.#isClosed) throw new Failure('cancelled', 'The command has ended.', { fix: 'Run it again.' });
    const [key, lease] = [keyOf(launch), new Cleanup()];
    // The session before it may still have the conversation loaded, and so locked.
    const opening = Promise.resolve(this.#endings.get(key)).then(() => this.#connect(launch, lease));
    const tenancy: Tenancy = { key, opening, lease, users: 0 };
    this.#current.set(key, tenancy);
    this.#unended.add(tenancy);
    this.#resting.delete(key);
    const follow = (connected: Connected): void => {
      tenancy.connected = connected;
      const { closing } = connected.pooled;
      closing.addEventListener('abort', () => {
        const isIntended = hasCode(closing.reason, 'bridge-closed', 'service-stopped');
        if (isIntended && this.#current.get(key) === tenancy && this.#isHeld(key)) this.#resting.add(key);
        this.#retire(tenancy);
      });
    };
    opening.then(follow, () => this.#retire(tenancy));
    return tenancy;
  }

  async #connect(launch: Launch, lease: Cleanup): Promise<Connected> {
    const session = await this.#acquire(launch, lease);
    const { pooled, bridge, hostCodex } = session;
    const client = await pooled.run(() => TurnClient.connect(bridge, hostCodex.version));
    pooled.cleanup.add(() => client.close());
    pooled.closing.throwIfAborted();
    return { ...session, client, canBeChecked: pooled.isReusable };
  }

  #isHeld(key: string): boolean {
    return [...this.#holds].some((hold) => hold.key === key);
  }

  #rest(tenancy: Tenancy, hasWaited = false): void {
    const { key, connected, lease, users } = tenancy;
    if (users > 0) return;
    if (this.#current.get(key) !== tenancy) return this.#end(tenancy);
    if (!connected || !lease) return;
    clearTimeout(tenancy.idle);
    const { pooled } = connected;
    const wouldClose = !pooled.isReusable || this.#host.isRetired;
    if (isKeptOpen(pooled.cleanup) || (wouldClose && this.#isHeld(key) && !hasWaited))
      tenancy.idle = setTimeout(() => this.#rest(tenancy, true), this.#idleMs).unref();
    else {
      tenancy.lease = undefined;
      this.#track(key, lease.run());
    }
  }

  /** Lends this session no more, and ends its use once its last run is done. */
  #retire(tenancy: Tenancy): void {
    if (this.#current.get(tenancy.key) === tenancy) this.#current.delete(tenancy.key);
    this.#rest(tenancy);
  }

  /** The session goes on only if someone else is using it. */
  #end(tenancy: Tenancy): void {
    if (!this.#unended.delete(tenancy)) return;
    clearTimeout(tenancy.idle);
    const { key, lease, connected } = tenancy;
    const closing = Promise.all([this.#endings.get(key), lease?.run()]).then(async () => {
      connected?.client.close();
      if (connected && (!connected.pooled.isBusy || connected.pooled.closing.aborted)) await connected.pooled.close();
    });
    this.#track(key, closing);
  }

  #track(key: string, work: Promise<unknown>): void {
    const ending = Promise.all([this.#endings.get(key), work]);
    this.#endings.set(key, ending);
    void ending.then(() => this.#endings.get(key) === ending && this.#endings.delete(key));
  }
}

function keyOf(launch: Launch): string {
  return JSON.stringify(launch);
}

function hasWorkspace({ bridge: { remote } }: Connected, { request: { workspace = '' } }: Launch): boolean {
  // An exec-server can outlive its folder, as when a worktree is closed by force.
  const isFolderGone = path.isAbsolute(workspace) && !existsSync(workspace);
  return remote.outage === undefined && !remote.server.isEnded && !isFolderGone;
}
