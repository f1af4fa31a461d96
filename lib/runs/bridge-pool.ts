import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Bridge } from '../bridge/bridge.ts';
import type { TurnClient } from '../bridge/turn-client.ts';
import { Cleanup } from '../system/cleanup.ts';
import { isKeptOpen } from '../system/keep-open.ts';
import type { Launch } from './run.ts';

export interface WarmBridge {
  bridge: Bridge;
  client: TurnClient;
}

export type OpenBridge = (launch: Launch, cleanup: Cleanup) => Promise<WarmBridge>;

type Work<Result> = (warm: WarmBridge) => Promise<Result>;

interface Entry {
  opening: Promise<WarmBridge>;
  cleanup: Cleanup;
  users: number;
  idle?: NodeJS.Timeout;
}

/** One warm bridge for each launch, closed when it has been idle for a while. */
export class BridgePool {
  readonly #open: OpenBridge;
  readonly #idleMs: number;
  readonly #current = new Map<string, Entry>();
  readonly #unclosed = new Set<Entry>();
  /** The launches whose bridges were closed for being idle. */
  readonly #resting = new Set<string>();

  constructor(open: OpenBridge, idleMs: number) {
    this.#open = open;
    this.#idleMs = idleMs;
  }

  /** Lends a bridge whose workspace is reachable. Throws if there is none to be had. */
  use<Result>(launch: Launch, work: Work<Result>): Promise<Result> {
    return this.#lend(launch, work, true);
  }

  /** Like `use`, but a check neither keeps a bridge open nor reopens one that was closed for being idle. */
  async check(launch: Launch, work: Work<unknown>): Promise<void> {
    if (!this.#resting.has(JSON.stringify(launch))) await this.#lend(launch, work, false);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#unclosed].map(({ cleanup }) => cleanup.run()));
  }

  async #lend<Result>(launch: Launch, work: Work<Result>, isWork: boolean): Promise<Result> {
    const key = JSON.stringify(launch);
    const isNew = !this.#current.has(key);
    const entry = this.#current.get(key) ?? this.#add(key, launch);
    entry.users++;
    if (isWork) {
      clearTimeout(entry.idle);
      entry.idle = undefined;
    }
    try {
      const warm = await entry.opening;
      if (isNew || hasWorkspace(warm.bridge, launch)) return await work(warm);
      // An open bridge only waits for its workspace to come back, whereas a new bridge starts the workspace.
      this.#retire(key, entry);
      return await this.#lend(launch, work, isWork);
    } finally {
      entry.users--;
      if (this.#current.get(key) !== entry) this.#retire(key, entry);
      else if (entry.users === 0) entry.idle ??= setTimeout(() => this.#rest(key, entry), this.#idleMs).unref();
    }
  }

  #add(key: string, launch: Launch): Entry {
    const cleanup = new Cleanup();
    const entry: Entry = { opening: this.#open(launch, cleanup), cleanup, users: 0 };
    this.#current.set(key, entry);
    this.#resting.delete(key);
    this.#unclosed.add(entry);
    const discard = (): void => {
      this.#retire(key, entry);
      void cleanup.run();
    };
    entry.opening.then(({ bridge }) => bridge.broken).then(discard, discard);
    return entry;
  }

  #rest(key: string, entry: Entry): void {
    if (isKeptOpen(entry.cleanup)) return void entry.idle?.refresh();
    this.#resting.add(key);
    this.#retire(key, entry);
  }

  /** Lends this bridge no more, and closes it once its last user is done. */
  #retire(key: string, entry: Entry): void {
    if (this.#current.get(key) === entry) this.#current.delete(key);
    clearTimeout(entry.idle);
    if (entry.users === 0) void entry.cleanup.run().then(() => this.#unclosed.delete(entry));
  }
}

function hasWorkspace({ remote }: Bridge, { request: { workspace = '' } }: Launch): boolean {
  // An exec-server can outlive its folder, as when a worktree is closed by force.
  const isFolderGone = path.isAbsolute(workspace) && !existsSync(workspace);
  return remote.outage === undefined && !remote.server.isEnded && !isFolderGone;
}
