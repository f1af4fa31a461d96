import { setTimeout as sleep } from 'node:timers/promises';
import { waitAtMost, withDeadline } from '../../system/deadline.ts';
import { unattended, warn } from '../../system/dialog.ts';
import { Failure, messageOf } from '../../system/errors.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import { poll } from '../../system/poll.ts';
import { type GitSync, startGitSync } from '../../workspace/git-sync.ts';
import type { Guard } from '../../workspace/planted/guard.ts';
import type { Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';
import { type RemoteCommand, runRemote } from './command.ts';
import { Dialer, hangUp } from './dialer.ts';
import type { ExecServer } from './exec-server.ts';
import {
  afterFailure,
  afterQuietTime,
  beginOutage,
  graceSecondsOf,
  nextAttempt,
  type Outage,
  shouldGiveUp,
} from './outage.ts';
import { RunningCommands } from './running-commands.ts';
import { type CodexChoice, codexOffer, startExecServer } from './start.ts';
import { endStrays } from './strays.ts';

const NEW_SERVER_LIMIT_MS = 6000;
/** A drop that is mended sooner than this is not worth the user's attention. */
const QUIET_MS = 2000;
const WRITE_MS = 300;
const STRAYS_LIMIT_MS = 5000;
/** A guess at which commands change git, which lets the exchange start up while the command runs. */
const CHANGES_GIT = /\bgit\b.*\b(add|commit|switch|checkout|branch|merge|rebase|stash|pull|push|reset)\b/;

export interface RemoteOptions extends CodexChoice {
  target: WorkspaceTarget;
  /** How long an outage may last before `lost` settles. */
  patienceMs: number;
  guard: Pick<Guard, 'afterCommand' | 'settle'>;
}

type State = { name: 'connected' } | { name: 'reconnecting'; outage: Outage } | { name: 'closed' };

/** The workspace side of a bridge, kept connected: to the same exec-server if that has survived, else to a new one. */
export class Remote {
  /** The workspace as last opened. Its link changes with each reconnection, so do not keep it. */
  workspace: Workspace;
  /** The current exec-server. During an outage its requests wait; once it has ended they fail. */
  server: ExecServer;
  readonly directory: WorkspacePath;
  readonly commands = new RunningCommands();
  /** Settles when an outage has lasted longer than `patienceMs`, or comes while nothing needs this Remote. */
  readonly lost: Promise<Failure>;
  /** A Remote that is only being kept warm is not reconnected, and nobody is told of its outage. */
  isNeeded = (): boolean => true;

  readonly #options: RemoteOptions;
  readonly #git: GitSync | undefined;
  readonly #listeners: ((isNewServer: boolean) => void)[] = [];
  #state: State = { name: 'connected' };
  #restartedAt = -Infinity;
  #checkAfterWrite: NodeJS.Timeout | undefined;
  #endingStrays: Promise<unknown> | undefined;

  static async open(options: RemoteOptions): Promise<Remote> {
    const workspace = await options.target.open({ mayStart: true, codex: codexOffer(options) });
    try {
      return new Remote(options, workspace, await startExecServer(workspace, options, { mayStart: true }));
    } catch (error) {
      await workspace.link.close();
      throw error;
    }
  }

  private constructor(options: RemoteOptions, workspace: Workspace, server: ExecServer) {
    this.#options = options;
    this.workspace = workspace;
    this.server = server;
    this.directory = server.directory;
    this.lost = new Promise((giveUp) => {
      this.#keepConnected(giveUp).catch((error: unknown) => giveUp(givenUp(options.target, error)));
    });
    this.#git = startGitSync(
      () => this.workspace,
      () => options.guard.afterCommand(),
    );
    void this.#git?.catchUp();
    this.#endStrays();
  }

  /** A few words on why the workspace cannot be reached, once the user has been told of that. */
  get outage(): string | undefined {
    const phase = this.#state.name === 'reconnecting' && this.#state.outage.phase;
    const { name } = this.#options.target;
    if (phase === 'stopped') return `${name} is not running`;
    return phase === 'down' ? `Reconnecting to ${name}` : undefined;
  }

  /** Settles once the workspace has the user's git work. Undefined if there is nothing to wait for. */
  beforeCommand(argv: unknown[] = []): Promise<void> | undefined {
    if (argv.some((word) => typeof word === 'string' && CHANGES_GIT.test(word))) this.#git?.prepare();
    return this.#git?.catchUp();
  }

  /** Settles once the host has the command's git work. Undefined if there is nothing to wait for. */
  afterCommand(): Promise<void> | undefined {
    // The guard comes second, since it asks the host's index which hooks are the project's own.
    const check = (): undefined => void this.#options.guard.afterCommand();
    return this.#git?.catchUp()?.then(check) ?? check();
  }

  /** Settles once each side has the other's git work, and the guard has seen all that the workspace has written. */
  async settle(): Promise<void> {
    await this.#git?.settle();
    await this.#options.guard.settle();
  }

  /** Codex is about to write a file. The guard checks for planted files once that write has had time to happen. */
  beforeWrite(): void {
    this.#checkAfterWrite ??= setTimeout(() => void this.afterCommand(), WRITE_MS).unref();
    this.#checkAfterWrite.refresh();
  }

  /** Runs a command of the user's, with the git exchange and the guard around it as for one of Codex's. */
  async run(command: RemoteCommand): Promise<number> {
    await this.beforeCommand(command.argv);
    const server = await this.liveServer();
    this.commands.start(command, command);
    const status = await runRemote(server, command).finally(() => this.commands.end(command));
    await this.afterCommand();
    return status;
  }

  /** `listener` is called after each change of link. */
  onReconnect(listener: (isNewServer: boolean) => void): void {
    this.#listeners.push(listener);
  }

  /** The current exec-server, after a short wait for a new one if that has ended. */
  async liveServer(): Promise<ExecServer> {
    await poll(() => !this.server.isEnded || this.#isClosed(), { limitMs: NEW_SERVER_LIMIT_MS, everyMs: 10 });
    if (this.server.isEnded) throw await this.server.ended;
    return this.server;
  }

  async close(): Promise<void> {
    const phase = this.#state.name === 'reconnecting' ? this.#state.outage.phase : 'quiet';
    this.#state = { name: 'closed' };
    clearTimeout(this.#checkAfterWrite);
    if (phase === 'down') warn(outOfReach(this.#options.target));
    await this.server.close();
    // During an outage the link closes first, or the last git exchange would hang on it.
    if (phase !== 'quiet') await this.workspace.link.close();
    await Promise.all([this.#git?.close(), this.#endingStrays]);
    await this.workspace.link.close();
  }

  /** Ends, in the background, what a dead process or an earlier link has left in this workspace. */
  #endStrays(): void {
    const ending = endStrays(this.#options.target, this.workspace.link);
    this.#endingStrays = waitAtMost(ending, STRAYS_LIMIT_MS);
  }

  #isClosed(): boolean {
    return this.#state.name === 'closed';
  }

  /** This one loop does all reconnecting, so it runs for the caller that opened the Remote, whichever event wakes it. */
  async #keepConnected(giveUp: (failure: Failure) => void): Promise<void> {
    for (;;) {
      await this.server.untilUnreachable();
      if (this.#isClosed()) return;
      if (!this.isNeeded()) break;
      await unattended(() => this.#recover(giveUp));
    }
    // A session that is closing ends its exec-server first, and still has its link for the last exchange.
    if (!this.server.isEnded) this.#git?.stop();
    giveUp(this.server.end(givenUp(this.#options.target, 'Nothing uses it.'), { isIdle: true }));
  }

  async #recover(giveUp: (failure: Failure) => void): Promise<void> {
    const { target, patienceMs } = this.#options;
    const before = this.server;
    const state = { name: 'reconnecting' as const, outage: beginOutage(performance.now()) };
    this.#state = state;
    const announcement = setTimeout(() => {
      state.outage = afterQuietTime(state.outage);
      if (state.outage.phase === 'down' && !this.#isClosed())
        warn(`The connection to ${target.name} is down. Reconnecting; commands wait meanwhile.`);
    }, QUIET_MS).unref();
    const dialer = new Dialer(() => target.open({ mayStart: false }));
    // A silent link is kept until there is another, and may come back by itself.
    const isOver = (): boolean => this.server.isReachable || this.#isClosed();
    while (!isOver()) {
      const { waitMs, limitMs } = nextAttempt(state.outage, performance.now() - this.#restartedAt);
      if (waitMs > 0) await sleep(waitMs, undefined, { ref: false });
      if (isOver()) break;
      try {
        const workspace = await dialer.next();
        if (isOver()) hangUp(workspace);
        else await this.#reconnect(workspace, limitMs);
      } catch (error) {
        const { phase } = state.outage;
        state.outage = afterFailure(state.outage, error, !this.server.isEnded);
        if (state.outage.phase !== phase)
          warn(`${this.server.end(error as Failure).message} Start it again, and this conversation goes on.`);
        const isTooLong = shouldGiveUp(state.outage, performance.now(), patienceMs, graceSecondsOf(this.workspace));
        if (isTooLong || !this.isNeeded()) giveUp(givenUp(target, error));
      }
    }
    dialer.close();
    clearTimeout(announcement);
    if (this.#isClosed()) return;
    this.#state = { name: 'connected' };
    if (this.server !== before) warn(`Reconnected to ${target.name}. Commands that were running there have been lost.`);
    else if (state.outage.phase !== 'quiet') warn(`Reconnected to ${target.name}. Nothing was lost.`);
  }

  async #reconnect(workspace: Workspace, limitMs: number): Promise<void> {
    const attempt = new AbortController();
    const slow = (): Failure => new Failure('slow-link', 'It answers too slowly.', { fix: 'Check the network.' });
    let unused = workspace;
    try {
      const isNewServer = !(await withDeadline(this.server.reattach(workspace.link, attempt.signal), limitMs, slow));
      if (isNewServer) {
        attempt.abort();
        this.server.end(new Failure('session-lost', 'The session in the workspace was lost.', { fix: 'Try again.' }));
        const sameDirectory = { ...workspace, directory: this.directory };
        this.server = await startExecServer(sameDirectory, this.#options, { mayStart: false });
        this.#restartedAt = performance.now();
      }
      unused = this.workspace;
      this.workspace = workspace;
      if (this.#isClosed()) return await this.close();
      if (isNewServer) this.#endStrays();
      for (const listener of this.#listeners) listener(isNewServer);
    } catch (error) {
      attempt.abort();
      throw error;
    } finally {
      hangUp(unused);
    }
  }
}

function outOfReach({ name }: WorkspaceTarget): string {
  return `${name} cannot be reached, so commands may go on there for some minutes. They are ended once it is reached again.`;
}

function givenUp({ name }: WorkspaceTarget, cause: unknown): Failure {
  return new Failure('link-lost', `Gave up reconnecting to ${name}: ${messageOf(cause)}`, {
    fix: 'Check the workspace and the network. The conversation is kept.',
    cause,
  });
}
