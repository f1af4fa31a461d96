import { setTimeout as sleep } from 'node:timers/promises';
import type { GitSync } from '../../git/sync.ts';
import { withDeadline } from '../../system/deadline.ts';
import { unattended, warn } from '../../system/dialog.ts';
import { Failure, hasCode, messageOf } from '../../system/errors.ts';
import type { WorkspacePath } from '../../system/paths.ts';
import { startGitSync } from '../../workspace/git-access.ts';
import type { Guard } from '../../workspace/planted/guard.ts';
import type { Workspace, WorkspaceTarget } from '../../workspace/workspace.ts';
import { type RemoteCommand, runRemote } from './command.ts';
import { Dialer } from './dialer.ts';
import type { ExecServer } from './exec-server.ts';
import { type CodexChoice, startExecServer } from './start.ts';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 3000;
/** Catching up must not use up the time for which the workspace waits. A slow link gets longer. */
const FIRST_ATTEMPT_LIMIT_MS = 10_000;
const LONGEST_ATTEMPT_LIMIT_MS = 120_000;
/** A drop that is mended sooner than this is not worth the user's attention. */
const QUIET_MS = 2000;
const WRITE_MS = 300;
/** Only a guess, which lets the exchange start up while the command runs. */
const CHANGES_GIT = /\bgit\b.*\b(add|commit|switch|checkout|branch|merge|rebase|stash|pull|push|reset)\b/;

export interface RemoteOptions extends CodexChoice {
  target: WorkspaceTarget;
  /** How long an outage may last before `lost` settles. */
  patienceMs: number;
  guard: Pick<Guard, 'afterCommand'>;
}

/** The workspace side of a bridge, kept connected: the same session if it has survived, else a new one. */
export class Remote {
  /** The workspace as last opened. Its link changes with each reconnection, so do not keep it. */
  workspace: Workspace;
  /** The current session. During an outage its requests wait; once it has ended they fail. */
  server: ExecServer;
  readonly directory: WorkspacePath;
  /** A few words on why the workspace cannot be reached, while that lasts. */
  outage: string | undefined;
  /** Settles when an outage has outlasted our patience. */
  readonly lost: Promise<Failure>;

  readonly #options: RemoteOptions;
  readonly #git: GitSync | undefined;
  readonly #closing = new AbortController();
  readonly #listeners: ((isNewSession: boolean) => void)[] = [];
  #giveUp: (failure: Failure) => void = () => undefined;
  #recovery: Promise<void> | undefined;
  #lookAfterWrite: NodeJS.Timeout | undefined;

  static async open(options: RemoteOptions): Promise<Remote> {
    const workspace = await options.target.open({ mayStart: true });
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
    this.server = this.#watch(server);
    this.directory = server.directory;
    this.lost = new Promise((resolve) => (this.#giveUp = resolve));
    this.#git = startGitSync(() => this.workspace);
    void this.#git?.catchUp();
  }

  /** Settles once the workspace has the user's git work. Undefined if there is nothing to wait for. */
  beforeCommand(argv: unknown[] = []): Promise<void> | undefined {
    if (argv.some((word) => typeof word === 'string' && CHANGES_GIT.test(word))) this.#git?.prepare();
    return this.#git?.catchUp();
  }

  /** Settles once the host has the command's git work. Undefined if there is nothing to wait for. */
  afterCommand(): Promise<void> | undefined {
    // The guard comes second, since it asks the host's index which hooks are the project's own.
    const look = (): undefined => void this.#options.guard.afterCommand();
    return this.#git?.catchUp()?.then(look) ?? look();
  }

  /** Codex is about to write a file there. The look for planted files comes once that has had time to happen. */
  beforeWrite(): void {
    this.#lookAfterWrite ??= setTimeout(() => void this.afterCommand(), WRITE_MS).unref();
    this.#lookAfterWrite.refresh();
  }

  /** Runs a command of the user's as one of Codex's runs. */
  async run(command: RemoteCommand): Promise<number> {
    await this.beforeCommand(command.argv);
    const status = await runRemote(await this.liveServer(), command);
    await this.afterCommand();
    return status;
  }

  /** Called after each change of link. */
  onReconnect(listener: (isNewSession: boolean) => void): void {
    this.#listeners.push(listener);
  }

  /** The current session, after a short wait for a new one if that has ended. */
  async liveServer(): Promise<ExecServer> {
    if (this.server.isEnded)
      await Promise.race([this.#recovery, sleep(LONGEST_RETRY_MS * 2, undefined, { ref: false })]);
    if (this.server.isEnded) throw await this.server.ended;
    return this.server;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#lookAfterWrite);
    await this.server.close();
    await this.#git?.close();
    await this.workspace.link.close();
  }

  #watch(server: ExecServer): ExecServer {
    const recover = (): void => {
      if (this.server !== server || this.#closing.signal.aborted) return;
      this.#recovery ??= unattended(() => this.#recover()).finally(() => (this.#recovery = undefined));
    };
    server.onUnreachable = recover;
    void server.ended.then(recover);
    return server;
  }

  async #recover(): Promise<void> {
    const { target, patienceMs } = this.#options;
    const before = this.server;
    const announcement = setTimeout(() => {
      this.outage = `Reconnecting to ${target.name}`;
      warn(`The connection to ${target.name} is down. Reconnecting; commands wait meanwhile.`);
    }, QUIET_MS).unref();
    let limitMs = FIRST_ATTEMPT_LIMIT_MS;
    let waitMs = FIRST_RETRY_MS;
    const startedAt = performance.now();
    const dialer = new Dialer(() => target.open({ mayStart: false }));
    while (!this.server.isReachable && !this.#closing.signal.aborted) {
      try {
        await this.#reconnect(await dialer.next(), limitMs);
      } catch (error) {
        if (hasCode(error, 'slow-link')) limitMs = Math.min(limitMs * 1.5, LONGEST_ATTEMPT_LIMIT_MS);
        if (hasCode(error, 'not-running', 'no-such-container', 'no-such-workspace') && !this.server.isEnded) {
          clearTimeout(announcement);
          this.outage = `${target.name} is not running`;
          warn(`${this.server.end(error as Failure).message} Start it again, and this conversation goes on.`);
        }
        if (performance.now() - startedAt > patienceMs) this.#giveUp(givenUp(target, error));
        await sleep(waitMs, undefined, { ref: false });
        waitMs = Math.min(waitMs * 2, LONGEST_RETRY_MS);
      }
    }
    dialer.close();
    clearTimeout(announcement);
    const wasAnnounced = this.outage !== undefined;
    this.outage = undefined;
    if (this.#closing.signal.aborted) return;
    if (this.server !== before) warn(`Reconnected to ${target.name}. Commands that were running there have been lost.`);
    else if (wasAnnounced) warn(`Reconnected to ${target.name}. Nothing was lost.`);
  }

  async #reconnect(workspace: Workspace, limitMs: number): Promise<void> {
    const attempt = new AbortController();
    const slow = (): Failure => new Failure('slow-link', 'It answers too slowly.', { fix: 'Check the network.' });
    let unused = workspace;
    try {
      // A silent link is kept until there is another, and may have come back by itself.
      if (this.server.isReachable || this.#closing.signal.aborted) return;
      const isNewSession = !(await withDeadline(this.server.reattach(workspace.link, attempt.signal), limitMs, slow));
      if (isNewSession) {
        this.server.end(new Failure('session-lost', 'The session in the workspace was lost.', { fix: 'Try again.' }));
        this.server = this.#watch(
          await startExecServer({ ...workspace, directory: this.directory }, this.#options, { mayStart: false }),
        );
      }
      unused = this.workspace;
      this.workspace = workspace;
      if (this.#closing.signal.aborted) return await this.close();
      for (const listener of this.#listeners) listener(isNewSession);
    } catch (error) {
      attempt.abort();
      throw error;
    } finally {
      unused.link.close().catch(() => undefined);
    }
  }
}

function givenUp({ name }: WorkspaceTarget, cause: unknown): Failure {
  return new Failure('link-lost', `Gave up reconnecting to ${name}: ${messageOf(cause)}`, {
    fix: 'Check the workspace and the network. The conversation is kept.',
    cause,
  });
}
