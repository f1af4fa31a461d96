import { AsyncResource } from 'node:async_hooks';
import { once } from 'node:events';
import type { Admission } from '../bridge/bridge.ts';
import type { LocalCommand } from '../bridge/front/local-command.ts';
import { pathMapsOf } from '../bridge/front/mounted-paths.ts';
import type { TuiView } from '../bridge/front/tui-view.ts';
import { tmuxSocket } from '../conversations/claims.ts';
import type { Cleanup } from '../system/cleanup.ts';
import type { Failure } from '../system/errors.ts';
import { clientArguments, type ClientLaunch, clientLaunch, type CodexClientSpec } from './client-launch.ts';
import { CLIENTS } from './clients.ts';
import { leaveSession } from './leave.ts';
import type { Lease, SessionPool } from './pool/pool.ts';
import type { PooledSession } from './pool/pooled-session.ts';

/** What the client leaves behind. */
export interface ClientSummary {
  /** The conversation that it was in last. */
  conversation: string | undefined;
  /** A turn is running that no other command has open. */
  hasTurn: boolean;
  tui: Pick<TuiView, 'threadId' | 'usage' | 'isTurnRunning'> & { unshown: string[] };
}

export interface ClientContext {
  sessions: SessionPool;
  /** The command's process. */
  pid: number;
  /** What `\NAME` does in the TUI. */
  localCommands: Record<string, LocalCommand>;
}

/** A place on a session for one of Codex's own clients. It lasts until the `cleanup` that it was opened with runs. */
export class CodexClient {
  readonly launch: ClientLaunch;
  /** Whether the client's turns go on once it has left. */
  keepsTurns = false;
  readonly #isExec: boolean;
  readonly #lease: Lease;
  readonly #admission: Admission;
  /** Set once the client has done its work. It holds the error if a scripted model's expectations were not met. */
  #verdict: { error?: unknown } | undefined;

  static async open(spec: CodexClientSpec, context: ClientContext, cleanup: Cleanup): Promise<CodexClient> {
    const { sessions, pid } = context;
    const ports: LocalCommand = async (given) =>
      (await import('../access/port-commands.ts')).portsInTui(lease.target, given);
    const localCommands = { ...context.localCommands, ports };
    const { args: words, amendments } = await clientArguments(spec);
    // A conversation whose id the user typed may come from anywhere.
    const guestThreads = words.map((word) => word.toLowerCase());
    // The key leaves out the prompt, which is no part of the client's first messages.
    const openingKey =
      spec.kind === 'tui' ? undefined : JSON.stringify(words.slice(0, words.length - (spec.prompt?.length ?? 0)));
    const options = {
      openingKey,
      attendant: { pid, tmuxSocket: tmuxSocket() },
      localCommands,
      amendments,
      guestThreads,
    };
    const admit = async ({ pooled, bridge, target }: Lease): Promise<Admission> => {
      // A script opens the files that the events name, and the TUI starts git only in a folder that the host has.
      const needsHostPaths = (spec.kind === 'tui' || words.includes('--json')) && !target.abilities.isHost;
      const paths = needsHostPaths ? pathMapsOf(bridge.remote, target) : undefined;
      const admission = await pooled.run(() => bridge.admit({ ...options, paths }));
      const { directory } = bridge.remote;
      // With the host's path in its footer, the TUI would look like plain Codex.
      if (spec.kind === 'tui' && paths && paths.toHost.path(directory) !== directory)
        admission.tui.show(`Commands run in the container, in ${directory}`);
      return admission;
    };
    const early = new Map<PooledSession, Promise<Admission>>();
    // If the likely session is not lent after all, its admission closes with that session or with this command.
    const admitEarly = (likely: Lease): void => {
      const admitting = admit(likely);
      admitting.catch(() => undefined);
      early.set(likely.pooled, admitting);
      cleanup.add(async () => (await admitting).close());
    };
    const joined = spec.joins === undefined ? undefined : await sessions.join(spec.joins, cleanup);
    const lease = joined ?? (await sessions.acquire(spec, CLIENTS[spec.kind], cleanup, admitEarly));
    const admission = await (early.get(lease.pooled) ?? admit(lease));
    const launch = await clientLaunch(spec, words, lease, admission);
    const client = new CodexClient(spec, launch, lease, admission);
    client.keepsTurns = sessions.outlivesCommands && CLIENTS[spec.kind].outlivesClient;
    cleanup.add(() => lease.pooled.run(() => leaveSession(lease, admission, client.keepsTurns)));
    if (spec.kind === 'exec') client.#leaveOnceDone(cleanup);
    return client;
  }

  private constructor({ kind }: CodexClientSpec, launch: ClientLaunch, lease: Lease, admission: Admission) {
    this.launch = launch;
    this.#isExec = kind === 'exec';
    this.#lease = lease;
    this.#admission = admission;
  }

  /** Rejects once the session can no longer work. */
  broken(): Promise<never> {
    const { closing } = this.#lease.pooled;
    return new Promise((_resolve, reject) => {
      closing.throwIfAborted();
      closing.addEventListener('abort', () => reject(closing.reason as Failure), { signal: this.#admission.closed });
    });
  }

  /** Settles once the client's first turn is under way, and cuts the client off so that it cannot disturb that turn. */
  async detachTurn(): Promise<void> {
    const { turns } = this.#lease.bridge;
    while (!this.summary().hasTurn || !this.summary().conversation) await once(turns, 'change');
    this.#admission.close();
  }

  show(notice: string): void {
    this.#admission.tui.show(notice);
  }

  summary(): ClientSummary {
    const { attendant, tui } = this.#admission;
    const { turns } = this.#lease.bridge;
    const atWork = turns.atWork();
    const { threadId, usage, isTurnRunning, unshown } = tui;
    return {
      conversation: attendant.latestId,
      hasTurn: turns.onlyOpenIn(attendant).some((one) => !one.isDetached && atWork.includes(one)),
      tui: { threadId, usage, isTurnRunning, unshown: [...unshown] },
    };
  }

  /** Throws if the client failed because the session has ended, or if a scripted model's expectations were not met. */
  verify(status: number): void {
    if (status !== 0) return this.#verdict ? undefined : this.#lease.pooled.closing.throwIfAborted();
    const verdict = this.#verdict ?? this.#judge();
    if ('error' in verdict) throw verdict.error;
  }

  #judge(): { error?: unknown } {
    const { model, pooled } = this.#lease;
    try {
      if (this.#isExec) model.verify?.();
      return {};
    } catch (error) {
      pooled.isReusable = false;
      return { error };
    }
  }

  /** `codex exec` takes some milliseconds to exit once it has hung up. A warm session tidies up meanwhile. */
  #leaveOnceDone(cleanup: Cleanup): void {
    const { events } = this.#admission;
    const leave = AsyncResource.bind(() => {
      if (!this.#lease.pooled.isReusable || this.summary().hasTurn) return;
      this.#verdict = this.#judge();
      void cleanup.run();
    });
    events.addEventListener('turn/completed', () => events.addEventListener('disconnected', leave, { once: true }));
  }
}
