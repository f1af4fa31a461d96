import { AsyncResource } from 'node:async_hooks';
import { existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import path from 'node:path';
import { addressFile, buildStamp, frontLink, linkedFile, newServiceName } from '../control/addresses.ts';
import { SessionPool } from '../session/pool/pool.ts';
import { actFor, caller, currentJob, setProcessCaller } from '../system/caller.ts';
import { Cleanup } from '../system/cleanup.ts';
import { warn } from '../system/dialog.ts';
import { ifPossible } from '../system/if-possible.ts';
import type { CommandContext } from './client-methods.ts';
import { type CommandConnection, serveCommand } from './connection.ts';
import { listen } from './listener.ts';
import { sessionMethods, stoppedFailure } from './session-methods.ts';

const TICK_MS = 1000;
/** With nothing to do for this many ticks, a service that started on demand exits. */
const IDLE_TICKS = 3;

/** Work of the service's own, which goes on with no command connected. */
export interface Duty {
  /** While this is true, the service does not exit by itself. */
  isBusy(): boolean;
  /** Another service takes the new work from now on. Finish what has begun, and begin nothing. */
  retire?(): void;
}

export interface ResidentOptions {
  /** For how long a session is kept warm. */
  idleMs: number;
  /** Set if a command started this process: the name that it has linked to, and its connection. */
  starter?: { name: string; socket: Duplex };
  /** The methods that a command gets, besides those for sessions and `stop`. */
  methodsFor(context: CommandContext): object;
}

/** The one resident process. It owns the sessions, and serves each command that connects as a caller of its own. */
export class Resident {
  readonly sessions: SessionPool;
  readonly duties = new Set<Duty>();
  /** Settles when the process should end, by running the clean-up that `start` was given. */
  readonly done: Promise<void>;

  readonly #options: ResidentOptions;
  readonly #connections = new Set<CommandConnection>();
  readonly #name: string;
  readonly #front = frontLink();
  readonly #build = buildStamp();
  readonly #listening = new Cleanup();
  #finish!: () => void;
  #socket = '';
  #idleTicks = 0;
  #isRetired = false;

  /** Runs `work` with no caller to fall back on, so that nobody's work can get the service's own variables by mistake. */
  static alone<Result>(work: () => Result): Result {
    const own = caller();
    setProcessCaller(undefined);
    const survive = (error: unknown): void => {
      const job = currentJob();
      // Work that was under way when its job ended has nobody to report to.
      if (!job?.ended.aborted)
        actFor(own, () => warn(`Uncaught: ${error instanceof Error ? error.stack : String(error)}`));
      job?.crash?.(error);
    };
    process.on('uncaughtException', survive);
    return actFor(own, work);
  }

  constructor(options: ResidentOptions) {
    this.#options = options;
    this.#name = options.starter?.name ?? newServiceName();
    this.sessions = new SessionPool(options.idleMs);
    this.done = new Promise((resolve) => (this.#finish = resolve));
  }

  get isOnDemand(): boolean {
    return this.#options.starter !== undefined;
  }

  get isRetired(): boolean {
    return this.#isRetired;
  }

  /** Has the service finish what has begun, and then exit. */
  retire(): void {
    if (this.#isRetired) return;
    this.#isRetired = true;
    for (const duty of this.duties) duty.retire?.();
  }

  async start(cleanup: Cleanup): Promise<void> {
    cleanup.add(() => this.#stop());
    const accept = AsyncResource.bind((socket: Duplex, token?: string) => this.#accept(socket, token));
    this.#socket = (await listen(addressFile(this.#name), accept, this.#listening)).socket;
    if (this.#options.starter) accept(this.#options.starter.socket);
    const timer = setInterval(() => this.#tick(), TICK_MS);
    this.#listening.add(() => {
      clearInterval(timer);
      if (this.#isInFront()) rmSync(this.#front, { force: true });
    });
  }

  /** Has new commands come here. A service that had them notices, and retires. */
  takeFront(): void {
    const draft = `${this.#front}.${this.#name}`;
    symlinkSync(path.basename(addressFile(this.#name)), draft);
    renameSync(draft, this.#front);
  }

  #isInFront(): boolean {
    return linkedFile(this.#front) === addressFile(this.#name);
  }

  #accept(socket: Duplex, token: string | undefined): void {
    const { sessions } = this;
    const connection = serveCommand(socket, token, (command) => ({
      ...sessionMethods(sessions),
      ...this.#options.methodsFor({ ...command, sessions }),
    }));
    this.#idleTicks = 0;
    this.#connections.add(connection);
    void connection.done.then(() => this.#connections.delete(connection));
  }

  #tick(): void {
    if (!this.isOnDemand) return;
    const isReachable = this.#isInFront() && existsSync(addressFile(this.#name)) && existsSync(this.#socket);
    if (!isReachable || ifPossible(buildStamp) !== this.#build) this.retire();
    if (this.#isRetired) void this.sessions.releaseIdle();
    const isBusy =
      this.#connections.size + this.sessions.sessions.size > 0 || [...this.duties].some((duty) => duty.isBusy());
    this.#idleTicks = isBusy ? 0 : this.#idleTicks + 1;
    if (this.#idleTicks >= IDLE_TICKS) this.#finish();
  }

  async #stop(): Promise<void> {
    await this.#listening.run();
    const reason = stoppedFailure('The service was stopped.');
    await Promise.all([this.sessions.close({}, reason), ...[...this.#connections].map((one) => one.end(reason))]);
  }
}
