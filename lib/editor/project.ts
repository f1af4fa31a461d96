import { pathMapsOf } from '../bridge/front/mounted-paths.ts';
import { type PathMaps } from '../bridge/front/path-map.ts';
import { CLIENTS } from '../session/clients.ts';
import { leaveSession } from '../session/leave.ts';
import type { Lease, SessionPool } from '../session/pool/pool.ts';
import type { PooledSession } from '../session/pool/pooled-session.ts';
import type { SessionSpec } from '../session/spec.ts';
import { caller } from '../system/caller.ts';
import { Cleanup } from '../system/cleanup.ts';
import { withUser } from '../system/dialog.ts';
import { Failure } from '../system/errors.ts';
import { oneAtATime } from '../system/one-at-a-time.ts';
import { isWithin } from '../system/paths.ts';
import { type Ask, askingThrough } from './questions.ts';
import { Upstream, type UpstreamListener } from './upstream.ts';

export interface EditorContext {
  sessions: SessionPool;
  /** The command's process. */
  pid: number;
  cleanup: Cleanup;
}

interface Origin {
  spec: SessionSpec;
  /** The editor's folder on the host. */
  folder: string;
  /** A conversation that is loaded, whose session is joined for as long as it is. */
  joins?: string;
}

/** An editor's use of one folder's workspace. Its session is opened on demand, also again after it has closed. */
export class Project {
  readonly origin: Origin;
  /** What the user has yet to be told in a conversation. */
  readonly notices = new Set<string>();
  #open: { upstream: Upstream; paths: PathMaps; pooled: PooledSession; directory: string } | undefined;
  #connecting = 0;
  readonly #context: EditorContext;
  readonly #listener: UpstreamListener;
  readonly #inTurn = oneAtATime();

  constructor(origin: Origin, context: EditorContext, listener: UpstreamListener) {
    this.origin = origin;
    this.#context = context;
    this.#listener = listener;
  }

  /** Undefined while it has no session. */
  get upstream(): Upstream | undefined {
    return this.#open?.upstream.isOpen && !this.#open.pooled.closing.aborted ? this.#open.upstream : undefined;
  }

  get pooled(): PooledSession | undefined {
    return this.upstream && this.#open?.pooled;
  }

  /** Whether it neither has a session nor is opening one. */
  get isIdle(): boolean {
    return this.#connecting === 0 && !this.upstream;
  }

  /** An editor knows a workspace that mounts no project by the workspace's own paths. */
  hasFile(file: string): boolean {
    if (!this.upstream || !this.#open) return false;
    const { paths, directory } = this.#open;
    return paths.toWorkspace.find(file) !== undefined || (!paths.toHost.find(directory) && isWithin(directory, file));
  }

  connect(ask: Ask): Promise<Upstream> {
    this.#connecting++;
    return this.#inTurn(async () => this.upstream ?? this.#connect(ask)).finally(() => this.#connecting--);
  }

  /** Gives up, and gives undefined, if the opening has a question. */
  async connectUnasked(): Promise<Upstream | undefined> {
    let hasQuestion = false;
    const upstream = await this.connect(() => Promise.resolve(void (hasQuestion = true))).catch((error: unknown) => {
      if (!hasQuestion) throw error;
    });
    return upstream ?? undefined;
  }

  async #connect(ask: Ask): Promise<Upstream> {
    const { sessions, pid } = this.#context;
    const cleanup = new Cleanup();
    this.#context.cleanup.add(() => cleanup.run());
    try {
      const lease = await this.#lease(ask, cleanup);
      const { pooled, bridge } = lease;
      const paths = pathMapsOf(bridge.remote, lease.target, this.origin.folder);
      const admission = await pooled.run(() => bridge.admit({ attendant: { pid }, paths, isEditor: true }));
      cleanup.add(() => pooled.run(() => leaveSession(lease, admission, sessions.outlivesCommands)));
      const listener: UpstreamListener = {
        ...this.#listener,
        onEnd: (upstream, reason) => {
          void cleanup.run();
          this.#listener.onEnd(upstream, reason);
        },
      };
      const reason = (): Error =>
        (pooled.closing.reason as Failure | undefined) ??
        new Failure('bridge-closed', 'The connection to Codex closed.', { fix: 'Try again.' });
      const upstream = await Upstream.connect(admission, listener, reason);
      this.#open = { upstream, paths, pooled, directory: bridge.remote.directory };
      return upstream;
    } catch (error) {
      this.notices.clear();
      await cleanup.run();
      throw error;
    }
  }

  async #lease(ask: Ask, cleanup: Cleanup): Promise<Lease> {
    const { sessions } = this.#context;
    const { spec, joins } = this.origin;
    const { user } = caller();
    const keep = (message: string): void => {
      this.notices.add(message);
      user.warn(message);
    };
    let isOpening = true;
    const asking = askingThrough(ask, { ...user, warn: keep });
    return withUser({ ...asking, announce: keep, canAsk: () => isOpening }, async () => {
      const joined = joins === undefined ? undefined : await sessions.join(joins, cleanup);
      return joined ?? sessions.acquire(spec, CLIENTS.editor, cleanup);
    }).finally(() => (isOpening = false));
  }
}
