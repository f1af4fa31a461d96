import { EventEmitter } from 'node:events';
import type { SessionFilter } from '../../control/protocol.ts';
import { actFor, caller } from '../../system/caller.ts';
import type { Cleanup } from '../../system/cleanup.ts';
import { type Failure, fallbackOn } from '../../system/errors.ts';
import type { User } from '../../system/user.ts';
import { printNotices } from '../../workspace/notices.ts';
import type { ClientKind } from '../clients.ts';
import type { Session } from '../session.ts';
import type { SessionSpec } from '../spec.ts';
import { sessionKey } from './key.ts';
import { PooledSession } from './pooled-session.ts';

const MOST_IDLE = 6;
/** A goal or a queued message begins its turn a moment after the last one has ended. */
const BETWEEN_TURNS_MS = 1500;

/** One command's use of a session. */
export interface Lease extends Session {
  pooled: PooledSession;
}

interface PoolEvents {
  opened: [pooled: PooledSession, session: Session];
  closed: [pooled: PooledSession];
}

/** The sessions of one process. It lends them to commands, and closes each when it has had nothing to do for a while. */
export class SessionPool extends EventEmitter<PoolEvents> {
  /** The one that was used last comes last. */
  readonly sessions = new Set<PooledSession>();
  readonly #idleMs: number;
  readonly #log = caller().user;
  readonly #timers = new WeakMap<PooledSession, NodeJS.Timeout>();
  /** Sessions whose opening gave new warnings. Those may not hold for the next command, so they are not lent again. */
  readonly #unconfirmed = new WeakSet<PooledSession>();

  /** With an `idleMs` of 0, nothing outlives its last client. */
  constructor(idleMs: number) {
    super();
    this.#idleMs = idleMs;
  }

  get outlivesCommands(): boolean {
    return this.#idleMs > 0;
  }

  /**
   * Lends the current caller a session, warm if there is one, until `cleanup` runs. `onLikely` gets a warm session while
   * the workspace is still being asked whether it is current, for work that can be thrown away.
   */
  async acquire(
    spec: SessionSpec,
    kind: ClientKind,
    cleanup: Cleanup,
    onLikely?: (lease: Lease) => void,
  ): Promise<Lease> {
    const key = sessionKey(spec, kind);
    const alike = [...this.sessions].filter((pooled) => pooled.key === key && pooled.isReusable && pooled.session);
    // A scripted model checks one client's turn at a time.
    const candidate = alike.findLast((pooled) => !pooled.isBusy || !pooled.session?.model.verify);
    const warm = candidate && (await this.#lendIfCurrent(candidate, cleanup, onLikely));
    if (warm) return warm;

    const pooled = new PooledSession(key, spec, kind, this.#log);
    if (!this.outlivesCommands) pooled.isReusable = false;
    this.sessions.add(pooled);
    pooled.closing.addEventListener('abort', () => queueMicrotask(() => void this.#forget(pooled)));
    cleanup.add(this.#enter(pooled));
    const session = await pooled.open().catch(fallbackOn('gate-chosen', undefined));
    if (!session) return pooled.close().then(() => this.acquire(spec, kind, cleanup));
    const warnings = pooled.audience.openingWarnings;
    if (warnings && warnings !== candidate?.audience.openingWarnings) this.#unconfirmed.add(pooled);
    session.bridge.remote.isNeeded = () => pooled.isBusy;
    session.bridge.turns.on('change', () => {
      // A goal or a queued message can begin a turn in a session that has just come to rest.
      const wake = (): Promise<unknown> => Promise.all([session.guard.wake(), session.gate.wake()]);
      if (pooled.isBusy) pooled.run(wake).catch((error: Failure) => pooled.close(error));
      this.#restSoon(pooled);
    });
    this.emit('opened', pooled, session);
    await pooled.wake();
    return { ...session, pooled };
  }

  /** Lends the session in which a conversation is loaded, whoever opened it. */
  async join(conversation: string, cleanup: Cleanup): Promise<Lease | undefined> {
    const pooled = this.select({ conversation })[0];
    if (!pooled?.session) return undefined;
    cleanup.add(this.#enter(pooled));
    await pooled.wake();
    return { ...pooled.session, pooled };
  }

  /** Lends an open session again to a caller who has had it, and who wakes and checks it for itself. */
  enter(pooled: PooledSession, cleanup: Cleanup): void {
    cleanup.add(this.#enter(pooled));
  }

  /** The sessions that fit and are not closing. */
  select(filter: SessionFilter = {}): PooledSession[] {
    return [...this.sessions].filter((pooled) => !pooled.closing.aborted && pooled.fits(filter));
  }

  /** Also waits for the sessions that were closing already. */
  async releaseIdle(filter: SessionFilter = {}): Promise<void> {
    const unused = [...this.sessions].filter(
      (pooled) => (pooled.closing.aborted || !pooled.isBusy) && pooled.fits(filter),
    );
    await Promise.all(unused.map((pooled) => pooled.close()));
  }

  /** Ends sessions with their turns. Their clients fail with `reason`. */
  async close(filter: SessionFilter = {}, reason?: Failure): Promise<void> {
    await Promise.all([...this.sessions].filter((pooled) => pooled.fits(filter)).map((pooled) => pooled.close(reason)));
  }

  async #lendIfCurrent(
    pooled: PooledSession,
    cleanup: Cleanup,
    onLikely?: (lease: Lease) => void,
  ): Promise<Lease | undefined> {
    const { session, audience } = pooled;
    const isCurrent =
      session &&
      !this.#unconfirmed.has(pooled) &&
      (await pooled.isCurrent(session, () => onLikely?.({ ...session, pooled })));
    if (!isCurrent || !pooled.isReusable || (pooled.isBusy && session.model.verify)) {
      if (!isCurrent) pooled.isReusable = false;
      if (!pooled.isBusy) await pooled.close();
      return undefined;
    }
    cleanup.add(this.#enter(pooled));
    for (const [kind, message] of audience.openingNotices) caller().user[kind](message);
    await pooled.wake();
    return { ...session, pooled };
  }

  /** Counts the current caller among the session's clients. Gives the way to leave. */
  #enter(pooled: PooledSession): () => Promise<void> {
    const user = { ...caller().user };
    this.#setTimer(pooled, undefined);
    pooled.audience.users.add(user);
    return () => this.#leave(pooled, user);
  }

  /** The user stays in the audience until the last git exchange and the guard are done, and so gets their warnings. */
  async #leave(pooled: PooledSession, user: User): Promise<void> {
    const { session, audience } = pooled;
    const hasTurn = this.outlivesCommands && Boolean(session?.bridge.turns.atWork().length);
    const isOver = !session || pooled.closing.aborted || (!pooled.isReusable && !hasTurn && audience.users.size === 1);
    if (isOver) await pooled.close();
    else if (session.bridge.remote.server.isReachable) await pooled.run(() => session.bridge.remote.settle());
    pooled.run(() => actFor({ ...caller(), user }, printNotices));
    audience.users.delete(user);
    if (!pooled.isBusy) pooled.rest();
    this.#restSoon(pooled);
  }

  #restSoon(pooled: PooledSession): void {
    const isDue = !pooled.isBusy && !pooled.closing.aborted;
    this.#setTimer(pooled, isDue ? BETWEEN_TURNS_MS : undefined, () => void this.#rest(pooled));
  }

  async #rest(pooled: PooledSession): Promise<void> {
    if (!pooled.isReusable) return pooled.close();
    // A turn that has ended with no client has not been inspected yet.
    await pooled.session?.guard.settle();
    if (pooled.isBusy || pooled.closing.aborted) return;
    pooled.rest();
    this.sessions.delete(pooled);
    this.sessions.add(pooled);
    for (const surplus of this.select()
      .filter(({ isBusy }) => !isBusy)
      .slice(0, -MOST_IDLE))
      void surplus.close();
    this.#setTimer(pooled, this.#idleMs, () => void pooled.close());
  }

  #setTimer(pooled: PooledSession, ms: number | undefined, onTime = (): void => undefined): void {
    clearTimeout(this.#timers.get(pooled));
    if (ms !== undefined)
      this.#timers.set(
        pooled,
        pooled.run(() => setTimeout(onTime, ms).unref()),
      );
  }

  async #forget(pooled: PooledSession): Promise<void> {
    this.#setTimer(pooled, undefined);
    await pooled.close();
    this.sessions.delete(pooled);
    this.emit('closed', pooled);
  }
}
